package worktree

import (
	"context"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"rein/internal/clip"
)

// HandOver ends a subagent's use of the worktree. If it holds no work, it is
// removed and the report is empty. Otherwise the work is committed to the
// branch, and the report says where it is and how to take it.
func (t *Tree) HandOver(ctx context.Context) (report string, err error) {
	defer t.release()
	kept, err := t.Remove(ctx)
	if err != nil {
		return "", fmt.Errorf("the worktree %s is kept, since it cannot be told what is in it: %w", t.Dir, err)
	}
	if kept == "" {
		return "", nil
	}
	report = fmt.Sprintf("Its work is not in the checkout. It is kept in the worktree %s, on the branch %s.", t.Dir, t.Branch)
	tip, err := t.Commit(ctx, "Keep the work of "+t.Name)
	if err != nil {
		return fmt.Sprintf("%s It has %s, and could not be committed: %v", report, kept, err), nil
	}
	if s, err := t.Status(ctx); err == nil && len(s.Loose) > 0 {
		report += " Only the worktree has these, which git does not track: " + clip.Line(strings.Join(s.Loose, ", "), 500) + "."
	}
	stat, err := t.repo.diff(ctx, t.Base, tip, "--stat-count=30")
	if stat != "" {
		report += "\n" + stat + "\nTo take it: " + t.TakeCommand(tip)
	}
	return report, err
}

// TakeCommand is the shell command that puts the worktree's work, up to commit,
// into the files of the checkout. A merge would also bring what was uncommitted
// there when the worktree was made.
func (t *Tree) TakeCommand(commit string) string {
	checkout, _ := syntax.Quote(t.repo.at.Checkout, syntax.LangBash) // only a null byte fails, and no path has one
	return fmt.Sprintf("git diff-tree -p --binary %.12s %.12s | git -C %s apply", t.Base, commit, checkout)
}
