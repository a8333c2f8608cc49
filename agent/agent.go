// Package agent is the loop, and the seams that everything else hangs off.
//
// An [Agent] takes messages through one inbox, writes what happens to its
// session log, and reports it as one stream of [Event] values. What it can do
// and what stops it are [Mechanism] values, none of which it knows by name.
package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"rein/llm"
	"rein/session"
)

// Config is what an agent is made of.
type Config struct {
	Model  llm.Model
	Effort string
	// Log is a new or reopened session. The agent closes it.
	Log        *session.Log
	Mechanisms []Mechanism
	// Parent, if not nil, makes this the child that Child describes. It reports
	// to the parent's listener.
	Parent *Agent
	Child  Child
}

// Agent is one conversation with a model.
//
// Send, Wait, Retract, Interrupt, Answer, Ask, Emit and SetModel are safe from any goroutine,
// and so are the methods that only describe the agent. Record, Renew, Consult,
// Window and Kept belong to the goroutine that calls Run: to seams other than
// tools, or to the caller between runs.
type Agent struct {
	log        *session.Log
	window     session.Window
	mechanisms []Mechanism
	started    int // how many of them
	closed     bool
	tools      []*Tool
	ask        ModelFunc
	run        ToolFunc
	inbox      inbox
	unlogged   []*session.Record // of an input
	events     *events
	child      *Child  // nil unless another agent started it
	outcome    Outcome // of the run under way

	mu     sync.Mutex
	model  llm.Model
	effort string
	cancel context.CancelFunc // of the run under way
}

// New returns an agent that has caught up with its log. It does no other work
// until the first [Agent.Run].
func New(c Config) (*Agent, error) {
	a := &Agent{log: c.Log, mechanisms: c.Mechanisms, events: new(events), model: c.Model, effort: c.Effort}
	if c.Parent != nil {
		a.events, a.child = c.Parent.events, &c.Child
	}
	for _, m := range c.Mechanisms {
		for _, t := range m.Tools {
			if a.Tool(t.Name) != nil {
				return nil, errors.Join(fmt.Errorf("two tools are named %s", t.Name), c.Log.Close())
			}
			a.tools = append(a.tools, t)
		}
	}
	a.ask, a.run = chain(c.Mechanisms, stream, invoke)
	if err := c.Log.Replay(a.observe); err != nil {
		return nil, errors.Join(err, c.Log.Close())
	}
	return a, nil
}

// ID is the id of the agent's session.
func (a *Agent) ID() string { return a.log.ID }

// Child describes an agent that another one started, and is otherwise nil.
func (a *Agent) Child() *Child { return a.child }

// LogPath is the file that holds the agent's session.
func (a *Agent) LogPath() string { return a.log.Path() }

// Tools lists every tool that the agent has, deferred or not.
func (a *Agent) Tools() []*Tool { return a.tools }

// Tool returns the tool with this name, or nil.
func (a *Agent) Tool(name string) *Tool {
	if i := slices.IndexFunc(a.tools, func(t *Tool) bool { return t.Name == name }); i >= 0 {
		return a.tools[i]
	}
	return nil
}

// Window returns what the model sees. The caller must not change it.
func (a *Agent) Window() session.Window { return a.window }

// Model returns the model that the next step will ask.
func (a *Agent) Model() llm.Model {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.model
}

// Effort is how hard the model is asked to think.
func (a *Agent) Effort() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.effort
}

// SetEffort changes the effort from the next step on.
func (a *Agent) SetEffort(effort string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.effort = effort
}

// SetModel changes the model from the next step on.
func (a *Agent) SetModel(m llm.Model) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.model = m
}

// Interrupt ends the run under way, if any, as if its context were cancelled.
func (a *Agent) Interrupt() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.cancel != nil {
		a.cancel()
	}
}

// Run works on what is in the inbox until the model is done or something stops
// it. However it ends, the session can go on with another Run, here or in a
// later process.
func (a *Agent) Run(ctx context.Context) Outcome {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a.mu.Lock()
	a.cancel = cancel
	a.mu.Unlock()

	a.outcome = Outcome{}
	err := a.start(ctx)
	if err == nil {
		err = a.loop(ctx)
	}
	a.outcome.Stop = stopFor(ctx, err)
	if err := a.Record(Stopped.New(a.outcome.Stop)); err != nil && a.outcome.Reason == Completed {
		a.outcome.Stop = stopFor(ctx, err)
	}
	a.log.Sync()
	return a.outcome
}

// start settles what an earlier process left open, and starts the mechanisms
// that are not running yet.
func (a *Agent) start(ctx context.Context) error {
	if err := a.answerOpenCalls(crashedCall); err != nil {
		return err
	}
	for ; a.started < len(a.mechanisms); a.started++ {
		if m := a.mechanisms[a.started]; m.Start != nil {
			if err := m.Start(ctx, a); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close closes the mechanisms, then the log. No run may be under way. A second
// Close does nothing.
func (a *Agent) Close() error {
	if a.closed {
		return nil
	}
	a.closed = true
	var errs []error
	for i, m := range slices.Backward(a.mechanisms) {
		if m.Close != nil && (i < a.started || m.Start == nil) {
			errs = append(errs, m.Close(a))
		}
	}
	return errors.Join(append(errs, a.log.Close())...)
}

// Record appends to the log, in one piece, and only then lets the mechanisms
// and the fronts know.
func (a *Agent) Record(records ...*session.Record) error {
	if len(records) == 0 {
		return nil
	}
	if err := a.log.Append(records...); err != nil {
		return &Stop{LogFailed, fmt.Sprintf("The session log cannot be written: %v. Free some space, then resume.", err)}
	}
	for _, r := range records {
		a.observe(r)
		a.Emit(r)
	}
	return nil
}

func (a *Agent) observe(r *session.Record) {
	a.window.Apply(r)
	for _, m := range a.mechanisms {
		if m.Observe != nil {
			m.Observe(r)
		}
	}
}
