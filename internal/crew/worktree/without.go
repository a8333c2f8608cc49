package worktree

import (
	"context"
	"strings"
)

// Without splits the work from base to tip in two. part is a child of base that
// has all of it but for the files at paths, which are as in [Change.Paths]. whole
// has the files of tip, and descends from both.
func (r *Repo) Without(ctx context.Context, base, tip string, paths []string) (part, whole string, err error) {
	g, err := r.git(ctx)
	if err != nil {
		return "", "", err
	}
	g, discard, err := r.scratchIndex(ctx, g, r.at)
	if err != nil {
		return "", "", err
	}
	defer discard()
	if _, err = g.run(ctx, "read-tree", tip); err == nil {
		_, err = g.feed(ctx, strings.Join(paths, "\x00"), "reset", "--quiet", "--no-refresh", "--pathspec-from-file=-", "--pathspec-file-nul", base)
	}
	if err == nil {
		part, err = g.commitIndex(ctx, "Take the work that needs no approval", base)
	}
	if err == nil {
		whole, err = g.commitTree(ctx, tip+"^{tree}", "Take the rest of the work", tip, part)
	}
	return part, whole, err
}
