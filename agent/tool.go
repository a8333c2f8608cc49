package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"rein/llm"
	"rein/session"
)

// Tool is something that the model can ask for. Make one with [NewTool].
type Tool struct {
	Name        string
	Description string
	// Deferred keeps the tool's schema out of the prompt until it is searched
	// for. A call by its name works all the same.
	Deferred bool
	// Spare defers the tool for a model with a very small window only.
	Spare bool
	// Listed, if set, says whether a model is told of the tool at all.
	Listed func(llm.Info) bool
	// Forward, if set, makes the tool a stand-in: a call to it is handled, by
	// every wrapper, as a call to the tool and with the input that it returns.
	Forward func(input json.RawMessage) (tool string, forwarded json.RawMessage)

	absent bool
	schema func() *schema
	bind   func(input []byte) (boundCall, error)
}

// boundCall is a tool together with one decoded input.
type boundCall struct {
	effects func() Effects
	run     func(context.Context, *Call) (Result, error)
}

// NewTool makes a tool of a function. The schema comes from the struct In:
// a field is required unless its json tag says omitempty or omitzero, its
// jsonschema tag is its description, and an enum tag lists its values between
// commas. A field tagged listed:"false" is accepted but not advertised.
//
// effects declares what a call would do. If it is nil, the tool declares
// nothing, and is trusted with nothing. An error from run goes to the model as
// the result, so it should say how to mend the call; a [*Stop] also ends the run.
func NewTool[In any](name, description string, effects func(In) Effects, run func(context.Context, *Call, In) (Result, error)) *Tool {
	return &Tool{
		Name:        name,
		Description: strings.TrimSpace(description),
		schema:      sync.OnceValue(schemaOf[In]),
		bind: func(input []byte) (boundCall, error) {
			var in In
			if err := json.Unmarshal(input, &in); err != nil {
				return boundCall{}, err
			}
			return boundCall{
				effects: func() Effects {
					if effects == nil {
						return Effects{}
					}
					return effects(in)
				},
				run: func(ctx context.Context, c *Call) (Result, error) { return run(ctx, c, in) },
			}, nil
		},
	}
}

// NewRawTool is [NewTool] for a JSON Schema that is only known at run time. The
// schema must describe an object, and refer to nothing outside itself.
func NewRawTool(name, description string, inputSchema json.RawMessage,
	effects func(json.RawMessage) Effects, run func(context.Context, *Call, json.RawMessage) (Result, error),
) (*Tool, error) {
	s, err := parseSchema(inputSchema)
	if err != nil {
		return nil, err
	}
	t := NewTool(name, description, effects, run)
	t.schema = func() *schema { return s }
	return t, nil
}

// NewRemoteTool is [NewTool] for a tool that checks its own input, such as
// another program's. The schema is only shown: any JSON object is passed on.
func NewRemoteTool(name, description string, inputSchema json.RawMessage, run func(context.Context, *Call, json.RawMessage) (Result, error)) *Tool {
	t := NewTool(name, description, nil, run)
	t.schema = func() *schema { return shownSchema(inputSchema) }
	return t
}

// DeferredFor reports whether the tool's schema is kept out of this model's prompt.
func (t *Tool) DeferredFor(model llm.Info) bool {
	const smallWindow = 8192
	return t.Deferred || t.Spare && 0 < model.Window && model.Window <= smallWindow
}

// Spec describes the tool to a model.
func (t *Tool) Spec() llm.Tool {
	return llm.Tool{Name: t.Name, Description: t.Description, Schema: t.schema().advertised()}
}

// Effects is what a tool says that one call will do. Tools only declare; they
// never decide whether it is allowed.
type Effects struct {
	// Reads and Writes hold absolute paths, which may hold links. A directory
	// stands for all that is in it.
	Reads, Writes []string
	// Command is a shell command that will run in Dir, outside the sandbox if
	// Unconfined is set.
	Command, Dir string
	Unconfined   bool
	// Hosts will be reached over the network. Each may have a port, or be [AnyHost].
	Hosts []string
	// Subject is what the call is about, in a few words for a person, where
	// the fields above do not say it.
	Subject string

	// ReadOnly promises that nothing outside the session changes. Such calls
	// run at the same time as their neighbours, unless Ordered is set.
	ReadOnly bool
	// Ordered says that later calls depend on this one, though it is read-only.
	Ordered bool
	// Waits says that the call means to let time pass, as polling does.
	Waits bool
}

// AnyHost stands in [Effects] for hosts that the tool cannot name ahead.
const AnyHost = "*"

// Call is one use of a tool.
type Call struct {
	Agent *Agent
	ID    string
	Tool  *Tool
	// Input and Effects belong together: change them with SetInput only.
	Input   json.RawMessage
	Effects Effects
	// Room, if not zero, is how many bytes of text the result can hold. A tool
	// that can page should keep within it; more is cut from the middle.
	Room int
	// Advice is what an outer wrapper thinks of the call. It binds nobody: the
	// wrapper that decides weighs it.
	Advice Advice

	bound boundCall
}

// Advice is an opinion on whether a call should run.
type Advice struct {
	Verdict Verdict // empty for no opinion
	Reason  string
}

// Verdict says whether a call may run.
type Verdict string

// The verdicts.
const (
	Allow Verdict = "allow"
	Ask   Verdict = "ask"
	Deny  Verdict = "deny"
)

// SetInput checks input against the tool's schema and makes it the call's.
func (c *Call) SetInput(input json.RawMessage) error {
	s := c.Tool.schema()
	checked, err := s.check(input)
	var bound boundCall
	if err == nil {
		bound, err = c.Tool.bind(checked)
	}
	if err != nil {
		return fmt.Errorf("%s was not run: %w.\nIts parameters are: %s", c.Tool.Name, err, s.signature())
	}
	c.Input, c.bound, c.Effects = checked, bound, bound.effects()
	return nil
}

// Result is what a call gave.
type Result struct {
	Content []llm.Block // what the model sees
	IsError bool
	// Detail is for people and programs, not the model: a diff, an exit
	// status. It is stored as JSON in the result's record.
	Detail any
	// Records are appended with the result. Any [Note] among them waits until
	// all of the reply's calls have their results.
	Records []*session.Record
	// Stop ends the run once the result is recorded.
	Stop *Stop
}

// Text returns a result that says s.
func Text(s string) Result { return Result{Content: []llm.Block{llm.Text(s)}} }

// Errorf returns a result that reports a failure.
func Errorf(format string, args ...any) Result {
	return Result{Content: []llm.Block{llm.Text(fmt.Sprintf(format, args...))}, IsError: true}
}
