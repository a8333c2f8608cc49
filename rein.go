// Package rein is a coding agent: one loop, in package [rein/agent], and the
// mechanisms that hang off it. This file is the one place that knows them all.
package rein

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/guard/goal"
	"rein/internal/guard/hook"
	"rein/internal/guard/limit"
	"rein/internal/guard/permission"
	"rein/internal/guard/retry"
	"rein/internal/tool/deferred"
	"rein/internal/tool/file"
	"rein/internal/tool/search"
	"rein/internal/tool/shell"
	"rein/internal/window/compact"
	"rein/internal/window/memory"
	"rein/internal/window/plan"
	"rein/internal/window/prompt"
	"rein/internal/window/skill"
	"rein/internal/workspace"
	"rein/internal/workspace/sandbox"
	"rein/internal/workspace/undo"
	"rein/llm"
	"rein/session"
)

// Agent is an [agent.Agent] with all of rein's mechanisms.
type Agent struct {
	*agent.Agent
	dir   string
	gate  *permission.Gate
	parts *parts
}

// Dir is the directory in which the agent was started.
func (a *Agent) Dir() string { return a.dir }

// PermissionMode is the mode in force.
func (a *Agent) PermissionMode() string { return string(a.gate.Mode()) }

// New returns an agent that is ready to be sent a prompt and run. The caller
// must close it.
func New(o Options) (*Agent, error) {
	p, err := newParts(o)
	if err != nil {
		return nil, err
	}
	// Last, so that a fault in the configuration leaves no empty session behind.
	log, err := openSession(p.cfg, o)
	if err != nil {
		return nil, err
	}
	p.ws.Boundary.Readable = append(p.ws.Boundary.Readable, lineage(p.cfg, log)...)
	a, err := agent.New(agent.Config{Model: p.model, Effort: p.tuning.effort, Log: log, Mechanisms: p.mechanisms(o, log)})
	if err != nil {
		return nil, err
	}
	return &Agent{a, p.cfg.Dir, p.gate, p}, nil
}

// mechanisms is the list. Its order is that of the system prompt's sections,
// of the tools, and of the wrappers from the outside in.
func (p *parts) mechanisms(o Options, log *session.Log) []agent.Mechanism {
	list := slices.Concat([]agent.Mechanism{
		{Name: "workspace", Start: p.reportUntrusted, Close: func(*agent.Agent) error { return p.ws.Close() }},
		p.modelMechanism(),
		keepEffort(o.Effort != ""),
		limit.Steps(p.tuning.steps),
		compact.New(compact.Options{At: p.tuning.compactAt, Before: p.hooks.BeforeCompact}),

		// What the model sees.
		prompt.System(prompt.Custom{Replace: o.SystemPrompt, Append: o.AppendSystemPrompt}),
		prompt.Environment(p.ws),
		p.sandbox.Mechanism(),
		p.instructions,
		memory.New(p.cfg),
		plan.Todos(),
		plan.Questions(),
		plan.Mode(plan.Modes{
			Planning: func() bool { return p.gate.Mode() == permission.Plan },
			Enter:    func() error { return p.gate.SetMode(permission.Plan) },
			Leave:    p.gate.LeavePlan,
		}),

		// What it can do.
		shell.New(p.ws, filepath.Join(log.Folder(), "output")),
		file.New(p.ws, filepath.Join(p.cfg.ProjectState, "rewrites")),
		search.New(p.ws, p.gate.MayRead),
		deferred.New(),
	}, o.Mechanisms, []agent.Mechanism{
		// What stops it, and what keeps it going.
		p.goals,
		p.hooks.Mechanism(o.Fork),
		p.skills, // after the hooks, so that a prompt which they block runs no snippet
		p.gate.Mechanism(),
		p.checkpoints.Mechanism(),
		p.hooks.AfterTools(),
		limit.Circles(),
		retry.New(p.tuning.retry),
		limit.NewBudget(p.tuning.usd).Mechanism(),
	})
	for i := range list {
		for _, t := range list[i].Tools {
			t.Spare = t.Spare || slices.Contains([]string{"Grep", "Glob", "TodoWrite", "Skill"}, t.Name) // Bash can stand in, or the work can do without
		}
		list[i].Tools = slices.DeleteFunc(slices.Clone(list[i].Tools), func(t *agent.Tool) bool { return p.gate.Removes(t.Name) })
	}
	return list
}

// parts is what is made before there is a session: all that can fail for a
// fault in the configuration, and all that two mechanisms share.
type parts struct {
	cfg    *config.Config
	tuning tuning
	models
	ws                          *workspace.Workspace
	gate                        *permission.Gate
	hooks                       *hook.Hooks
	sandbox                     *sandbox.Sandbox
	checkpoints                 *undo.Checkpoints
	instructions, skills, goals agent.Mechanism
}

func newParts(o Options) (p *parts, err error) {
	p = new(parts)
	if p.cfg, err = o.config(); err != nil {
		return nil, err
	}
	if p.tuning, err = readTuning(p.cfg, o); err != nil {
		return nil, err
	}
	if err = p.openModels(o); err != nil {
		return nil, err
	}
	if err = p.openWorkspace(o); err != nil {
		return nil, err
	}
	if p.instructions, err = prompt.Instructions(p.cfg, p.ws, p.gate.MayRead); err != nil {
		return nil, err
	}
	p.skills = skill.New(p.cfg, p.ws, skill.Options{MayRead: p.gate.MayRead, Allow: p.gate.AllowForTurn, Matches: p.gate.Matches,
		OpenModel: func(name string) (llm.Model, error) { return openModel(p.cfg, name) }})
	p.goals, err = goal.New(p.ws, goal.Options{Verify: o.Verify, Goal: o.Goal, JSONSchema: o.JSONSchema,
		Judge: func(main llm.Model) (llm.Model, error) { return smallModel(p.cfg, main) }})
	return p, err
}

// openWorkspace makes the workspace with its guards, and hands each what it
// needs of the others.
func (p *parts) openWorkspace(o Options) (err error) {
	p.ws = p.cfg.Workspace()
	if p.ws.Boundary, err = p.cfg.Boundary(o.AddDirs); err != nil {
		return err
	}
	if p.checkpoints, err = undo.New(p.cfg, p.ws); err != nil {
		return err
	}
	p.hooks, err = hook.New(p.cfg, p.ws, hook.Options{
		Mode:    func() string { return string(p.gate.Mode()) },
		Matches: func(rule string, call *agent.Call) (bool, error) { return p.gate.Matches(rule, call) },
	})
	if err != nil {
		return err
	}
	p.gate, err = permission.New(p.cfg, p.ws, permission.Options{
		Mode: o.PermissionMode, Allow: o.AllowedTools, Deny: o.DisallowedTools, AllowNet: o.AllowNet,
		Confined:   func(ctx context.Context) bool { return p.sandbox.InForce(ctx) },
		Uncaptured: p.checkpoints.Uncaptured, BeforeAsking: p.hooks.BeforeAsking,
	})
	if err != nil {
		return err
	}
	p.sandbox, err = sandbox.New(p.cfg, p.ws, sandbox.Options{
		Off: p.gate.Mode() == permission.Bypass, DeniedReads: p.gate.DeniedReads, DeniedWrites: p.gate.DeniedWrites, MayConnect: p.gate.MayConnect,
	})
	return err
}

func (p *parts) reportUntrusted(_ context.Context, a *agent.Agent) error {
	if untrusted := p.cfg.Untrusted(); len(untrusted) > 0 {
		a.Notify("%s", untrustedNotice(untrusted))
	}
	return nil
}

func untrustedNotice(names []string) string {
	return "Not in effect, because you have not trusted it as it stands: " + strings.Join(names, "; ") + ". To look it over and allow it: rein trust"
}
