package host

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"rein"
	"rein/agent"
	"rein/internal/crew/team"
	"rein/internal/provider"
	"rein/session"
)

// Turn is one run of the agent.
type Turn struct {
	// Input is the prompt. It has no content if something else woke the agent.
	Input agent.Input
	// Refusal, if set, ends the turn in its place in the queue, with no run.
	Refusal error
	// Began may be nil. Ended is called whether or not the turn began.
	Began func()
	Ended func(agent.Outcome)

	cancel    context.CancelFunc // nil until it begins
	cancelled bool
}

// Turns runs an agent for each prompt in turn, and whenever something else wakes
// it. The zero value is ready for [Turns.Serve], and safe for concurrent use.
type Turns struct {
	model atomic.Pointer[provider.Model] // for the next step

	mu        sync.Mutex
	queue     []*Turn // the first may be under way
	finishing bool
	stir      context.CancelFunc // ends the rest between turns
}

// Add queues a turn.
func (t *Turns) Add(turn *Turn) {
	t.change(func() { t.queue = append(t.queue, turn) })
}

// Join gives an input to the turn under way, and reports whether there is one.
func (t *Turns) Join(a *rein.Agent, in agent.Input) (joined bool) {
	t.change(func() {
		if joined = len(t.queue) > 0 && t.queue[0].cancel != nil && !t.queue[0].cancelled; joined {
			a.Send(in)
		}
	})
	return joined
}

// Interrupt ends the first turn, begun or not, or all of them.
func (t *Turns) Interrupt(all bool) {
	t.change(func() {
		for i, turn := range t.queue {
			if all || i == 0 {
				turn.interrupt()
			}
		}
	})
}

// Cancel ends one turn, begun or not.
func (t *Turns) Cancel(turn *Turn) { t.change(turn.interrupt) }

func (turn *Turn) interrupt() {
	if turn.cancelled = true; turn.cancel != nil {
		turn.cancel()
	}
}

// Between calls do while no turn can begin, unless the agent is at work, and reports whether it has.
func (t *Turns) Between(a *rein.Agent, do func()) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.queue) > 0 || isWorking(a) {
		return false
	}
	do()
	return true
}

// Finish has Serve return once no turn waits and no agent works in the background.
func (t *Turns) Finish() { t.change(func() { t.finishing = true }) }

func (t *Turns) change(do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if do(); t.stir != nil {
		t.stir()
	}
}

// SetModel changes the model from the next step on, also within a turn.
func (t *Turns) SetModel(m *provider.Model) { t.model.Store(m) }

// Mechanism is what SetModel needs among the agent's mechanisms.
func (t *Turns) Mechanism() agent.Mechanism {
	return agent.Mechanism{Name: "host", BeforeStep: func(_ context.Context, a *agent.Agent) ([]*session.Record, error) {
		return nil, t.changeModel(a)
	}}
}

func (t *Turns) changeModel(a *agent.Agent) error {
	if m := t.model.Swap(nil); m != nil {
		return m.Serve(a)
	}
	return nil
}

// lookAgain is how often agents in the background are looked at between turns.
// One that is stopped ends without waking anybody.
const lookAgain = 200 * time.Millisecond

// Serve runs the turns until ctx ends or [Turns.Finish] says so. woken returns
// a turn that no prompt began. resting is called between turns, and told whether
// agents in the background are at work.
func (t *Turns) Serve(ctx context.Context, a *rein.Agent, woken func() *Turn, resting func(working bool)) {
	stuck := false // what woke the agent could not be delivered, and would wake it for ever
	for {
		rest, stir := context.WithCancel(ctx)
		working := isWorking(a) // first: the end of a job is in the inbox before it shows in the list
		t.mu.Lock()
		prompted := len(t.queue) > 0
		if !prompted && !stuck && ctx.Err() == nil && isWoken(a) {
			t.queue = append(t.queue, woken())
		}
		queued, finishing := len(t.queue) > 0, t.finishing
		t.stir = stir
		t.mu.Unlock()

		switch {
		case queued:
			o := t.runFirst(ctx, a)
			stuck = !prompted && o.Reason != agent.Completed && o.Steps == 0 && isWoken(a)
		case ctx.Err() != nil || finishing && (!working || stuck):
			stir()
			return
		default:
			resting(working && !stuck)
			wait(rest, a, working, stuck)
		}
		stir()
	}
}

// isWorking leaves out commands in the background, which may never end.
func isWorking(a *rein.Agent) bool {
	return slices.ContainsFunc(a.Jobs(), func(j rein.Job) bool { return j.State == rein.JobRunning && !j.Command }) ||
		slices.ContainsFunc(a.Teammates(), func(m rein.Teammate) bool { return m.State == team.Working })
}

func isWoken(a *rein.Agent) bool { return a.Wait(agent.NoWait()) == nil }

func wait(ctx context.Context, a *rein.Agent, working, stuck bool) {
	if stuck {
		<-ctx.Done()
		return
	}
	if working {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, lookAgain)
		defer cancel()
	}
	_ = a.Wait(ctx) // whatever ended it, the caller looks again
}

func (t *Turns) runFirst(ctx context.Context, a *rein.Agent) (o agent.Outcome) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t.mu.Lock()
	turn := t.queue[0]
	skipped := turn.cancelled || ctx.Err() != nil
	if turn.cancel = cancel; !skipped && turn.Refusal == nil && len(turn.Input.Content) > 0 {
		a.Send(turn.Input) // under the lock, so that nothing joins ahead of it
	}
	t.mu.Unlock()

	if turn.Began != nil {
		turn.Began()
	}
	switch err := t.changeModel(a.Agent); {
	case turn.Refusal != nil:
		o.Stop = agent.Stop{Reason: agent.Failed, Detail: turn.Refusal.Error()}
	case skipped:
		o.Stop = agent.Stop{Reason: agent.Interrupted, Detail: "Interrupted."}
	case err != nil:
		o.Stop = agent.Stop{Reason: agent.LogFailed, Detail: err.Error()}
	default:
		o = a.Run(ctx)
	}

	t.mu.Lock()
	if t.queue = t.queue[1:]; o.Reason != agent.Completed {
		// Prompts that the turn never read end with it. What asked for no turn keeps.
		for _, in := range a.Retract() {
			if !in.Wakes {
				a.Send(in)
			}
		}
	}
	t.mu.Unlock()
	turn.Ended(o)
	return o
}
