package team

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"

	"rein/agent"
	"rein/internal/crew/board"
	"rein/internal/crew/worktree"
)

// enter waits for the queue's room. It reports false if ctx ends first.
func (t *Team) enter(ctx context.Context) bool {
	select {
	case t.queue <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// finish is the teammate's [board.Finish].
func (t *mate) finish(ctx context.Context, call *agent.Call, task board.Task) board.Try {
	try := t.land(ctx, call.Agent, task)
	if t.m.landed = try.Outcome == board.Passed; t.m.landed {
		t.lead.agent.Notify("%s has finished task #%d: %s", t.m.Name, task.ID, task.Subject)
	}
	return try
}

// land is the merge queue. One at a time, work is put on top of what has landed
// and checked there, so the tip is always something that has passed its checks.
func (t *mate) land(ctx context.Context, a *agent.Agent, task board.Task) (try board.Try) {
	m := t.m
	if m.tree == nil {
		if try = t.check(ctx, a, task, t.Start); try.Outcome == board.Passed {
			t.with(func() { m.Wrote = false })
		}
		return try
	}
	if names(task.Check, t.Root) {
		return board.Try{Says: "Its check names " + t.Root + ", so it would test the user's checkout and not your work. Ask the lead to make its paths relative."}
	}
	if _, err := m.tree.Commit(ctx, task.Subject); err != nil {
		return obstacle(err)
	}
	if !t.enter(ctx) {
		return obstacle(ctx.Err())
	}
	defer func() { <-t.queue }()
	var tip string
	t.with(func() { tip, m.changed = t.Tip, false })
	commit, err := m.tree.Rebase(ctx, tip)
	if err != nil {
		return obstacle(err)
	}
	if try.Outcome = board.Passed; (commit != tip || task.ID != 0) && task.Check+t.Check != "" {
		below, _ := filepath.Rel(t.Root, t.Start) // the one is in the other
		if try = t.check(ctx, a, task, filepath.Join(m.tree.Dir, below)); try.Outcome != board.Passed {
			return try
		}
		if m.changed { // a check may change files, as a formatter does
			commit, err = m.tree.Rebase(ctx, tip)
		}
	}
	if err == nil {
		err = t.advance(ctx, task, commit)
	}
	if err != nil {
		try.Outcome, try.Says = board.Held, err.Error()
	}
	return try
}

// names reports whether a command has a path that is dir or lies under it.
func names(command, dir string) bool {
	const breaks = " \t\n'\"=:;&|()<>"
	parts := strings.Split(" "+command+" ", dir)
	for i := 1; i < len(parts); i++ {
		if strings.TrimRight(parts[i-1], breaks) != parts[i-1] && strings.IndexAny(parts[i], breaks+"/") == 0 {
			return true
		}
	}
	return false
}

// advance makes commit the team's tip, unless its task has meanwhile been taken
// away, or been made to wait for another.
func (t *mate) advance(ctx context.Context, task board.Task, commit string) error {
	m := t.m
	t.mu.Lock()
	defer t.mu.Unlock()
	if task.ID != 0 {
		now, err := t.Board.Get(ctx, t.actor(m), task.ID)
		if err == nil && !t.actor(m).Holds(now) {
			err = errors.New("it is no longer yours")
		}
		if err = cmp.Or(err, t.actor(m).MayMove(now, board.Completed)); err != nil {
			return err
		}
	}
	if m.Checkout != "" {
		t.cameHome(m.Checkout)
	}
	t.Tip, m.Wrote, m.Checkout = commit, false, ""
	return t.save()
}

// check runs the task's check, and then the team's. A read-only teammate has no
// work for the team's to judge, and could not run it.
func (t *mate) check(ctx context.Context, a *agent.Agent, task board.Task, dir string) board.Try {
	first := board.RunCheck(ctx, a, task, dir)
	if first.Outcome != board.Passed || first.Stop != nil || t.Check == "" || t.Check == task.Check || t.m.Role.ReadOnly {
		return first
	}
	second := board.RunCheck(ctx, a, board.Task{Check: t.Check}, dir)
	second.Records = append(first.Records, second.Records...)
	return second
}

// obstacle is a try that git has stopped. A conflict is nobody's fault, so it is no setback.
func obstacle(err error) board.Try {
	if conflict, ok := errors.AsType[*worktree.Conflict](err); ok {
		return board.Try{Says: "It conflicts with what the team has landed, which is now in your files.\n" + conflict.Details}
	}
	return board.Try{Says: "It could not be landed: " + err.Error()}
}

func gone(err error) bool { return errors.Is(err, board.ErrNoTask) }
