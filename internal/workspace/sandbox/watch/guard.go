//go:build unix

package watch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"rein/internal/config/gitdir"
	"rein/internal/workspace"
)

// mostKept is how many bytes a guard keeps in order to put files back.
const mostKept = 8 << 20

// guard holds the files under some paths as they were last accepted.
type guard struct {
	*Options
	paths []string
	files map[string]*file
}

// file is anything but a folder.
type file struct {
	under   string // which of the guard's paths
	stamp   stamp
	mode    fs.FileMode
	content []byte // for a link, its target; nil if it could not be kept
	settled bool   // another change would give another stamp
}

type stamp struct {
	inode         uint64
	size, changed int64
}

// accept takes what is under paths now as the user's own.
func (g *guard) accept(paths []string) { g.paths, g.files = paths, g.look(paths) }

func (g *guard) look(paths []string) map[string]*file {
	files, room := map[string]*file{}, int64(mostKept)
	var visit func(under, path string)
	visit = func(under, path string) {
		var stat unix.Stat_t
		if files[path] != nil || unix.Lstat(path, &stat) != nil {
			return
		}
		if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			for _, name := range g.list(path) {
				if path != under || name != "worktrees" { // those are checkouts, which other agents work in
					visit(under, filepath.Join(path, name))
				}
			}
			return
		}
		now := stamp{stat.Ino, stat.Size, stat.Ctim.Nano()}
		if files[path] = g.files[path]; files[path] == nil || files[path].stamp != now || !files[path].settled {
			files[path] = read(path, room)
			files[path].under, files[path].stamp = under, now
			files[path].settled = time.Since(time.Unix(0, now.changed)) > tick
		}
		room -= int64(len(files[path].content))
	}
	for _, path := range paths {
		visit(path, path)
	}
	return files
}

// list also lists a folder whose mode lets its files be used and not be seen.
func (g *guard) list(dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrPermission) {
		_ = g.inRoot(dir, func(root *os.Root, name string) error { return root.Chmod(name, 0o755) })
		entries, _ = os.ReadDir(dir) // if it is another user's, no command can write to it
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func read(path string, room int64) *file {
	if target, err := os.Readlink(path); err == nil {
		return &file{mode: fs.ModeSymlink, content: []byte(target)}
	}
	f := &file{mode: fs.ModeIrregular}
	opened, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0) // it may be a pipe
	if err != nil {
		return f
	}
	defer opened.Close()
	if info, err := opened.Stat(); err == nil {
		if f.mode = info.Mode(); f.mode.IsRegular() && info.Size() <= room {
			f.content, _ = io.ReadAll(io.LimitReader(opened, room))
		}
	}
	return f
}

func (f *file) same(other *file) bool {
	if f.content == nil || other.content == nil {
		return f.stamp == other.stamp
	}
	return f.mode == other.mode && string(f.content) == string(other.content)
}

// check undoes what has changed under the guard's paths and under more. A
// change for which excused is true is accepted; a removal is given a nil file.
func (g *guard) check(more []string, excused func(path string, now *file) bool) {
	paths := union(g.paths, more)
	now := g.look(paths)
	var setAside, restored []string
	var failed error
	shelf := filepath.Join(g.Aside, time.Now().Format("20060102-150405.000"))
	for _, path := range slices.Sorted(maps.Keys(now)) {
		if old, f := g.files[path], now[path]; (old == nil || !old.same(f)) && !excused(path, f) && !g.inert(path, old, f) {
			failed = errors.Join(failed, g.setAside(path, f, shelf))
			setAside = append(setAside, path)
			delete(now, path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(g.files)) {
		// What went with the folder around it, such as a whole repository, stays gone.
		if old := g.files[path]; now[path] == nil && isDir(filepath.Dir(old.under)) && (slices.Contains(setAside, path) || !excused(path, nil)) {
			failed = errors.Join(failed, g.restore(path, old))
			restored = append(restored, path)
		}
	}
	if g.paths, g.files = paths, now; len(setAside)+len(restored) == 0 {
		return
	}
	g.accept(paths)
	note := "Commands may not change what would later run outside the sandbox or widen rein's rights."
	if len(setAside) > 0 {
		note += fmt.Sprintf(" Set aside, to %s: %s.", shelf, g.names(setAside))
	}
	if len(restored) > 0 {
		note += fmt.Sprintf(" Put back as before: %s.", g.names(restored))
	}
	if failed != nil {
		note += fmt.Sprintf(" Not all of that worked, so look them over: %v.", failed)
	}
	g.Report(note)
}

// inert reports whether a change is one of git's own that makes nothing run.
func (g *guard) inert(path string, old, now *file) bool {
	if !now.mode.IsRegular() || now.content == nil {
		return false
	}
	dir, name := filepath.Dir(path), filepath.Base(path)
	switch {
	case path != now.under:
		return filepath.Base(dir) == "hooks" && dir == now.under && strings.HasSuffix(name, ".sample")
	case name == "config" || name == "config.worktree":
		return gitdir.Inert(dir, string(cmp.Or(old, new(file)).content), string(now.content))
	case name == "commondir":
		// It is empty for a moment while git makes the worktree, perhaps for another agent.
		return (len(now.content) == 0 || string(now.content) == "../..\n") && filepath.Base(filepath.Dir(dir)) == "worktrees"
	case name == ".git" && old == nil: // what it points at is guarded in turn
		repo, ok := gitdir.Open(dir)
		return ok && workspace.WithinAny(g.roots(), repo.Common)
	default:
		return false
	}
}

// inRoot gives change the path as a name in its writable folder, out of which
// no link of a command's making can lead it.
func (g *guard) inRoot(path string, change func(root *os.Root, name string) error) error {
	for _, dir := range g.roots() {
		if name, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(name) {
			root, err := os.OpenRoot(dir)
			if err != nil {
				return err
			}
			defer root.Close()
			if info, err := root.Stat(filepath.Dir(name)); err == nil && info.Mode()&0o700 != 0o700 {
				_ = root.Chmod(filepath.Dir(name), info.Mode()|0o700) // change reports it if this was needed
			}
			return change(root, name)
		}
	}
	return fs.ErrPermission
}

func (g *guard) setAside(path string, f *file, shelf string) error {
	return g.inRoot(path, func(root *os.Root, name string) error {
		to := filepath.Join(shelf, filepath.Base(root.Name()), name)
		err := os.MkdirAll(filepath.Dir(to), 0o700)
		if err == nil {
			err = shelve(root, name, f, to)
		}
		if err != nil { // under another name it is as harmless, and nothing is lost
			return errors.Join(err, root.Rename(name, name+".set-aside"))
		}
		err = root.Remove(name)
		for dir := filepath.Dir(path); workspace.Within(f.under, dir) && filepath.Base(dir) != "hooks"; dir = filepath.Dir(dir) {
			name = filepath.Dir(name)
			_ = root.Remove(name) // if that has left it empty
		}
		return err
	})
}

func shelve(root *os.Root, name string, f *file, to string) error {
	if f.mode == fs.ModeSymlink {
		return os.Symlink(string(f.content), to)
	}
	_ = root.Chmod(name, f.mode.Perm()|0o400)
	from, err := root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer from.Close()
	if info, err := from.Stat(); err != nil || !info.Mode().IsRegular() {
		return err // a pipe has nothing to keep
	}
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.mode.Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, from)
	return cmp.Or(err, copied.Close())
}

func (g *guard) restore(path string, f *file) error {
	if f.content == nil {
		return fmt.Errorf("%s was too large to keep, or no plain file", path)
	}
	return g.inRoot(path, func(root *os.Root, name string) error {
		if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			return err
		}
		removeEmpty(root, name) // folders may be in the way
		if f.mode == fs.ModeSymlink {
			return root.Symlink(string(f.content), name)
		}
		return cmp.Or(root.WriteFile(name, f.content, f.mode.Perm()), root.Chmod(name, f.mode.Perm()))
	})
}

func removeEmpty(root *os.Root, dir string) {
	entries, _ := fs.ReadDir(root.FS(), dir)
	for _, entry := range entries {
		if entry.IsDir() {
			removeEmpty(root, filepath.Join(dir, entry.Name()))
		}
	}
	_ = root.Remove(dir) // if it holds a file, the caller's write fails
}

func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

func union(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
