package rein

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"rein/internal/crew/worktree"
)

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
