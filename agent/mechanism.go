package agent

import (
	"context"

	"rein/llm"
	"rein/session"
)

// Mechanism is anything that hangs off the loop. Every field but Name is an
// optional seam. Seams are called in the order of the agent's list of
// mechanisms, so the first wrapper is the outermost.
//
// All seams run on the loop's goroutine, except tools and their wrappers,
// which may run at the same time as one another and as Observe.
//
// A seam that returns an error ends the run; a [*Stop] gives that a name.
type Mechanism struct {
	Name  string
	Tools []*Tool

	// Late returns tools that are not known from the start: the one with this
	// name or, for "", all. It may wait for them until ctx ends, and then
	// returns those that it has. It is called from any goroutine. An [Absent]
	// tool stands in for any that cannot be had.
	Late func(ctx context.Context, name string) []*Tool

	// Section returns the mechanism's part of the system prompt, or "". It is
	// called once for each epoch; news after that must come as a [Note]. The
	// records are appended after the epoch's own.
	Section func(ctx context.Context, a *Agent) (string, []*session.Record, error)

	// Observe is given every record: those of a resumed log first, then each
	// new one as it is appended. State that is built here alone is right after
	// a resume or a fork, with no code for either.
	Observe func(*session.Record)

	// Start is called once, after a resumed log has been observed and before
	// the first request, which it delays: anything slow belongs in a goroutine.
	Start func(ctx context.Context, a *Agent) error

	// Input is called before something from the inbox is recorded, and may
	// change it. If it returns an error, the input is dropped. If it takes the
	// content away, later mechanisms are not asked, and the model sees nothing.
	Input func(ctx context.Context, a *Agent, in *Input) error

	// BeforeStep returns records, such as notes, to append before each request.
	BeforeStep func(ctx context.Context, a *Agent) ([]*session.Record, error)

	// Keep returns what the model must still see, word for word, after older
	// messages have left the window, or "".
	Keep func() string

	// WrapModel surrounds every request to a model.
	WrapModel func(ctx context.Context, step *Step, next ModelFunc) (*llm.Message, error)

	// WrapTool surrounds every call that names a known tool with valid input.
	WrapTool func(ctx context.Context, call *Call, next ToolFunc) Result

	// AtStop is called when the model has finished. To keep it going, send
	// something to the inbox; the later mechanisms are then not asked.
	AtStop func(ctx context.Context, a *Agent, reply *llm.Message) error

	// Close is called once when the agent closes, in reverse order, provided
	// that Start (if any) succeeded.
	Close func(a *Agent) error
}

// ModelFunc asks a model.
type ModelFunc func(context.Context, *Step) (*llm.Message, error)

// ToolFunc runs a call.
type ToolFunc func(context.Context, *Call) Result

// chain puts the mechanisms' wrappers around the real calls.
func chain(mechanisms []Mechanism, ask ModelFunc, run ToolFunc) (ModelFunc, ToolFunc) {
	if len(mechanisms) == 0 {
		return ask, run
	}
	m := mechanisms[0]
	innerAsk, innerRun := chain(mechanisms[1:], ask, run)
	ask, run = innerAsk, innerRun
	if m.WrapModel != nil {
		ask = func(ctx context.Context, s *Step) (*llm.Message, error) { return m.WrapModel(ctx, s, innerAsk) }
	}
	if m.WrapTool != nil {
		run = func(ctx context.Context, c *Call) Result { return m.WrapTool(ctx, c, innerRun) }
	}
	return ask, run
}

func (a *Agent) beforeStep(ctx context.Context) error {
	for _, m := range a.mechanisms {
		if m.BeforeStep == nil {
			continue
		}
		records, err := m.BeforeStep(ctx, a)
		if err := a.Record(records...); err != nil {
			return err
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (a *Agent) atStop(ctx context.Context, reply *llm.Message) error {
	for _, m := range a.mechanisms {
		if m.AtStop == nil || !a.inbox.empty() {
			continue
		}
		if err := m.AtStop(ctx, a, reply); err != nil {
			return err
		}
	}
	return nil
}

// Kept returns what the mechanisms need to outlast the messages that said it.
func (a *Agent) Kept() []llm.Section {
	var kept []llm.Section
	for _, m := range a.mechanisms {
		if m.Keep == nil {
			continue
		}
		if text := m.Keep(); text != "" {
			kept = append(kept, llm.Section{Name: m.Name, Text: text})
		}
	}
	return kept
}
