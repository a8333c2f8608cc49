package undo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"

	"rein/internal/workspace"
	"rein/internal/workspace/undo/blob"
	"rein/internal/workspace/undo/tree"
)

// Apply carries the plan out, and returns the actions that it then had to leave
// after all. After an error or a crash, planning again takes up what remains.
func (p *Plan) Apply(ctx context.Context) (left []*Action, err error) {
	var actions []*Action
	var changes []tree.Change
	for _, a := range slices.DeleteFunc(slices.Clone(p.Actions), func(a *Action) bool { return !a.Changes() }) {
		// The user may have saved a file while reading the plan.
		limit := int64(math.MaxInt64)
		if a.Before.Gap != tree.None {
			limit = 0
		}
		if now, err := p.look(ctx, a, a.Before, limit); err != nil {
			return nil, err
		} else if now.Same(a.Before) {
			actions, changes = append(actions, a), append(changes, a.Change)
		} else if !now.Same(a.After) {
			a.leave(LeftChanged)
			left = append(left, a)
		}
	}
	s := p.history.store
	if !p.redo && len(changes) > 0 {
		if err := cmp.Or(s.blobs.Sync(), s.append(p.Checkpoint.Header, entry{Undo: changes, Git: p.Git})); err != nil {
			return nil, fmt.Errorf("nothing was changed, since what is there now cannot be saved first: %w", err)
		}
	}
	w := writer{blobs: s.blobs, roots: p.Checkpoint.Roots, git: p.Git, modes: map[string]fs.FileMode{}}
	if left = append(left, w.run(actions)...); len(w.errs) > 0 {
		return left, errors.Join(w.errs[:min(len(w.errs), mostNamed)]...)
	}
	return left, s.append(p.Checkpoint.Header, entry{Undone: !p.redo, Redone: p.redo, Git: p.Git})
}

// writer changes files. It follows no link: the agent may have left them anywhere.
type writer struct {
	blobs *blob.Store
	roots []string
	git   bool
	modes map[string]fs.FileMode // for folders, once all in them is done
	errs  []error
}

// run removes from the leaves up, then builds from the roots down. Refs come
// last, so that none ever names an object that is missing.
func (w *writer) run(actions []*Action) (left []*Action) {
	for _, a := range slices.Backward(actions) {
		if a.Before.Kind != tree.Absent && a.Before.Kind != a.After.Kind {
			delete(w.modes, a.Path)
			w.in(a.Path, remove)
		}
	}
	for _, refs := range []bool{false, true} {
		for _, a := range actions {
			switch {
			case a.After.Kind == tree.Absent || a.ref != refs:
			case a.ref && !w.leadsSomewhere(a):
				a.leave("the commit that it named is gone")
				left = append(left, a)
			default:
				w.in(a.Path, func(root *os.Root, name string) error { return w.place(root, name, a) })
			}
		}
	}
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(w.modes))) {
		if root, name, err := w.open(path); w.check(path, err) {
			w.check(path, cmp.Or(root.Chmod(name, w.modes[path]), root.Close()))
		}
	}
	return left
}

func remove(root *os.Root, name string) error {
	if err := root.Remove(name); !errors.Is(err, fs.ErrNotExist) { // as a ref's file is once git has packed it
		return err
	}
	return nil
}

func (w *writer) leadsSomewhere(ref *Action) bool {
	gitDir, _ := tree.SplitGit(ref.Path)
	text, err := w.blobs.Text(ref.After.Hash)
	return err == nil && hasObject(gitDir, text)
}

func (w *writer) check(path string, err error) (ok bool) {
	if err != nil {
		w.errs = append(w.errs, fmt.Errorf("%s: %w", path, err))
	}
	return err == nil
}

// open returns the root that holds path, and the name within it. The root keeps
// a link from leading out of it even if one appears after the check here.
func (w *writer) open(path string) (*os.Root, string, error) {
	dir := tree.RootOf(w.roots, path)
	if parent := filepath.Dir(path); workspace.Real(parent) != parent || workspace.Real(dir) != dir {
		return nil, "", errors.New("its folder has become a link")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, "", err
	}
	root, err := os.OpenRoot(dir)
	return root, tree.Relative(dir, path), err
}

// in calls do for path, with the folder that holds it open to writing.
func (w *writer) in(path string, do func(root *os.Root, name string) error) {
	root, name, err := w.open(path)
	if !w.check(path, err) {
		return
	}
	defer root.Close()
	parent := filepath.Dir(name)
	info, err := root.Lstat(parent)
	switch {
	case errors.Is(err, fs.ErrNotExist) && w.git:
		err = root.MkdirAll(parent, 0o755)
	case err == nil && info.Mode()&0o300 != 0o300 && name != "." && root.Chmod(parent, info.Mode()|0o700) == nil:
		w.modes[filepath.Dir(path)] = info.Mode()
	}
	if w.check(path, err) {
		w.check(path, do(root, name))
	}
}

func (w *writer) place(root *os.Root, name string, a *Action) error {
	to := a.After
	switch {
	case to.Kind == tree.Folder:
		w.modes[a.Path] = to.Perm
		if a.Before.Kind != tree.Folder && name != "." {
			if err := root.Mkdir(name, to.Perm.Perm()|0o700); err != nil {
				return err
			}
			own(root, name, to)
		}
		return root.Chmod(name, to.Perm|0o700)
	case a.Before.SameContent(to):
		return root.Chmod(name, to.Perm)
	case to.Kind == tree.File && a.Before.Kind == tree.File && to.Inode == a.Before.Inode && to.Links > 1 && a.Before.Links > 1 && !w.git:
		// It is the file that it was, and its other names must go on sharing it.
		if err := w.blobs.Copy(io.Discard, to.Hash); err != nil {
			return err
		}
		_ = root.Chmod(name, to.Perm|0o200) // if that matters, the write says so
		return w.write(root, name, os.O_TRUNC, to)
	}
	if _, err := root.Lstat(name); err == nil && a.Before.Kind == tree.Absent {
		return fs.ErrExist // under another spelling, or since a moment ago
	}
	temp := filepath.Join(filepath.Dir(name), ".rein-"+rand.Text()[:12])
	err := w.create(root, temp, to)
	if err == nil {
		err = root.Rename(temp, name)
	}
	if err != nil {
		_ = root.Remove(temp) // if it got as far as being there
	}
	return err
}

func (w *writer) create(root *os.Root, name string, s tree.State) error {
	if s.Kind == tree.File {
		return w.write(root, name, os.O_CREATE|os.O_EXCL, s)
	}
	target, err := w.blobs.Text(s.Hash)
	if err == nil {
		err = root.Symlink(target, name)
		own(root, name, s)
	}
	return err
}

func (w *writer) write(root *os.Root, name string, flags int, s tree.State) error {
	file, err := root.OpenFile(name, os.O_WRONLY|flags, 0o600)
	if err != nil {
		return err
	}
	err = w.blobs.Copy(file, s.Hash)
	own(root, name, s) // before the mode, since it clears setuid and setgid
	return cmp.Or(err, file.Chmod(s.Perm), file.Close())
}

// own gives back the owner and the group, as far as this user may.
func own(root *os.Root, name string, s tree.State) {
	if root.Lchown(name, int(s.UID), int(s.GID)) != nil {
		_ = root.Lchown(name, -1, int(s.GID))
	}
}
