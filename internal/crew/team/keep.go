package team

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/crew/worktree"
)

// This file keeps the work that has not come home, and clears away the rest.

func (t *Team) branch() string { return "rein/" + t.prefix() + "/landed" }

func (t *Team) whereKept(ctx context.Context, repo *worktree.Repo) string {
	var base, tip string
	t.with(func() { base, tip = t.Base, t.Tip })
	if err := t.publish(ctx, repo); err != nil {
		return fmt.Sprintf("It is the difference from commit %s to %s, for which no branch could be made: %v", base, tip, err)
	}
	return fmt.Sprintf("It is on the branch %s: git diff %.12s %[1]s shows it. The session's next prompt tries again, unless that branch is deleted.", t.branch(), base)
}

// publish gives work that has not come home a branch, and deletes that once it has.
func (t *Team) publish(ctx context.Context, repo *worktree.Repo) error {
	var from, to string
	t.with(func() {
		if from = t.Published; t.Tip != t.Base {
			to = t.Tip
		}
	})
	if from == to {
		return nil
	}
	now, err := repo.Tip(ctx, t.branch())
	if err == nil && now != to && (now == from || now == "") { // if the user has moved it, it is theirs
		err = repo.Advance(ctx, t.branch(), now, to)
	}
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Published = to
	return t.save()
}

// givenUp drops the result if the user has deleted the branch that held all of it.
func (t *Team) givenUp(ctx context.Context, repo *worktree.Repo) (dropped bool) {
	if t.with(func() { dropped = t.Published == t.Tip }); !dropped {
		return false
	}
	if now, err := repo.Tip(ctx, t.branch()); now != "" || err != nil {
		return false
	}
	t.with(func() {
		t.cameHome(t.Published)
		t.Published = ""
		t.note()
	})
	return true
}

// close closes the teammates, and removes the worktrees in which nothing would be lost.
func (l *leader) close(a *agent.Agent) (err error) {
	if l.Pause(); l.db == nil {
		return nil
	}
	for _, m := range l.Members {
		if m.agent != nil {
			err = errors.Join(err, m.agent.Close())
		}
	}
	if repo, noRepo := l.repo(); noRepo == nil {
		ctx := context.Background()
		if l.Tip != l.Published && l.Tip != l.Base {
			a.Notify("The team has work that is not in the checkout yet. %s", l.whereKept(ctx, repo))
		}
		for _, m := range l.Members {
			l.clear(ctx, a, repo, m)
		}
	}
	return errors.Join(err, l.db.Close())
}

func (l *leader) clear(ctx context.Context, a *agent.Agent, repo *worktree.Repo, m *member) {
	tree, err := repo.Find(ctx, l.treeName(m))
	kept := ""
	if err == nil {
		left := slices.DeleteFunc(slices.Clone(m.Ignored), func(name string) bool { return !exists(filepath.Join(tree.Dir, name)) })
		if kept = "files that git ignores: " + clip.Line(strings.Join(left, ", "), 200); len(left) == 0 {
			kept, err = tree.Remove(ctx, l.Home...)
		}
	}
	switch {
	case errors.Is(err, worktree.ErrNotFound):
	case err != nil:
		a.Notify("%s's worktree is kept: %v", m.Name, err)
	case kept != "":
		a.Notify("%s's worktree is kept at %s, with %s. rein worktrees lists and cleans them.", m.Name, tree.Dir, kept)
	}
}
