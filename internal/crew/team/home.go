package team

import (
	"context"
	"errors"
	"fmt"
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

// bringHome merges what has landed up to tip into the checkout, and says how that went.
func (l *leader) bringHome(ctx context.Context, a *agent.Agent, tip string) (string, error) {
	if l.base() == tip {
		return "", nil
	}
	repo, err := l.repo()
	if err != nil || l.givenUp(ctx, repo) {
		return "", err
	}
	written, err := l.deliver(ctx, a, repo, tip)
	if _, stopped := errors.AsType[*agent.Stop](err); stopped || err != nil && ctx.Err() != nil {
		return "", err
	}
	files := clip.Line(strings.ReplaceAll(strings.Join(written, ", "), l.Root+"/", ""), 2000)
	switch {
	case err != nil && written == nil:
		return l.keptBack(ctx, a, repo, "The team's result is not in the checkout", err), nil
	case err != nil:
		return l.keptBack(ctx, a, repo, "Part of the team's result is in the checkout, and rein undo takes it back: "+files+". The rest is not", err), nil
	}
	if err := l.publish(ctx, repo); err != nil || written == nil {
		return "", err
	}
	a.Notify("The team's result is in your checkout, in %d file(s). rein undo takes it back.", len(written))
	return "The team's merged work is now in the checkout, uncommitted: " + files, nil
}

func (t *Team) base() (commit string) {
	t.with(func() { commit = t.Base })
	return commit
}

// deliver returns the files that it has written, also with an error. Guarded
// files go last and by themselves, so that a refusal keeps back no others.
func (l *leader) deliver(ctx context.Context, a *agent.Agent, repo *worktree.Repo, tip string) (written []string, err error) {
	l.catchUp(ctx, repo)
	change, err := repo.Prepare(ctx, l.base(), tip)
	if err != nil {
		return nil, err
	}
	guarded := slices.DeleteFunc(slices.Clone(change.Paths), func(path string) bool { return !l.Guards(ctx, path) })
	if len(guarded) == 0 || len(guarded) == len(change.Paths) {
		return l.take(ctx, a, change, tip)
	}
	part, whole, err := repo.Without(ctx, l.base(), tip, guarded)
	if err != nil {
		return nil, err
	}
	l.with(func() {
		if l.Tip == tip {
			l.Tip = whole
		}
	})
	for _, commit := range []string{part, whole} {
		var more []string
		if change, err = repo.Prepare(ctx, l.base(), commit); err == nil {
			more, err = l.take(ctx, a, change, commit)
		}
		if written = append(written, more...); err != nil {
			break
		}
	}
	return written, err
}

// catchUp notices a result that was written just before a crash. Later work on
// the same lines would otherwise conflict with it, as if it were the user's.
func (t *Team) catchUp(ctx context.Context, repo *worktree.Repo) {
	var base, writing string
	if t.with(func() { base, writing = t.Base, t.Writing }); writing == "" {
		return
	}
	if change, err := repo.Prepare(ctx, base, writing); err == nil && len(change.Paths) == 0 {
		t.with(func() { t.cameHome(writing) })
	}
}

// take makes the change that gives the checkout a commit's work, and returns its files.
func (l *leader) take(ctx context.Context, a *agent.Agent, change *worktree.Change, commit string) (_ []string, err error) {
	l.with(func() {
		l.Writing = commit
		err = l.save()
	})
	if err == nil && len(change.Paths) > 0 {
		err = l.apply(ctx, a, change)
	}
	if err != nil {
		return nil, err
	}
	l.with(func() {
		l.cameHome(commit)
		l.note()
	})
	return change.Paths, nil
}

func (l *leader) apply(ctx context.Context, a *agent.Agent, change *worktree.Change) error {
	l.landing = change
	result := a.Invoke(ctx, landToolName, struct{}{}, agent.Advice{})
	l.landing = nil
	records := slices.DeleteFunc(result.Records, func(r *session.Record) bool { return r.Type == l.OwesCheck })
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

// keptBack tells the user what is not in the checkout, why, and where it is. It
// returns the same for the lead.
func (l *leader) keptBack(ctx context.Context, a *agent.Agent, repo *worktree.Repo, what string, why error) string {
	text := fmt.Sprintf("%s: %v\n%s", what, why, l.whereKept(ctx, repo))
	a.Notify("%s", text)
	if _, ok := errors.AsType[*worktree.Conflict](why); ok {
		text += "\nThe user has changed the same places meanwhile. Only if they ask the team to merge the two, create a task for that " +
			`with the metadata {"start": "checkout"}: its work begins as the user's changes, and meets the conflict when it is completed.`
	}
	return text
}
