package rein

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/crew/worktree"
	"rein/internal/guard/hook"
	"rein/internal/guard/permission"
	"rein/internal/workspace/sandbox"
	"rein/internal/workspace/undo"
	"rein/session"
)

// worktreeParts is the part of [parts] that concerns worktrees.
type worktreeParts struct{ checkouts *checkouts }

// checkouts is shared by the copies of parts that children have.
type checkouts struct {
	main *agent.Agent
	// own is the main agent's worktree, with --worktree, and project holds it.
	own     *worktree.Tree
	project *worktree.Repo

	mu   sync.Mutex
	repo *worktree.Repo // opened on first use
}

// configure reads the configuration of the checkout that the main agent works in.
func (p *parts) configure() (*config.Config, error) {
	p.checkouts = new(checkouts)
	o := p.options
	cfg, err := o.config()
	if err == nil {
		_, err = worktree.ReadSettings(cfg)
	}
	if err != nil || o.Worktree == "" {
		return cfg, err
	}
	if err := p.enter(context.Background(), cfg); err != nil {
		return nil, fmt.Errorf("--worktree: %w", err)
	}
	o.Dir = cfg.DirIn(p.checkouts.own.Dir)
	return o.config()
}

// WorkDir returns the folder in which an agent with these options would work.
// It makes their worktree, if they name one that is not there yet.
func WorkDir(o Options) (string, error) {
	p := &parts{options: o}
	cfg, err := p.configure()
	if err != nil {
		return "", err
	}
	return cfg.Dir, p.checkouts.project.Close()
}

// enter finds or makes the worktree that the options name.
func (p *parts) enter(ctx context.Context, cfg *config.Config) (err error) {
	o, c := p.options, p.checkouts
	mayRead, err := permission.Readable(cfg, permission.Options{Mode: o.PermissionMode, Allow: o.AllowedTools, Deny: o.DisallowedTools})
	if err != nil {
		return err
	}
	if c.project, err = worktree.Open(cfg, mayRead); err != nil {
		return err
	}
	c.own, err = c.project.Find(ctx, o.Worktree)
	if errors.Is(err, worktree.ErrNotFound) && !o.Continue && (o.Resume == "" || o.Fork) {
		var commit string
		if commit, err = c.project.Snapshot(ctx); err == nil {
			c.own, err = c.project.Create(ctx, o.Worktree, commit)
		}
	}
	if err != nil {
		return errors.Join(err, c.project.Close())
	}
	return nil
}

// repo returns the repository of the main agent's checkout. An error that wraps
// [worktree.ErrNoGit] says why there can be no worktrees.
func (p *parts) repo() (*worktree.Repo, error) {
	c := p.checkouts
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.repo == nil {
		repo, err := worktree.Open(p.cfg, p.gate.MayRead)
		if err != nil {
			return nil, err
		}
		c.repo = repo
	}
	return c.repo, nil
}

// worktrees sets up the main agent's own worktree, and holds all that the run
// uses until it ends.
func (s *seat) worktrees() agent.Mechanism {
	c, tried := s.checkouts, false
	return agent.Mechanism{
		Name: "worktrees",
		Start: func(ctx context.Context, a *agent.Agent) (err error) {
			if c.main = a; c.own == nil && s.cfg.Project() != s.cfg { // rein was started in one
				if c.project, err = worktree.Open(s.cfg.Project(), s.gate.MayRead); err == nil {
					c.own, err = c.project.Find(ctx, filepath.Base(s.cfg.Root))
				}
			}
			if err != nil { // its files can be worked on all the same
				a.Notify("%v", err)
			} else if c.own != nil {
				a.Notify("The work goes to the worktree %s, on the branch %s, and stays there. To see it: rein worktrees show %s", c.own.Dir, c.own.Branch, c.own.Name)
			}
			return nil
		},
		BeforeStep: func(ctx context.Context, a *agent.Agent) ([]*session.Record, error) {
			if c.own == nil || c.own.Ready || tried || s.gate.Mode() == permission.Plan {
				return nil, nil
			}
			a.Notify("Setting up the worktree: %s", c.project.Settings.Setup)
			err := s.setUp(ctx, c.project, c.own)
			if tried = ctx.Err() == nil; err == nil || !tried {
				return nil, ctx.Err()
			}
			a.Notify("The worktree is not set up, and the next start will try again: %v", err)
			return []*session.Record{agent.Note("worktrees", "This worktree is not set up: "+err.Error())}, nil
		},
		Close: func(*agent.Agent) error { return errors.Join(c.repo.Close(), c.project.Close()) },
	}
}

// siteAt returns the worktree at dir, with the main checkout's rules and a
// sandbox that is confined to it. The caller closes its workspace.
func (p *parts) siteAt(dir string) (*site, error) {
	shared, own, err := worktree.Confine(p.cfg, dir)
	if err != nil {
		return nil, err
	}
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
	s.hooks = p.hooks.In(s.ws, hook.Options{
		Mode: p.hooks.Mode, Matches: func(rule string, call *agent.Call) (bool, error) { return s.gate.Matches(rule, call) },
	})
	s.gate = p.gate.In(s.ws, permission.Options{
		Confined:     func(ctx context.Context) bool { return s.sandbox.InForce(ctx) },
		HoldsBranch:  func(ctx context.Context) bool { return s.sandbox.HoldsShared(ctx) },
		BeforeAsking: s.hooks.BeforeAsking,
	})
	s.sandbox, err = sandbox.New(cfg, s.ws, sandbox.Options{
		Off: p.sandbox.Off(), DeniedReads: s.gate.DeniedReads, DeniedWrites: s.gate.DeniedWrites, MayConnect: s.gate.MayConnect, Shared: shared, Own: own,
	})
	return s, err
}

// setUp runs the set-up command in the site's worktree. The user has given it,
// but it runs files that a model may have written: it needs the sandbox, or a rule.
func (s *site) setUp(ctx context.Context, repo *worktree.Repo, t *worktree.Tree) error {
	if command := repo.Settings.Setup; command != "" {
		if refusal := s.gate.JudgeGiven(ctx, command); refusal != "" {
			return errors.New("the command of worktree.setup in the settings was not run: " + refusal)
		}
	}
	return t.SetUp(ctx, s.ws)
}

// readyWorktree finds the worktree of that name, or makes it at commit, and sets
// it up unless that has been done. One that cannot be set up is returned too.
func (p *parts) readyWorktree(ctx context.Context, name, commit string) (*worktree.Tree, error) {
	repo, err := p.repo()
	if err != nil {
		return nil, err
	}
	t, err := repo.Find(ctx, name)
	if errors.Is(err, worktree.ErrNotFound) {
		t, err = repo.Create(ctx, name, commit)
	}
	if err != nil || t.Ready {
		return t, err
	}
	s, err := p.siteAt(t.Dir)
	if err != nil {
		return t, err
	}
	return t, errors.Join(s.setUp(ctx, repo, t), s.ws.Close())
}

// isolate is the main agent's [crew.Isolate].
func (s *seat) isolate(ctx context.Context, name string) (string, func() (string, error), error) {
	repo, err := s.repo()
	if err != nil {
		return "", nil, err
	}
	commit, err := repo.Snapshot(ctx)
	if err != nil {
		return "", nil, err
	}
	t, err := s.readyWorktree(ctx, worktree.Slug(name)+"-"+strings.ToLower(rand.Text()[:6]), commit)
	if ctx = context.WithoutCancel(ctx); err != nil {
		if t != nil { // no agent has been in it
			err = errors.Join(err, t.Discard(ctx))
		}
		return "", nil, err
	}
	return t.Dir, func() (string, error) {
		report, err := t.HandOver(ctx)
		if report != "" || err != nil {
			s.checkouts.main.Notify("The work of %s is kept in %s. To see it: rein worktrees show %s", name, t.Dir, t.Name)
		}
		return report, err
	}, nil
}
