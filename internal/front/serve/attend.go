package serve

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"rein"
	"rein/agent"
	"rein/internal/guard/limit"
	"rein/llm"
	"rein/session"
)

const (
	// commandsLast is how many idle periods a background command may keep an agent for.
	commandsLast = 12
	maxCrashes   = 3
	// subagentPoll is how often a session looks whether its subagents have been stopped.
	subagentPoll = 250 * time.Millisecond
)

const restarted = "The server that hosts this session was restarted. Whatever it interrupted, the user did not stop or refuse it. " +
	"A question or a request for approval that was open has had no answer: make that call again, and the user will be asked again. " +
	"Background jobs have ended. Carry on with whatever is unfinished."

// open makes the session's agent, from the server's options as they are now.
func (h *hosted) open() (*rein.Agent, error) {
	s, r := h.server, h.stored()
	o := s.Agent
	o.Resume, o.Worktree, o.Mechanisms = r.ID, r.Worktree, []agent.Mechanism{h.mechanism()}
	if r.AskedModel != "" {
		o.Model = r.AskedModel
	}
	done, err := s.chore(s.life)
	if err != nil {
		return nil, err
	}
	defer done()
	a, err := rein.New(o)
	if err != nil {
		return nil, err
	}
	// Stepping down from the server's mode, so that a plan ends in no wider one.
	for _, mode := range []string{r.AskedMode, r.Mode} {
		if slices.Contains(s.modes(), mode) {
			if err := a.SetPermissionMode(mode); err != nil {
				return nil, errors.Join(err, a.Close())
			}
		}
	}
	return a, nil
}

// wake gives a resting session its agent. It needs turn.
func (h *hosted) wake() error {
	if h.agent != nil {
		return nil
	}
	a, err := h.open()
	if err == nil {
		h.host(a)
	}
	return err
}

// host starts to attend to a. It needs turn.
func (h *hosted) host(a *rein.Agent) {
	mode, model := a.PermissionMode(), a.Model().Info().ID
	h.update(func() { h.agent, h.Mode, h.Model, h.outputs = a, mode, model, map[string]string{} })
	a.Listen(func(e agent.Event) { h.hear(a, e) })
	for _, m := range h.stored().Queued {
		a.Send(m.input())
	}
	ctx, dismiss := context.WithCancel(h.server.life)
	gone := make(chan struct{})
	h.dismiss, h.gone = dismiss, gone
	go func() {
		defer close(gone)
		defer dismiss()
		h.attend(ctx, a)
	}()
}

func (m message) input() agent.Input {
	in := agent.Prompt(m.Text)
	in.Records = []*session.Record{delivered.New(m.ID)}
	return in
}

// attend runs a whenever it is woken, and closes it once it has been idle long
// enough, or ctx ends.
func (h *hosted) attend(ctx context.Context, a *rein.Agent) {
	for ran, idlePeriods, stay := false, 0, true; stay; {
		h.wait(ctx, a, ran) // why it has returned is settled under turn
		h.turn.Lock()
		switch agents, commands := jobsOf(a); {
		case ctx.Err() != nil:
			stay = false
		case woken(a):
			ran, idlePeriods, stay = true, 0, h.run(ctx, a)
		case agents > 0:
		case h.isBusy(): // what it was busy with has been stopped, and that wakes nobody
			h.commit(ctx)
			h.update(func() { h.busy, h.Owed, h.Stop = false, false, interrupted() })
			h.keep()
		default:
			idlePeriods++
			stay = commands > 0 && idlePeriods < commandsLast
		}
		if !stay {
			h.close(ctx, a)
		}
		h.turn.Unlock()
	}
}

// wait returns when a is woken, or it is time to look at it again.
func (h *hosted) wait(ctx context.Context, a *rein.Agent, ran bool) {
	period := h.server.Idle
	if h.isBusy() {
		period = subagentPoll
	} else if !ran && h.stored().Timed {
		period = math.MaxInt64 // before its first run it has no sandbox to give up
	}
	ctx, cancel := context.WithTimeout(ctx, period)
	defer cancel()
	_ = a.Wait(ctx)
}

func (h *hosted) isBusy() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.busy
}

func interrupted() *agent.Stop { return &agent.Stop{Reason: agent.Interrupted, Detail: "Interrupted."} }

// woken reports whether a has something in its inbox that is worth a run.
func woken(a *rein.Agent) bool { return a.Wait(agent.NoWait()) == nil }

// jobsOf counts what a has running in the background.
func jobsOf(a *rein.Agent) (agents, commands int) {
	for _, j := range a.Jobs() {
		if j.State == rein.JobRunning && j.Command {
			commands++
		} else if j.State == rein.JobRunning {
			agents++
		}
	}
	return agents, commands
}

func stopAgents(a *rein.Agent) {
	for _, j := range a.Jobs() {
		if j.State == rein.JobRunning && !j.Command {
			_ = a.StopJob(j.ID) // it may just have ended
		}
	}
}

// run sees a through one run, and reports whether it is fit for another. It needs
// turn, which it gives up meanwhile.
func (h *hosted) run(ctx context.Context, a *rein.Agent) (fit bool) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	h.stopRun = stop
	if !h.stored().Owed { // a job has woken it
		h.update(func() { h.busy, h.Owed = true, true })
		h.keep()
	}
	h.turn.Unlock()
	outcome := a.Run(running)
	if ctx.Err() == nil {
		h.commit(ctx)
	}
	h.turn.Lock()
	if h.stopRun = nil; ctx.Err() != nil {
		return false // the work stays owed
	}

	// After these, what is in the inbox may never be taken, and would wake it for ever.
	fit = outcome.Reason != agent.Failed && outcome.Reason != agent.LogFailed
	undelivered := a.Retract()
	for _, in := range undelivered {
		a.Send(in)
	}
	agents, _ := jobsOf(a)
	more, mode := fit && (agents > 0 || woken(a)), a.PermissionMode()
	timed := fit && slices.ContainsFunc(a.Kept(), func(s llm.Section) bool { return s.Name == "cron" })
	h.update(func() {
		h.Queued = h.Queued[max(0, len(h.Queued)-len(undelivered)):] // less any that a hook has turned away
		h.Owed, h.Crashes, h.Timed = more, 0, timed
		h.Stop, h.Mode, h.retrying, h.Updated = &outcome.Stop, mode, "", time.Now().UTC()
	})
	h.keep()
	h.update(func() { h.busy = more })
	return fit
}

// close lets the session rest. It needs turn.
func (h *hosted) close(ctx context.Context, a *rein.Agent) {
	if err := a.Close(); err != nil {
		h.warn("The session did not close cleanly: " + err.Error())
	}
	h.update(func() { h.agent, h.questions, h.children, h.outputs, h.Crashes = nil, nil, nil, nil, 0 })
	if h.keep(); ctx.Err() == nil && h.stored().Timed {
		h.orStop(h.wake())
	}
}

// rest closes the session's agent, if it has one, and waits for that.
func (h *hosted) rest() {
	for {
		h.turn.Lock()
		awake, dismiss, gone := h.agent != nil, h.dismiss, h.gone
		h.turn.Unlock()
		if !awake {
			return
		}
		dismiss()
		<-gone
	}
}

// resume takes up what the last server left.
func (h *hosted) resume() {
	h.turn.Lock()
	defer h.turn.Unlock()
	switch r := h.stored(); {
	case h.deleted || h.agent != nil: // a client was quicker
	case r.Owed && r.Crashes >= maxCrashes:
		h.orStop(fmt.Errorf("the server has died %d times in a row while it worked on this. Send a message to go on", r.Crashes+1))
	case r.Owed:
		h.orStop(h.takeUp())
	case r.Timed:
		h.orStop(h.wake())
	}
}

// takeUp wakes a session whose work was cut off. It needs turn.
func (h *hosted) takeUp() error {
	usd := spentIn(h.Log) // the record has only what was spent when it was last saved
	h.update(func() { h.Crashes, h.USD = h.Crashes+1, max(h.USD, usd) })
	if err := h.save(); err != nil {
		return err
	}
	a, err := h.open()
	if err != nil {
		return err
	}
	if len(a.Window().Messages) > 0 {
		a.Wake(name, restarted)
	}
	h.host(a)
	return nil
}

// orStop gives up on the session's work until its next message, if there is an
// error. It needs turn.
func (h *hosted) orStop(err error) {
	if err == nil || h.server.life.Err() != nil {
		return
	}
	h.update(func() {
		h.busy, h.Owed, h.Stop = false, false, &agent.Stop{Reason: agent.Failed, Detail: "The session cannot go on: " + err.Error()}
	})
	h.server.say("Session %s cannot go on: %v", h.ID, err)
	h.keep()
}

// spentIn adds up the log at path and those of its children.
func spentIn(path string) (usd float64) {
	for r, err := range session.Read(path) {
		if err != nil {
			break // opening the session reports it
		}
		if request, ok := session.Spent.Of(r); ok {
			usd += limit.Dollars(request)
		}
	}
	children, _ := session.Children(path).List("") // most have none
	for _, child := range children {
		usd += spentIn(child.Path)
	}
	return usd
}
