package rein

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/crew/worktree"
	"rein/internal/guard/permission"
	"rein/internal/workspace/undo"
	"rein/session"
)

// checkouts is the worktrees of a run. The copies of [parts] that children have share it.
type checkouts struct {
	main *agent.Agent
	// own is the main agent's worktree, if it works in one, and project holds it.
	own     *worktree.Tree
	project *worktree.Repo
	fault   error // why own is nil in a worktree

	mu   sync.Mutex
	repo *worktree.Repo // opened on first use
}

// close lets other processes remove the worktrees that the run has used.
func (c *checkouts) close() error { return errors.Join(c.repo.Close(), c.project.Close()) }

// workConfig reads the configuration of the checkout that the main agent works in.
// It leaves nothing open.
func (o Options) workConfig() (*config.Config, error) {
	cfg, err := o.config()
	if err == nil {
		_, err = worktree.ReadSettings(cfg)
	}
	if err != nil || o.Worktree == "" {
		return cfg, err
	}
	t, err := o.findWorktree(context.Background(), cfg)
	if err != nil {
		return nil, fmt.Errorf("--worktree: %w", err)
	}
	o.Dir = cfg.DirIn(t.Dir)
	return o.config()
}

// WorkDir returns the folder in which an agent with these options would work.
// It makes their worktree, if they name one that is not there yet.
func WorkDir(o Options) (string, error) {
	cfg, err := o.workConfig()
	if err != nil {
		return "", err
	}
	return cfg.Dir, nil
}

// findWorktree finds or makes the worktree that the options name.
func (o Options) findWorktree(ctx context.Context, cfg *config.Config) (*worktree.Tree, error) {
	mayRead, err := permission.Readable(cfg, permission.Options{Mode: o.PermissionMode, Allow: o.AllowedTools, Deny: o.DisallowedTools})
	if err != nil {
		return nil, err
	}
	project, err := worktree.Open(cfg, mayRead)
	if err != nil {
		return nil, err
	}
	t, err := project.Find(ctx, o.Worktree)
	if errors.Is(err, worktree.ErrNotFound) && !o.Continue && (o.Resume == "" || o.Fork) {
		var commit string
		if commit, err = project.Snapshot(ctx); err == nil {
			t, err = project.Create(ctx, o.Worktree, commit)
		}
	}
	return t, errors.Join(err, project.Close())
}

// moveIn holds the worktree that the main agent works in, if any, and keeps its
// commands to that worktree's branch.
func (p *parts) moveIn(ctx context.Context) error {
	c := p.checkouts
	if p.cfg.Project() == p.cfg {
		return nil
	}
	if c.project, c.fault = worktree.Open(p.cfg.Project(), p.gate.MayRead); c.fault == nil {
		c.own, c.fault = c.project.Find(ctx, filepath.Base(p.cfg.Root))
	}
	if errors.Is(c.fault, worktree.ErrNoGit) && len(p.ws.Boundary.Repositories) == 0 { // it has no history to share
		return nil
	}
	return c.keepToBranch(p.site)
}

// keepToBranch confines the commands in one of rein's worktrees to its part of
// the repository, and has undo keep what they can harm all the same.
func (c *checkouts) keepToBranch(s *site) error {
	shared, own, err := worktree.Confine(s.cfg)
	if err != nil {
		return err
	}
	s.sandbox.Share(shared, own)
	return undo.GuardRepository(s.cfg, s.ws, s.sandbox.HoldsShared, func(notice string) { c.main.Notify("%s", notice) })
}

// worktrees sets up the main agent's own worktree, and holds all that the run
// uses until it ends.
func (s *seat) worktrees() agent.Mechanism {
	c, tried := s.checkouts, false
	var greeting sync.Once // not in Start, or an agent that never runs would not be closed
	return agent.Mechanism{
		Name: "worktrees",
		BeforeStep: func(ctx context.Context, a *agent.Agent) ([]*session.Record, error) {
			greeting.Do(c.greet)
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
		Close: func(*agent.Agent) error { return c.close() },
	}
}

func (c *checkouts) greet() {
	if c.fault != nil { // its files can be worked on all the same
		c.main.Notify("%v", c.fault)
	} else if t := c.own; t != nil {
		c.main.Notify("The work goes to the worktree %s, on the branch %s, and stays there. To see it: rein worktrees show %s", t.Dir, t.Branch, t.Name)
	}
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
