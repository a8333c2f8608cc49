// Package subagent is the Agent tool: the same loop again, with a fresh window
// and a log of its own, of which the parent gets only the conclusion.
package subagent

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/crew"
	"rein/llm"
	"rein/session"
)

//go:embed agent.md
var description string

const (
	name = "subagents"
	// DefaultAtOnce is how many subagents work at the same time. Others wait their turn.
	DefaultAtOnce = 16
	maxPrompt     = 256 << 10
)

// Options are what subagents need from the rest of rein.
type Options struct {
	AtOnce     int
	Roles      *Roles
	Open       crew.Open
	Background crew.Background
	Isolate    crew.Isolate
	Hire       crew.Hire
}

type input struct {
	Description string `json:"description" jsonschema:"the task in a few words, for the user"`
	Prompt      string `json:"prompt"`
	Type        string `json:"subagent_type,omitempty" jsonschema:"default general-purpose"`
	Model       string `json:"model,omitempty" enum:"haiku,sonnet,opus,fable,inherit" jsonschema:"haiku is small and cheap"`
	Effort      string `json:"effort,omitempty" listed:"false" enum:"low,medium,high,xhigh,max"`
	Background  *bool  `json:"run_in_background,omitempty"`
	Isolation   string `json:"isolation,omitempty" enum:"worktree" jsonschema:"work in a git worktree and branch of its own, where the changes stay"`
	Name        string `json:"name,omitempty" jsonschema:"hires a teammate, who stays, claims tasks and takes messages; leave it out for one task"`
	Mode        string `json:"mode,omitempty" jsonschema:"plan keeps it read-only; a teammate, until you approve its plan"`
	// Deny is how a skill passes its disallowed-tools on.
	Deny []string `json:"disallowed_tools,omitempty" listed:"false"`
}

type subagents struct {
	Options
	slots chan struct{}
	cache prefixCache
}

// New returns the main agent's mechanism. Children do not get one, so they
// cannot start agents of their own.
func New(o Options) agent.Mechanism {
	s := &subagents{Options: o, slots: make(chan struct{}, o.AtOnce)}
	// The call itself changes nothing: each call of the child is judged on its own.
	tool := agent.NewTool("Agent", description, func(in input) agent.Effects {
		return agent.Effects{ReadOnly: true, Subject: cmp.Or(strings.TrimSpace(in.Type), general)}
	}, s.call)
	tool.Deferred = true
	return agent.Mechanism{Name: name, Tools: []*agent.Tool{tool}, Section: s.section}
}

func (s *subagents) section(_ context.Context, a *agent.Agent) (string, []*session.Record, error) {
	if a.Tool("Agent") == nil {
		return "", nil, nil
	}
	return s.Roles.section(a), nil, nil
}

func (s *subagents) call(ctx context.Context, call *agent.Call, in input) (agent.Result, error) {
	if strings.TrimSpace(in.Prompt) == "" || len(in.Prompt) > maxPrompt {
		return agent.Errorf("prompt must hold the whole task, in at most %d KiB. Put more in a file, and name it.", maxPrompt>>10), nil
	}
	role, err := s.Roles.find(call.Agent, cmp.Or(in.Type, general))
	if err != nil {
		return agent.Result{}, err
	}
	role.Model, role.Effort = cmp.Or(in.Model, role.Model), cmp.Or(in.Effort, role.Effort)
	role.Isolation, role.DisallowedTools = cmp.Or(in.Isolation, role.Isolation), slices.Concat(role.DisallowedTools, in.Deny)
	if in.Name != "" {
		return s.Hire(ctx, call, crew.Hiring{Name: in.Name, Description: in.Description, Prompt: in.Prompt, Role: role, NeedsPlan: in.Mode == "plan"})
	}
	role.ReadOnly = role.ReadOnly || in.Mode == "plan"
	child := agent.Child{Name: clip.Line(cmp.Or(strings.TrimSpace(in.Description), role.Name), 60), Type: role.Name, CallID: call.ID}
	e := &errand{spec: crew.Spec{Child: child, Role: role}, prompt: in.Prompt}
	run := func(ctx context.Context) (string, bool) { return s.run(ctx, call.Agent, e) }

	if in.Background != nil && !*in.Background && !role.Background {
		report, failed := run(ctx)
		return agent.Result{Content: []llm.Block{llm.Text(report)}, IsError: failed}, nil
	}
	id, err := s.Background(call.Agent, crew.Work{Label: child.Name, Run: run, Progress: e.progress})
	return agent.Text(fmt.Sprintf("Started %s in the background. You will be told when it ends.", id)), err
}

// run waits for a free slot, and sees the errand through.
func (s *subagents) run(ctx context.Context, parent *agent.Agent, e *errand) (report string, failed bool) {
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return "The subagent was stopped before its turn came, and did nothing.", true
	}
	finish := func() (string, error) { return "", nil }
	if e.spec.Role.Isolation != "" {
		var err error
		if e.spec.Dir, finish, err = s.Isolate(ctx, e.spec.Name); err != nil {
			return "The subagent was not started: " + err.Error(), true
		}
	}
	report, failed = s.work(ctx, parent, e)
	where, err := finish()
	if err != nil {
		where, failed = err.Error(), true
	}
	return strings.TrimSpace(report + "\n\n" + where), failed
}

func (s *subagents) work(ctx context.Context, parent *agent.Agent, e *errand) (report string, failed bool) {
	e.spec.Mechanisms = []agent.Mechanism{e.mechanism(), s.cache.mechanism()}
	child, err := s.Open(ctx, parent, e.spec)
	if err != nil {
		return "The subagent was not started: " + err.Error(), true
	}
	// Not from the user: a model's words start no slash command and renew no budget.
	child.Send(agent.Input{From: fromParent, Content: []llm.Block{llm.Text(e.prompt)}})
	outcome := child.Run(ctx)
	if err := child.Close(); err != nil {
		parent.Notify("%s: %v", e.spec.Name, err)
	}
	return e.report(outcome, child.LogPath()), outcome.Reason != agent.Completed
}
