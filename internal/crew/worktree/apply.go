package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/clip"
)

// Change is work that is ready to go into the checkout. It holds nothing open.
type Change struct {
	// Paths are the files that Apply will write or delete, absolute. A model chose
	// them, so they are for the permission gate to judge, and for undo to keep.
	// There are none if the checkout has the work already.
	Paths []string

	repo      *Repo
	base, tip string
	wanted    func(name string) bool // which of the checkout's changes to look at
}

// Prepare merges the difference from base to tip with the checkout as it now
// stands, and changes nothing yet. If the user has changed the same lines
// meanwhile, the error is a [*Conflict]. Then tip can be mended in a worktree:
// [Repo.Rebased] gives the commit to [Tree.Rebase] it on, which is the next base.
func (r *Repo) Prepare(ctx context.Context, base, tip string) (*Change, error) {
	c := &Change{repo: r, base: base, tip: tip, wanted: r.mayCopy}
	if err := c.prepare(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Change) prepare(ctx context.Context) error {
	return c.merge(ctx, func(_ git, _, _ string, paths []string) error {
		c.Paths = paths
		return nil
	})
}

// Apply writes the files, and leaves the user's index and HEAD alone. It merges
// afresh, so an edit since [Repo.Prepare] is kept too. After an error the files
// are as they were, unless it says otherwise.
func (c *Change) Apply(ctx context.Context) error {
	return c.merge(ctx, func(g git, now, merged string, paths []string) error {
		for _, path := range paths {
			if _, announced := slices.BinarySearch(c.Paths, path); !announced {
				return &Conflict{Details: "The checkout has changed in the last moment. Try again."}
			}
		}
		old, err := c.repo.spare(paths)
		defer old.discard()
		if err != nil {
			return err
		}
		g.settings = append(slices.Clip(g.settings), "core.trustctime", "false") // a link changes that time
		// Git checks that each file is as the index has it before it writes the first.
		_, err = g.run(ctx, "read-tree", "-m", "-u", now, merged)
		switch f, failed := errors.AsType[*failure](err); {
		case !failed:
			return err
		case strings.Contains(f.said, "not uptodate") || strings.Contains(f.said, "would be"):
			return &Conflict{Details: f.Error()}
		}
		if stuck := g.putBack(context.WithoutCancel(ctx), now, merged, old); stuck != nil {
			return fmt.Errorf("%w. The checkout is half written (%w): the commit %.12s has its files as they were", err, stuck, now)
		}
		return err
	})
}

// Rebased returns a commit of the checkout as it stands, whose parent is base.
func (r *Repo) Rebased(ctx context.Context, base string) (string, error) {
	now, err := r.Snapshot(ctx)
	if err != nil {
		return "", err
	}
	g, err := r.git(ctx)
	if err != nil {
		return "", err
	}
	return g.commitTree(ctx, now+"^{tree}", "Take in what has changed in the checkout", base)
}

// merge calls then with a git whose index is the checkout as it is now.
func (c *Change) merge(ctx context.Context, then func(g git, now, merged string, paths []string) error) error {
	r := c.repo
	g, err := r.git(ctx)
	if err != nil {
		return err
	}
	g, discard, err := r.scratchIndex(ctx, g, r.at)
	if err != nil {
		return err
	}
	defer discard()
	now, err := r.snapshot(ctx, g, c.wanted)
	if err != nil {
		return err
	}
	// As children of base, they are merged from there, whatever their history.
	ours, err := g.commitTree(ctx, now+"^{tree}", "The checkout", c.base)
	theirs, theirErr := g.commitTree(ctx, c.tip+"^{tree}", "The work", c.base)
	if err = cmp.Or(err, theirErr); err != nil {
		return err
	}
	merged, conflict, err := g.merge(ctx, ours, theirs)
	if err != nil {
		return err
	}
	if conflict != nil {
		conflict.Details = strings.NewReplacer(ours, "the checkout", theirs, "the work").Replace(conflict.Details)
		return conflict
	}
	paths, err := r.changes(ctx, g, now, merged)
	if err != nil {
		return err
	}
	return then(g, now, merged, paths)
}

// changes returns the files that differ, in order. Git would overwrite an
// ignored file that is in the way of a new one; here that is a conflict.
func (r *Repo) changes(ctx context.Context, g git, now, merged string) (paths []string, err error) {
	listing, err := g.run(ctx, "diff-tree", "-r", "-z", "--name-status", now, merged, "--")
	var added, blocked []string
	deleted := map[string]bool{}
	for change := range slices.Chunk(fields(listing), 2) {
		paths = append(paths, filepath.Join(r.at.Checkout, change[1]))
		if deleted[change[1]] = change[0] == "D"; change[0] == "A" {
			added = append(added, change[1])
		}
	}
	for _, name := range added {
		if obstacle := r.obstacle(name, deleted); obstacle != "" {
			blocked = append(blocked, obstacle)
		}
	}
	if blocked = slices.Compact(blocked); blocked != nil {
		return nil, &Conflict{blocked, "The checkout has files that git does not track where the work has new ones: " + clip.Line(strings.Join(blocked, ", "), 2000)}
	}
	slices.Sort(paths)
	return paths, err
}

// obstacle returns a file that would be lost to make room for name, or "".
func (r *Repo) obstacle(name string, deleted map[string]bool) (found string) {
	checkout := r.at.Checkout
	for above := path.Dir(name); above != "."; above = path.Dir(above) {
		if deleted[above] {
			return ""
		}
		if info, err := os.Lstat(filepath.Join(checkout, above)); err == nil && !info.IsDir() {
			found = above
		}
	}
	_ = filepath.WalkDir(filepath.Join(checkout, name), func(file string, entry fs.DirEntry, _ error) error { // mostly there is nothing
		if name := filepath.ToSlash(file[len(checkout)+1:]); entry != nil && !entry.IsDir() && !deleted[name] {
			found = cmp.Or(found, name)
			return fs.SkipAll
		}
		return nil
	})
	return found
}
