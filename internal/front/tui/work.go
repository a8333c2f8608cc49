package tui

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"rein/agent"
	"rein/internal/guard/limit"
	"rein/session"
)

// job is the one thing at a time that has the agent: a run, or a command.
type job struct {
	doing  string
	began  time.Time
	cancel context.CancelFunc
	steers bool // it is a run, which takes input between its steps
}

// background does something slow, and then what that returns on the loop's goroutine.
func (u *ui) background(slow func() (then func())) {
	go func() {
		defer func() {
			if p := recover(); p != nil { // the loop restores the terminal on its way out
				crash := fmt.Sprintf("%v\n\n%s", p, debug.Stack())
				u.mail.post(func() { panic(crash) })
			}
		}()
		u.mail.post(slow())
	}()
}

// work is [ui.background] for a job, which the user can see and interrupt.
func (u *ui) work(doing string, slow func(context.Context) (then func())) {
	ctx, cancel := context.WithCancel(u.ctx)
	u.dismiss(holding) // they counted on an idle agent
	u.job = &job{doing: doing, began: time.Now(), cancel: cancel}
	u.background(func() func() {
		then := slow(ctx)
		return func() {
			cancel()
			u.job = nil
			then()
			u.next() // before any key can get ahead of the queue
		}
	})
}

func (u *ui) interrupt() {
	if u.job != nil {
		u.job.cancel()
	}
}

// next takes up what was queued, for as long as nothing is under way, and the user is
// choosing nothing. What wakes the agent comes after that.
func (u *ui) next() {
	for len(u.queued) > 0 && u.job == nil && u.picker == nil && len(u.panels) == 0 && u.agent != nil && !u.quitting {
		line := u.queued[0]
		u.queued = u.queued[1:]
		u.submit(line)
	}
	u.standBy()
}

// submit acts on what the user has written, now or as soon as it can be done.
func (u *ui) submit(line string) {
	c, args := findCommand(u.draft.Unfold(line))
	switch free := u.job == nil && u.agent != nil; {
	case c != nil && c.run != nil && (free || c.when == always || c.when == anyStep && u.agent != nil):
		c.run(u, args)
	case free, u.job != nil && u.job.steers && (c == nil || c.run == nil) && !strings.HasPrefix(line, "!"):
		u.send(line, u.input(line))
	default:
		u.queued = append(u.queued, line)
	}
}

// send gives the agent an input, which the user wrote as line, and runs it if it is idle.
func (u *ui) send(line string, in agent.Input) {
	u.agent.Send(in)
	if u.sent = append(u.sent, line); u.job == nil {
		u.dismiss(func(p *panel) bool { return !p.asked() }) // they were about the conversation as it stood
		u.run()
	}
}

// run has the agent work on its inbox.
func (u *ui) run() {
	a, began := u.agent, time.Now()
	u.halted, u.unheard, u.redo = false, false, nil
	u.work("Working", func(ctx context.Context) func() {
		outcome := a.Run(ctx)
		return func() { u.finished(outcome, time.Since(began)) }
	})
	u.job.steers = true
}

// longRun is how long a run takes before its end is worth an alert.
const longRun = 10 * time.Second

func (u *ui) finished(o agent.Outcome, took time.Duration) {
	u.transcript.Settle()
	u.survey()
	u.retry = nil
	if took > longRun && o.Reason != agent.Interrupted {
		u.display.alert("rein has stopped")
	}
	if o.Reason == agent.Completed {
		u.queued = append(u.retract(), u.queued...) // sent as the run was ending
		u.sent = nil
		return
	}
	// Nothing goes ahead after a stop, and nothing that the user wrote is lost.
	u.agent.Retract()
	u.restore(slices.Concat(u.sent, u.queued))
	u.sent, u.queued = nil, nil
	spent := o.Reason == limit.MaxTurns || o.Reason == limit.MaxBudget
	if u.halt(); spent || o.Reason == limit.Circling {
		u.halted = true // any run would meet it again
	}
	if spent {
		u.ask(&panel{title: "Go on, for as much again?", choices: yesOrNo("Yes, go on", "No, stop here"), answer: func(a agent.Answer) {
			if saidYes(a) {
				u.submit("Go on.")
			}
		}})
	}
}

// retract takes back the lines that the agent has not read yet.
func (u *ui) retract() (lines []string) {
	if u.agent != nil {
		read := max(0, len(u.sent)-len(u.agent.Retract()))
		u.sent, lines = u.sent[:read:read], u.sent[read:]
	}
	return lines
}

// takeBack moves all that waits into the draft, and reports whether anything did.
func (u *ui) takeBack() bool {
	lines := append(u.retract(), u.queued...)
	u.queued = nil
	u.restore(lines)
	return len(lines) > 0
}

// restore puts lines in the draft, before what it holds.
func (u *ui) restore(lines []string) {
	if len(lines) > 0 {
		u.draft.Set(strings.TrimSuffix(strings.Join(append(lines, u.draft.Text()), "\n"), "\n"))
	}
}

// event shows something that happened in the agent, or in one of its children.
func (u *ui) event(e agent.Event) {
	u.taskWatch.happened(e.What)
	r, _ := e.What.(*session.Record)
	id, withdrawn := e.What.(agent.Withdrawn)
	switch q, asks := e.What.(agent.Question); {
	case e.Child != nil:
		u.childEvent(e)
	case asks:
		u.put(nil, q)
	case withdrawn:
		u.withdraw(id)
	case r == nil:
		u.happened(e.What)
	case r.From == session.FromUser && len(u.sent) > 0:
		u.prompt(r, u.sent[0])
		u.sent = u.sent[1:]
	default:
		u.record(r)
	}
}
