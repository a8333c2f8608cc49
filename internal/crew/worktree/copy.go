package worktree

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// agentFiles are copied whatever the settings say, so that an agent in a
// worktree has the instructions, skills and hook scripts of one in the checkout.
const agentFiles = ".rein .claude .mcp.json AGENTS.md AGENTS.local.md CLAUDE.md CLAUDE.local.md"

// copyIgnored copies ignored files from the checkout to a new worktree, and
// reports whether there may have been any.
func (r *Repo) copyIgnored(ctx context.Context, g git, dir string) (bool, error) {
	patterns := append(strings.Fields(agentFiles), r.Settings.Copy...)
	var starts []string // so that git need not list all of node_modules
	for _, start := range patterns {
		if strings.ContainsAny(start, `*?[{\`) {
			start, _ = doublestar.SplitPattern(start)
		}
		if exists(filepath.Join(r.at.Checkout, start)) {
			starts = append(starts, start)
		}
	}
	if starts == nil {
		return false, nil
	}
	listing, err := g.run(ctx, append([]string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"}, starts...)...)
	names := slices.DeleteFunc(fields(listing), func(name string) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return covers(pattern, name) }) || !r.mayCopy(name)
	})
	if err != nil || len(names) == 0 {
		return false, err
	}
	return true, copyFiles(ctx, r.at.Checkout, dir, names...)
}

// copyFiles passes over a file that is missing in from, or is in to already. No
// link leads it out of either.
func copyFiles(ctx context.Context, from, to string, names ...string) error {
	source, err := os.OpenRoot(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer target.Close()
	for _, name := range names {
		if err := cmp.Or(ctx.Err(), copyFile(source, target, name)); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

func covers(pattern, name string) bool {
	return pattern == "." || doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
}

// copyFile copies a link as a link, and a plain file with its mode and time.
// It passes over anything else.
func copyFile(from, to *os.Root, name string) error {
	info, err := from.Lstat(name)
	if err == nil {
		err = to.MkdirAll(filepath.Dir(name), 0o777)
	}
	if err != nil {
		return err
	}
	if target, err := from.Readlink(name); err == nil {
		return to.Symlink(target, name)
	}
	if !info.Mode().IsRegular() {
		return nil
	}
	source, err := from.Open(name)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return cmp.Or(err, copied.Close(), to.Chtimes(name, time.Time{}, info.ModTime()))
}
