package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"rein/internal/jsonx"
)

// chaosRun is one project's story: a few troubled acts, and a calm one in which
// each session must get to its end.
type chaosRun struct {
	*trial
	seed int
	dice *rand.Rand // for the test's own goroutine

	team, delegates bool
	wire            string // as --model takes it
	disk            chaosDisk
	diskName        string
	drain           func()
	logs            map[string]string // the whole lines of each, when it was last looked at

	mu       sync.Mutex
	act      *chaosAct
	tally    map[string]int
	commands map[string]string // that the model has asked for, by their marks
	ran      map[string]int    // how often each mark has come through the pipe
	reported map[string]bool   // the marks whose results the model has been sent
}

// The main agents, with the ids of their sessions.
var chaosSessions = map[string]string{"lead": "11111111-1111-4111-8111-111111111111", "neighbour": "22222222-2222-4222-8222-222222222222"}

var chaosWires = []string{"anthropic/claude-opus-5-5", "openai/gpt-6.2-sol", "openai-chat/deepseek-v4-pro"}

func pick[T any](dice *rand.Rand, of ...T) T { return of[dice.IntN(len(of))] }

func chance(dice *rand.Rand, percent int) bool { return dice.IntN(100) < percent }

func newChaosRun(t *testing.T, seed int) *chaosRun {
	c := &chaosRun{
		trial: newTrial(t), seed: seed, dice: rand.New(rand.NewPCG(uint64(seed), 0)), logs: map[string]string{},
		tally: map[string]int{}, commands: map[string]string{}, ran: map[string]int{}, reported: map[string]bool{},
	}
	c.must(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	c.wire, c.team = pick(c.dice, chaosWires...), chance(c.dice, 30)
	c.delegates = chance(c.dice, 50) && c.team
	if c.diskName = pick(c.dice, "", "", "", "state folder", "project"); c.diskName != "" && os.Getenv(chaosMounts) != "" {
		c.disk = mountChaosDisk(t, map[string]string{"state folder": c.path("~/.local/state"), "project": c.dir}[c.diskName])
	}
	t.Cleanup(func() {
		if t.Failed() {
			_ = exec.Command("cp", "-a", c.home, os.Getenv(chaosArtifacts)).Run() // what can be had
		}
	})
	c.put("list", "start\n")
	if chance(c.dice, 70) || c.team && chance(c.dice, 70) {
		c.sh("git init -q --template=; git add -A; git commit -qm start")
	}
	// The only setting: marks must get out of each sandbox, also when the disk is full.
	c.put("~/.config/rein/settings.json", `{"sandbox": {"filesystem": {"allowWrite": ["~/marks"]}}}`)
	c.drain = c.listen("~/marks/pipe", c.heard)
	c.model.Play(c.reply)
	return c
}

func (c *chaosRun) with(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

func (c *chaosRun) count(what string) { c.with(func() { c.tally[what]++ }) }

// heard takes a line from the pipe: a command's mark, or the word of a task's check.
func (c *chaosRun) heard(line string) {
	var act *chaosAct
	c.with(func() { act, c.ran[line] = c.act, c.ran[line]+1 })
	if line == chaosCheck {
		act.happens(atMerge)
	} else {
		act.happens(atCommand)
	}
}

func (c *chaosRun) play() {
	acts := 1 + c.dice.IntN(3)
	for n := range acts {
		if chance(c.dice, 20) {
			c.wire = pick(c.dice, chaosWires...)
		}
		c.newAct(n).troubled()
	}
	if c.team && c.disk != "" {
		c.reopenFailedTasks()
	}
	c.newAct(acts).calm()
	c.checkTasks()
	c.checkStores()

	c.count("runs")
	c.with(func() {
		c.tally["commands run"] = len(c.ran) - min(1, c.ran[chaosCheck])
		c.tally["logs checked"] = len(c.logs)
		fmt.Printf("%s%s", chaosTallyLine, jsonx.Line(c.tally))
	})
}

// logOf returns the path of a main agent's log, or "" if it has not begun one.
func (c *chaosRun) logOf(who string) string {
	paths, _ := filepath.Glob(c.path("~/.local/state/rein/sessions/*/" + chaosSessions[who] + "/log.jsonl"))
	if len(paths) == 0 || c.get(paths[0]) == "" {
		return ""
	}
	return paths[0]
}

// arguments returns the command line that starts or resumes a main agent's session.
func (c *chaosRun) arguments(who, prompt string) []string {
	line := []string{"-p", prompt, "--model", c.wire, "--resume", chaosSessions[who]}
	if c.logOf(who) == "" {
		line[4] = "--session-id"
	}
	if who == "lead" && c.delegates {
		return append([]string{"team"}, line...)
	}
	return line
}

// tear leaves half a record at the end of the lead's log. A kill does that only
// between two pages of a write, which is too rare to wait for.
func (c *chaosRun) tear() {
	if path := c.logOf("lead"); path != "" {
		log := c.get(path)
		last := log[strings.LastIndexByte(log[:len(log)-1], '\n')+1:]
		c.must(os.WriteFile(path, []byte(log+last[:len(last)/2]), 0o600))
		c.count("torn last line")
	}
}
