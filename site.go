package rein

import (
	"context"
	"slices"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/guard/hook"
	"rein/internal/guard/permission"
	"rein/internal/workspace"
	"rein/internal/workspace/sandbox"
	"rein/internal/workspace/undo"
)

// site is one checkout with its guards. Each guard needs the others, so each is
// handed functions that reach them once all are made.
type site struct {
	cfg         *config.Config
	ws          *workspace.Workspace
	gate        *permission.Gate
	hooks       *hook.Hooks
	sandbox     *sandbox.Sandbox
	checkpoints *undo.Checkpoints
}

// open makes the main agent's site, given its configuration.
func (s *site) open(o Options) (err error) {
	s.ws = s.cfg.Workspace()
	if s.ws.Boundary, err = s.cfg.Boundary(o.AddDirs); err != nil {
		return err
	}
	if s.checkpoints, err = undo.New(s.cfg, s.ws); err != nil {
		return err
	}
	s.hooks, err = hook.New(s.cfg, s.ws, hook.Options{Mode: func() string { return string(s.gate.Mode()) }, Matches: s.matches, Callbacks: o.Hooks})
	if err != nil {
		return err
	}
	s.gate, err = permission.New(s.cfg, s.ws, permission.Options{
		Mode: o.PermissionMode, Allow: o.AllowedTools, Deny: o.DisallowedTools, AllowNet: o.AllowNet,
		Confined: s.confined, Uncaptured: s.checkpoints.Uncaptured, BeforeAsking: s.hooks.BeforeAsking,
	})
	if err != nil {
		return err
	}
	return s.openSandbox(s.gate.Mode() == permission.Bypass)
}

// siteAt returns the worktree at dir, with the main checkout's rules and a
// sandbox that is confined to it. The caller closes its workspace.
func (p *parts) siteAt(dir string) (*site, error) {
	cfg, boundary, err := p.cfg.ForChild(dir)
	if err != nil {
		return nil, err
	}
	s := &site{cfg: cfg, ws: cfg.Workspace()}
	boundary.Secret = slices.Compact(slices.Sorted(slices.Values(slices.Concat(boundary.Secret, p.ws.Boundary.Secret))))
	s.ws.Boundary = boundary
	if s.checkpoints, err = undo.New(cfg, s.ws); err != nil {
		return nil, err
	}
	s.hooks = p.hooks.In(s.ws, hook.Options{Mode: p.hooks.Mode, Matches: s.matches})
	s.gate = p.gate.In(s.ws, permission.Options{
		Confined: s.confined, BeforeAsking: s.hooks.BeforeAsking,
		HoldsBranch: func(ctx context.Context) bool { return s.sandbox.HoldsShared(ctx) },
	})
	if err := s.openSandbox(p.sandbox.Off()); err != nil {
		return nil, err
	}
	return s, p.checkouts.keepToBranch(s)
}

func (s *site) openSandbox(off bool) (err error) {
	s.sandbox, err = sandbox.New(s.cfg, s.ws, sandbox.Options{
		Off: off, DeniedReads: s.gate.DeniedReads, DeniedWrites: s.gate.DeniedWrites, MayConnect: s.gate.MayConnect,
	})
	return err
}

func (s *site) matches(rule string, call *agent.Call) (bool, error) {
	return s.gate.Matches(rule, call)
}
func (s *site) confined(ctx context.Context) bool { return s.sandbox.InForce(ctx) }
