package main

import (
	"cmp"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"rein/llm/llmtest"
)

// chaosEvent is something that rein does, at which a fault can be aimed.
type chaosEvent string

const (
	atStart      chaosEvent = "start-up"
	atRequest    chaosEvent = "a request"
	atStall      chaosEvent = "a stalled stream"
	atCompaction chaosEvent = "a compaction"
	atCommand    chaosEvent = "a command"
	atLogWrite   chaosEvent = "a write to the log"
	atFileWrite  chaosEvent = "a write to the project"
	atLastWords  chaosEvent = "the last reply"
	atCommit     chaosEvent = "a commit"
	atMerge      chaosEvent = "a merge"
)

// chaosCue does something a while after an event has happened so many times.
type chaosCue struct {
	event chaosEvent
	times int
	delay time.Duration
	do    func()
}

// chaosAct is one start of rein, with any others beside it, until all have ended.
type chaosAct struct {
	*chaosRun
	n      int
	server *httptest.Server
	cueing sync.WaitGroup

	// The run's lock guards these.
	cues      []*chaosCue
	apiFaults int                 // how many more there may be
	due       string              // an API fault that a cue waits for
	requests  map[string]int      // by agent
	steps     map[string]int      // likewise, less those whose replies are spoilt
	owed      map[string][]string // the marks that each agent's first request must hold
	last      atomic.Bool         // it is the calm one
	proofs    []llmtest.Call      // commands that must run, to show that a session still works
}

func (c *chaosRun) newAct(n int) *chaosAct {
	a := &chaosAct{chaosRun: c, n: n, requests: map[string]int{}, steps: map[string]int{}, owed: c.windows()}
	// A server for each act, so that no dead process's request is taken for a live one's.
	a.server = httptest.NewServer(a)
	c.setenv("ANTHROPIC_BASE_URL="+a.server.URL, "OPENAI_BASE_URL="+a.server.URL+"/v1", "OPENAI_API_KEY="+testKey)
	c.with(func() { c.act = a })
	return a
}

// cue aims do at a moment that the dice choose, and returns its event.
func (a *chaosAct) cue(what string, do func()) chaosEvent {
	events := []chaosEvent{atStart, atRequest, atStall, atCompaction, atCommand, atCommand, atLogWrite, atLogWrite, atFileWrite, atLastWords}
	if a.team && a.exists(".git") && !strings.Contains(a.get("list"), "1") { // its work is still to be done
		events = append(events, atCommit, atCommit, atCommit, atMerge, atMerge, atMerge, atFileWrite)
	}
	cue := &chaosCue{event: pick(a.dice, events...), times: 1, do: do}
	cue.times += a.dice.IntN(cmp.Or(map[chaosEvent]int{atRequest: 4, atCommand: 3, atLogWrite: 12, atCommit: 10, atMerge: 2}[cue.event], 1))
	switch cue.event {
	case atStall:
		a.due = faultStall
	case atCompaction:
		a.due = faultOverflow
	case atStart, atLastWords, atMerge, atCommit:
		cue.delay = time.Duration(a.dice.IntN(1<<(10+a.dice.IntN(7)))) * time.Microsecond
	}
	a.Logf("act %d: %s, %v after %s (number %d)", a.n, what, cue.delay, cue.event, cue.times)
	a.cues = append(a.cues, cue)
	return cue.event
}

// happens runs the cues that are due. The model's server waits for it.
func (a *chaosAct) happens(event chaosEvent) {
	var due []*chaosCue
	a.with(func() {
		for _, cue := range a.cues {
			if cue.event == event {
				if cue.times--; cue.times == 0 {
					due = append(due, cue)
					a.cueing.Add(1)
				}
			}
		}
	})
	for _, cue := range due {
		run := func() {
			defer a.cueing.Done()
			cue.do()
		}
		if cue.delay == 0 {
			run()
		} else {
			time.AfterFunc(cue.delay, run)
		}
	}
}

// troubled runs the lead with the faults that the dice choose.
func (a *chaosAct) troubled() {
	prompt := chaosTag("lead") + " Do the task."
	if chance(a.dice, 10) && a.owed["lead"] != nil {
		prompt = "/compact"
	}
	lead, started := a.command(a.arguments("lead", prompt)...), make(chan struct{})
	a.apiFaults = a.dice.IntN(4)
	signal, struckAt := pick(a.dice, 0, syscall.SIGINT, syscall.SIGKILL, syscall.SIGKILL, syscall.SIGKILL), chaosEvent("")
	name := map[syscall.Signal]string{syscall.SIGINT: "SIGINT", syscall.SIGKILL: "SIGKILL"}[signal]
	if signal != 0 {
		struckAt = a.cue(name, func() {
			<-started
			_ = lead.Process.Signal(signal) // it may have ended
		})
	}
	a.cueFullDisk()
	rivals := a.cueRivals()
	stopWatching := a.watchWrites()
	a.must(lead.Start())
	close(started)
	a.happens(atStart)

	e := lead.wait()
	a.with(func() { a.cues = nil })
	a.cueing.Wait()
	stopWatching()
	struck := lead.ProcessState.Sys().(syscall.WaitStatus).Signal() == signal || signal == syscall.SIGINT && e.code == 130
	if a.ended("lead", e, struck); struck {
		a.count(fmt.Sprintf("%s at %s", name, struckAt))
	}
	for len(rivals) > 0 {
		a.ended("rival", (<-rivals).wait(), false)
	}
	a.finish()
	if signal == syscall.SIGKILL && chance(a.dice, 25) {
		a.tear()
	}
}

// cueFullDisk fills the disk at some moment. Now and then it is freed while rein still runs.
func (a *chaosAct) cueFullDisk() {
	pages, files, passes := pick[uint64](a.dice, 0, 0, 1, 4, 16), pick[uint64](a.dice, 0, 3, 1000, 1000), chance(a.dice, 40)
	lasts := time.Duration(a.dice.IntN(100)) * time.Millisecond
	if a.disk == "" || chance(a.dice, 20) {
		return
	}
	a.cue(fmt.Sprintf("the %s's disk fills up to %d pages and %d files", a.diskName, pages, files), func() {
		if err := a.disk.fill(pages, files); err != nil {
			a.Error(err)
		}
		if a.count("full disk under the " + a.diskName); passes {
			a.cueing.Go(func() {
				time.Sleep(lasts)
				_ = a.disk.free() // finish tries again
			})
		}
	})
}

// cueRivals starts other processes at some moment: on the lead's session, and on another in the project.
func (a *chaosAct) cueRivals() chan *process {
	rivals := make(chan *process, 2)
	for _, who := range []string{"lead", "neighbour"} {
		if !chance(a.dice, 25) {
			continue
		}
		what := map[string]string{"lead": "second process on the session", "neighbour": "second process in the project"}[who]
		a.cue(what, func() {
			p := a.command(a.arguments(who, chaosTag(who)+" Do the task too.")...)
			if err := p.Start(); err != nil {
				a.Error(err)
				return
			}
			a.count(what)
			rivals <- p
		})
	}
	return rivals
}

// watchWrites makes events of writes, for the cues that wait for one.
func (a *chaosAct) watchWrites() (stop func()) {
	var stops []func() error
	for _, cue := range slices.Clone(a.cues) {
		watch := func(dir string) {
			if stop, err := onWrite(dir, func() { a.happens(cue.event) }); err == nil { // or else the fault is not counted
				a.with(func() { stops = append(stops, stop) })
			}
		}
		switch cue.event {
		case atFileWrite:
			watch(a.dir)
		case atCommit:
			watch(a.path(".git/objects"))
		case atLogWrite: // there is a log by the first request
			a.with(func() {
				a.cues = append(a.cues, &chaosCue{event: atRequest, times: 1, do: func() { watch(filepath.Dir(a.logOf("lead"))) }})
			})
		}
	}
	return func() {
		for _, stop := range stops {
			a.must(stop())
		}
	}
}

// calm resumes each session with nothing in its way.
func (a *chaosAct) calm() {
	a.last.Store(true)
	for _, who := range []string{"neighbour", "lead"} {
		if who != "lead" && a.logOf(who) == "" {
			continue
		}
		e := a.rein(a.arguments(who, chaosTag(who)+" Carry on.")...)
		if a.ended(who, e, false); e.code != 0 || !strings.Contains(e.stdout, chaosDone) {
			a.Errorf("unresumable: the %s's session ends with status %d and %q", who, e.code, e.stdout)
		}
	}
	a.finish()
	a.checkProofs()
}

// ended takes note of how a process ended, which must be in good order unless a signal has struck it.
func (a *chaosAct) ended(who string, e ending, struck bool) {
	said := strings.ReplaceAll(e.stderr, a.home, "~")
	a.Logf("act %d: %s on %s ends with status %d\n%s", a.n, who, a.wire, e.code, said)
	if !struck && e.code != 0 && e.code != 1 || strings.Contains(said, "goroutine ") || strings.Contains(said, "DATA RACE") {
		a.Errorf("the %s has crashed or hung", who)
	}
	if strings.Contains(said, "in use by another rein") {
		a.count("second process on the session, refused")
	}
	a.noteFullDisk(said)
}

func (a *chaosAct) noteFullDisk(text string) {
	if text = strings.ToLower(text); strings.Contains(text, "no space left") || strings.Contains(text, "disk is full") {
		a.count("full disk under the " + a.diskName + ", reports of ENOSPC")
	}
}

// finish follows the end of all that the act has started.
func (a *chaosAct) finish() {
	if left := survivors(); left != nil {
		a.Errorf("process left: %q", left)
	}
	a.server.Close()
	a.drain()
	if a.disk != "" {
		a.must(a.disk.free())
	}
	if a.checkLogs(); a.Failed() {
		a.FailNow()
	}
}
