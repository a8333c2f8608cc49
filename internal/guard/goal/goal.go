// Package goal checks the model's work when it wants to stop: by a command, by
// a second model, and against a schema. Work that fails goes back to the model,
// and a run completes only if every check has passed.
package goal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/workspace"
	"rein/llm"
	"rein/session"
)

// The ways in which this package ends a run.
const (
	Unmet    agent.Reason = "check_failed"
	NoAnswer agent.Reason = "structured_output_retry_exhausted"
)

const (
	name = "goal"
	// maxTries is how often one check may fail in one run.
	maxTries = 5
	// none, in place of a command or a goal, drops that of a resumed session.
	none = "none"
)

// Options say what done means. Each may be empty.
type Options struct {
	Verify, Goal, JSONSchema string
	// Judge returns the model that judges the work of main.
	Judge func(main llm.Model) (llm.Model, error)
}

// terms are the checks that hold until a run completes, also over a resume.
type terms struct {
	Verify string `json:"verify,omitempty"`
	Goal   string `json:"goal,omitempty"`
}

// verdict is how one check went.
type verdict struct {
	Check  string `json:"check"` // its flag
	Passed bool   `json:"passed"`
	Reason string `json:"reason,omitempty"` // for a person, on one line
}

const (
	agreed  session.Kind[terms]   = "checks"
	checked session.Kind[verdict] = "check"
)

type checker struct {
	Options
	ws     *workspace.Workspace
	edits  edits
	answer answer

	terms    terms          // as the model was told them
	failures map[string]int // by check, since the user's last input
	replied  bool           // the model has, since then
}

// New returns the mechanism.
func New(ws *workspace.Workspace, o Options) (agent.Mechanism, error) {
	c := &checker{Options: o, ws: ws, edits: edits{root: ws.Root}, failures: map[string]int{}}
	m := agent.Mechanism{
		Name: name, Section: c.answer.section, Observe: c.observe, Start: c.start, BeforeStep: c.beforeStep,
		WrapTool: c.edits.watch, AtStop: c.atStop, Keep: func() string { return c.terms.String() },
	}
	for flag, value := range map[string]string{"--verify": o.Verify, "--goal": o.Goal, "--json-schema": o.JSONSchema} {
		if value != "" && strings.TrimSpace(value) == "" {
			return m, fmt.Errorf("%s is blank: give it a value, or leave it out", flag)
		}
	}
	if o.JSONSchema != "" {
		if err := c.answer.expect(ws, o.JSONSchema); err != nil {
			return m, fmt.Errorf("--json-schema: %w", err)
		}
		m.Tools, m.WrapModel = []*agent.Tool{c.answer.tool}, c.answer.conclude
	}
	return m, nil
}

func (c *checker) observe(r *session.Record) {
	c.edits.observe(r)
	c.answer.observe(r)
	if t, ok := agreed.Of(r); ok {
		c.terms = t
	}
	// A run with no reply, such as one that only compacts, has checked nothing.
	if stop, ok := agent.Stopped.Of(r); ok && stop.Reason == agent.Completed && c.replied {
		c.terms = terms{}
		c.edits.unchecked.Store(false)
	}
	if v, ok := checked.Of(r); ok && !v.Passed {
		c.failures[v.Check]++
	}
	switch r.From {
	case session.FromModel:
		c.replied = true
	case session.FromUser:
		c.replied = false
		clear(c.failures)
	}
}

// wanted returns the terms of the options, over those that are still unmet.
func (c *checker) wanted() terms {
	choose := func(option, unmet string) string {
		if option == none {
			return ""
		}
		return cmp.Or(strings.TrimSpace(option), unmet)
	}
	return terms{choose(c.Verify, c.terms.Verify), choose(c.Goal, c.terms.Goal)}
}

func (t terms) String() string {
	var lines []string
	if t.Verify != "" {
		lines = append(lines, "When you finish this task, rein runs this command, and it must succeed: "+t.Verify)
	}
	if t.Goal != "" {
		lines = append(lines, "When you finish this task, a judge must see from your calls and their results that this is true: "+t.Goal)
	}
	return strings.Join(lines, "\n")
}

func (c *checker) start(ctx context.Context, a *agent.Agent) error {
	const inherited = "%[1]s %[2]q still holds, since the last run did not complete. %[1]s none drops it."
	if c.Verify == "" && c.terms.Verify != "" {
		a.Notify(inherited, "--verify", c.terms.Verify)
	}
	if c.Goal == "" && c.terms.Goal != "" {
		a.Notify(inherited, "--goal", c.terms.Goal)
	}
	switch {
	case c.wanted().Verify != "" && a.Tool(shellTool) == nil:
		return errors.New("--verify needs the Bash tool, which a deny rule has removed")
	case c.answer.tool != nil && a.Tool(AnswerTool) == nil:
		return fmt.Errorf("--json-schema needs the %s tool, which a deny rule has removed", AnswerTool)
	}
	return c.answer.start(ctx, a)
}

func (c *checker) beforeStep(context.Context, *agent.Agent) ([]*session.Record, error) {
	if err := c.answer.exhausted(); err != nil {
		return nil, err
	}
	wanted := c.wanted()
	if wanted == c.terms {
		return nil, nil
	}
	text := cmp.Or(wanted.String(), "The user has dropped the checks on this task.")
	return []*session.Record{agent.Note(name, text), agreed.New(wanted)}, nil
}

// atStop makes the checks, the cheapest first, until one sends the model back.
func (c *checker) atStop(ctx context.Context, a *agent.Agent, reply *llm.Message) error {
	if c.terms.Verify == "" && c.edits.remind(a) {
		return nil
	}
	if passed, err := c.answer.check(a, reply); !passed {
		return err
	}
	if passed, err := c.verify(ctx, a); !passed {
		return err
	}
	return c.judge(ctx, a)
}

// settle records a verdict. After a failure it sends the model back with the
// advice or, once the tries are used up, ends the run.
func (c *checker) settle(a *agent.Agent, v verdict, advice string) error {
	v.Reason = clip.Line(v.Reason, 400)
	if err := a.Record(checked.New(v)); err != nil {
		return err
	}
	switch tries := c.failures[v.Check]; {
	case v.Passed:
		a.Notify("%s passed: %s", v.Check, v.Reason)
	case tries >= maxTries:
		return &agent.Stop{Reason: Unmet, Detail: fmt.Sprintf("Stopped, since %s has failed %d times: %s", v.Check, tries, v.Reason)}
	default:
		a.Notify("%s failed, try %d of %d: %s", v.Check, tries, maxTries, v.Reason)
		a.Tell(name, fmt.Sprintf("You are not done (try %d of %d). %s", tries, maxTries, advice))
	}
	return nil
}
