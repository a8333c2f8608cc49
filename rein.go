// Package rein is a coding agent: one loop, in package [rein/agent], and the
// mechanisms that hang off it. This package is the one place that knows them all.
//
// [New] gives a program what the rein command has: tools, permissions, the
// sandbox, undo, compaction and limits, with the user's settings. [Tool] and
// [Tools] add tools of its own, [agent.Agent.Do] runs a prompt, and package
// [rein/llm/llmtest] stands in for the model in its tests.
package rein

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"rein/agent"
	"rein/internal/crew/subagent"
	"rein/internal/guard/limit"
	"rein/internal/guard/retry"
	"rein/internal/tool/deferred"
	"rein/internal/tool/file"
	"rein/internal/tool/search"
	"rein/internal/window/compact"
	"rein/internal/window/memory"
	"rein/internal/window/plan"
	"rein/internal/window/prompt"
)

// Agent is an [agent.Agent] with all of rein's mechanisms.
type Agent struct {
	*agent.Agent
	holder
	parts *seat
}

// Dir is the directory in which the agent was started.
func (a *Agent) Dir() string { return a.parts.cfg.Dir }

// PermissionMode is the mode in force.
func (a *Agent) PermissionMode() string { return string(a.parts.gate.Mode()) }

// New returns an agent that is ready to be sent a prompt and run. The caller
// must close it.
func New(o Options) (*Agent, error) { return newAgent(o, (*seat).mechanisms) }

func newAgent(o Options, list func(*seat) []agent.Mechanism) (_ *Agent, err error) {
	p, err := newParts(o)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, p.ws.Close(), p.checkouts.close())
		}
	}()
	if err := p.moveIn(context.Background()); err != nil {
		return nil, err
	}
	s, err := p.newSeat(p.ws, nil)
	if err != nil {
		return nil, err
	}
	// Last, so that a fault in the configuration leaves no empty session behind.
	if s.log, err = openSession(p.cfg, o); err != nil {
		return nil, err
	}
	p.ws.Boundary.Readable = append(p.ws.Boundary.Readable, lineage(p.cfg, s.log)...)
	a, err := agent.New(agent.Config{Model: p.model, Effort: p.tuning.effort, Log: s.log, Mechanisms: list(s)})
	if err != nil {
		return nil, err
	}
	p.checkouts.main = a
	return &Agent{a, s.holder(), s}, nil
}

// mechanisms is the list. Its order is that of the system prompt's sections,
// of the tools, and of the wrappers from the outside in.
func (s *seat) mechanisms() []agent.Mechanism {
	o := s.options
	return s.withPermittedTools(slices.Concat([]agent.Mechanism{
		s.worktrees(),
		{Name: "workspace", Close: func(*agent.Agent) error { return s.ws.Close() }},
		{Name: "notices", Start: s.reportUnheeded},
		s.watcher.Mechanism(nil),
		s.providers.Mechanism(s.modelNamed),
		keepEffort(o.Effort != ""),
		limit.Steps(s.tuning.steps),
		compact.New(compact.Options{At: s.tuning.compactAt, Before: s.hooks.BeforeCompact}),

		// What the model sees.
		prompt.System(prompt.Custom{Replace: o.SystemPrompt, Append: o.AppendSystemPrompt}),
		prompt.Environment(s.ws),
		s.sandbox.Mechanism(),
		s.instructions,
		memory.New(s.cfg),
		plan.Todos(),
		plan.Questions(),
		s.planMode(),
	}, s.tools(), []agent.Mechanism{
		// More than one thing at once.
		s.subagents(),
		s.tasks(),
		s.team(),
		s.jobs.Mechanism(),
		s.schedules(),
	}, o.Mechanisms, []agent.Mechanism{
		// What stops it, and what keeps it going.
		s.goals,
		s.hooks.Mechanism(o.Fork),
		s.skills, // after the hooks, so that a prompt which they block runs no snippet
		s.gate.Mechanism(),
		s.checkpoints.Mechanism(),
	}, s.innermost(), []agent.Mechanism{s.budget.Mechanism()}))
}

// childMechanisms is the list of a subagent or a teammate. It lacks what needs
// the user, and the means to start agents.
func (s *seat) childMechanisms() []agent.Mechanism {
	role := s.spec.Role
	return slices.Concat(s.withPermittedTools(slices.Concat([]agent.Mechanism{
		s.ownSite(),
		s.watcher.Mechanism(&s.spec.Child),
		s.providers.Mechanism(true),
		limit.ChildSteps(cmp.Or(role.MaxTurns, s.tuning.steps)),
		compact.New(compact.Options{At: s.tuning.compactAt, Before: s.hooks.BeforeCompact}),
		prompt.System(prompt.Custom{}),
		prompt.Environment(s.ws),
		s.share(s.sandbox.Mechanism()),
		s.instructions,
		plan.Todos(),
	}, s.tools(), []agent.Mechanism{
		s.tasks(),
		s.jobs.Mechanism(),
	}, s.callersTools(), []agent.Mechanism{
		s.hooks.SubagentMechanism(role.Name),
		s.skills,
		subagent.Duty(role, s.gate.Matches),
	})), s.spec.Mechanisms, []agent.Mechanism{
		s.gate.Mechanism(),
		s.share(s.checkpoints.Mechanism()),
	}, s.innermost(), []agent.Mechanism{s.budget.ChildMechanism()})
}

// tools are what any agent can do.
func (s *seat) tools() []agent.Mechanism {
	return []agent.Mechanism{
		s.shell(),
		file.New(s.ws, filepath.Join(s.cfg.ProjectState, "rewrites")),
		search.New(s.ws, s.gate.MayRead),
		s.web(),
		s.mcp(),
		deferred.New(),
	}
}

// innermost are the wrappers that see only the calls that run, and each try of a request.
func (s *seat) innermost() []agent.Mechanism {
	return []agent.Mechanism{
		s.diagnostics(),
		s.hooks.AfterTools(),
		limit.Circles(),
		retry.New(s.tuning.retry),
		s.pace.Mechanism(),
	}
}
