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
	"rein/llm"
	"rein/session"
)

// This file brings the team's result home: into the user's checkout.

const landToolName = "TeamLand"

// landTool writes the result. It is a tool so that permissions, hooks and undo
// treat it as they do any other change. No model is told of it.
func (l *leader) landTool() *agent.Tool {
	tool := agent.NewTool(landToolName, "Writes the team's result into the checkout.",
		func(struct{}) agent.Effects {
			if l.landing == nil {
				return agent.Effects{ReadOnly: true}
			}
			return agent.Effects{Writes: l.landing.Paths, Subject: fmt.Sprintf("the team's result, in %d file(s)", len(l.landing.Paths))}
		},
		func(ctx context.Context, _ *agent.Call, _ struct{}) (agent.Result, error) {
			if l.landing == nil {
				return agent.Result{}, errors.New("rein does this by itself, once the team is idle")
			}
			return agent.Text("Done."), l.landing.Apply(ctx)
		})
	tool.Listed = unlisted
	return tool
}

// endRound lets the next work start from the checkout as it will then be,
// provided that nothing is left of this round.
func (t *Team) endRound() {
	midway := func(m *member) bool { return m.busy || m.Task != 0 || m.Wrote }
	if t.Tip != "" && t.Tip == t.Base && !slices.ContainsFunc(t.present(), midway) {
		t.Base, t.Tip = "", ""
		t.note()
	}
}

// bringHome merges the difference from base to tip into the checkout, and says how that went.
func (l *leader) bringHome(ctx context.Context, a *agent.Agent, base, tip string) (string, error) {
	if base == tip {
		return "", nil
	}
	repo, err := l.repo()
	if err != nil {
		return "", err
	}
	if l.givenUp(ctx, repo) {
		return "", nil
	}
	change, err := repo.Prepare(ctx, base, tip)
	if err == nil && len(change.Paths) > 0 {
		err = l.apply(ctx, a, change)
	}
	if _, stopped := errors.AsType[*agent.Stop](err); stopped || err != nil && ctx.Err() != nil {
		return "", err
	}
	if err != nil {
		return l.keptBack(ctx, a, repo, err), nil
	}
	l.with(func() {
		l.cameHome(tip)
		l.note()
	})
	if err := l.publish(ctx, repo); err != nil || len(change.Paths) == 0 {
		return "", err
	}
	a.Notify("The team's result is in your checkout, in %d file(s). rein undo takes it back.", len(change.Paths))
	files := strings.ReplaceAll(strings.Join(change.Paths, ", "), l.Root+"/", "")
	return "The team's merged work is now in the checkout, uncommitted: " + clip.Line(files, 2000), nil
}

func (l *leader) apply(ctx context.Context, a *agent.Agent, change *worktree.Change) error {
	l.landing = change
	result := a.Invoke(ctx, landToolName, struct{}{}, agent.Advice{})
	l.landing = nil
	// The lead has not edited these files, so it owes no run of the tests for them.
	records := slices.DeleteFunc(result.Records, func(r *session.Record) bool { return r.Type == "unchecked" })
	switch err := a.Record(records...); {
	case err != nil:
		return err
	case result.Stop != nil:
		return result.Stop
	case result.IsError:
		return errors.New(llm.JoinText(result.Content))
	}
	return nil
}

// keptBack tells the user why the result is not in the checkout and where it is,
// and returns the same for the lead.
func (l *leader) keptBack(ctx context.Context, a *agent.Agent, repo *worktree.Repo, why error) string {
	text := fmt.Sprintf("The team's result is not in the checkout, which is untouched: %v\n%s", why, l.whereKept(ctx, repo))
	a.Notify("%s", text)
	if _, ok := errors.AsType[*worktree.Conflict](why); ok {
		text += "\nThe user has changed the same places meanwhile. Only if they ask the team to merge the two, create a task for that " +
			`with the metadata {"start": "checkout"}: its work begins as the user's changes, and meets the conflict when it is completed.`
	}
	return text
}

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
