package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// spares are second names for files that git is about to replace. Git deletes
// a file before it writes it, and on a full disk only a rename is sure to bring it back.
type spares struct {
	folder string
	links  map[string]string // by the file's path
}

// spare links the files at paths, where the file system can. The caller discards
// the result, also after an error.
func (r *Repo) spare(paths []string) (s spares, err error) {
	if s.folder, err = os.MkdirTemp(r.at.Own, "rein-spare-"); err != nil {
		return s, err
	}
	s.links = map[string]string{}
	for i, path := range paths {
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || behindLink(path) {
			continue
		}
		link := filepath.Join(s.folder, strconv.Itoa(i))
		if err := os.Link(path, link); err == nil {
			s.links[path] = link
		} else if errors.Is(err, syscall.ENOSPC) {
			return s, err
		}
	}
	return s, nil
}

func (s spares) discard() { _ = os.RemoveAll(s.folder) } // what stays is only litter

// restore reports whether it has put the file at path back.
func (s spares) restore(path string) bool {
	return s.links[path] != "" && !behindLink(path) && os.Rename(s.links[path], path) == nil
}

// putBack returns the files to now, which the index still has, after git has
// failed on the way to merged.
func (g git) putBack(ctx context.Context, now, merged string, old spares) error {
	listing, err := g.run(ctx, "diff-tree", "-r", "-z", "--name-status", now, merged, "--")
	var unspared []string
	for change := range slices.Chunk(fields(listing), 2) {
		switch path := filepath.Join(g.dir, change[1]); {
		case change[0] == "A" && !behindLink(path):
			_ = os.Remove(path) // git may not have got that far
		case change[0] != "A" && !old.restore(path):
			unspared = append(unspared, change[1])
		}
	}
	if err == nil && unspared != nil {
		_, err = g.feed(ctx, strings.Join(unspared, "\x00"), "checkout-index", "--force", "-z", "--stdin")
	}
	return err
}
