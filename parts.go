package rein

import (
	"context"
	"strings"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/guard/goal"
	"rein/internal/guard/hook"
	"rein/internal/guard/limit"
	"rein/internal/guard/permission"
	"rein/internal/telemetry"
	"rein/internal/workspace"
	"rein/internal/workspace/sandbox"
	"rein/internal/workspace/undo"
	"rein/llm"
)

// parts is what is made before there is a session: all that can fail for a
// fault in the configuration, and all that two mechanisms share.
type parts struct {
	options Options
	tuning  tuning
	budget  *limit.Budget
	pace    *limit.Pace
	watcher *telemetry.Watcher
	models
	*site
	goals agent.Mechanism

	crewParts
	teamParts
	worktreeParts
	mcpParts
	webParts
	diagnosticParts
}

// site is one checkout with its guards.
type site struct {
	cfg         *config.Config
	ws          *workspace.Workspace
	gate        *permission.Gate
	hooks       *hook.Hooks
	sandbox     *sandbox.Sandbox
	checkpoints *undo.Checkpoints
}

func newParts(o Options) (p *parts, err error) {
	p = &parts{options: o, site: new(site)}
	if p.cfg, err = p.configure(); err != nil {
		return nil, err
	}
	if p.tuning, err = readTuning(p.cfg, o); err != nil {
		return nil, err
	}
	for _, open := range []func(Options) error{p.openModels, p.openWorkspace, p.openCrew, p.openTeam, p.openMCP, p.openWeb, p.readLanguages} {
		if err = open(o); err != nil {
			return nil, err
		}
	}
	p.budget, p.pace, p.watcher = limit.NewBudget(p.tuning.usd), new(limit.Pace), telemetry.New(p.cfg)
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
		Mode:      func() string { return string(p.gate.Mode()) },
		Matches:   func(rule string, call *agent.Call) (bool, error) { return p.gate.Matches(rule, call) },
		Callbacks: o.Hooks,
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
