// Package rein is a coding agent: one loop, in package [rein/agent], and the
// mechanisms that hang off it. This package is the one place that knows them all.
package rein

import (
	"path/filepath"
	"slices"

	"rein/agent"
	"rein/internal/guard/limit"
	"rein/internal/guard/permission"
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
	parts *seat
}

// Dir is the directory in which the agent was started.
func (a *Agent) Dir() string { return a.parts.cfg.Dir }

// PermissionMode is the mode in force.
func (a *Agent) PermissionMode() string { return string(a.parts.gate.Mode()) }

// New returns an agent that is ready to be sent a prompt and run. The caller
// must close it.
func New(o Options) (*Agent, error) {
	p, err := newParts(o)
	if err != nil {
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
	a, err := agent.New(agent.Config{Model: p.model, Effort: p.tuning.effort, Log: s.log, Mechanisms: s.mechanisms()})
	if err != nil {
		return nil, err
	}
	return &Agent{a, s}, nil
}

// mechanisms is the list. Its order is that of the system prompt's sections,
// of the tools, and of the wrappers from the outside in.
func (s *seat) mechanisms() []agent.Mechanism {
	p, o := s.parts, s.options
	list := slices.Concat([]agent.Mechanism{
		s.worktrees(),
		{Name: "workspace", Start: p.reportUntrusted, Close: func(*agent.Agent) error { return p.ws.Close() }},
		s.telemetry(),
		p.modelMechanism(),
		keepEffort(o.Effort != ""),
		limit.Steps(p.tuning.steps),
		compact.New(compact.Options{At: p.tuning.compactAt, Before: p.hooks.BeforeCompact}),

		// What the model sees.
		prompt.System(prompt.Custom{Replace: o.SystemPrompt, Append: o.AppendSystemPrompt}),
		prompt.Environment(p.ws),
		p.sandbox.Mechanism(),
		s.instructions,
		memory.New(p.cfg),
		plan.Todos(),
		plan.Questions(),
		plan.Mode(plan.Modes{
			Planning: func() bool { return p.gate.Mode() == permission.Plan },
			Enter:    func() error { return p.gate.SetMode(permission.Plan) },
			Leave:    p.gate.LeavePlan,
		}),

		// What it can do.
		s.shell(),
		file.New(p.ws, filepath.Join(p.cfg.ProjectState, "rewrites")),
		search.New(p.ws, p.gate.MayRead),
		s.web(),
		s.mcp(),
		deferred.New(),

		// More than one thing at once.
		s.subagents(),
		s.tasks(),
		s.team(),
		s.jobs(),
		s.schedules(),
	}, o.Mechanisms, []agent.Mechanism{
		// What stops it, and what keeps it going.
		p.goals,
		p.hooks.Mechanism(o.Fork),
		s.skills, // after the hooks, so that a prompt which they block runs no snippet
		p.gate.Mechanism(),
		p.checkpoints.Mechanism(),
		s.diagnostics(),
		p.hooks.AfterTools(),
		limit.Circles(),
		retry.New(p.tuning.retry),
		p.budget.Mechanism(),
	})
	for i := range list {
		for _, t := range list[i].Tools {
			t.Spare = t.Spare || slices.Contains([]string{"Grep", "Glob", "TodoWrite", "Skill"}, t.Name) // Bash can stand in, or the work can do without
		}
		list[i].Tools = slices.DeleteFunc(slices.Clone(list[i].Tools), func(t *agent.Tool) bool { return p.gate.Removes(t.Name) })
	}
	return list
}
