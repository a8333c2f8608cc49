package tree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"rein/internal/workspace"
	"rein/internal/workspace/undo/blob"
)

// adoptable reports whether a file is held by a link and not by a copy, as
// git's larger packs are.
func adoptable(path string, s State) bool {
	return s.Kind == File && s.Size >= 4<<20 && isGitObject(path)
}

// subject is a file or link that is being looked at.
type subject struct {
	dir        *os.Root
	name, path string // within dir, and absolute
	info       fs.FileInfo
	err        error // in place of info
}

func (f *subject) stat() { f.info, f.err = f.dir.Lstat(f.name) }

// judge returns the subject's state, and whether that is settled without reading
// it: because old shows it to be in blobs already, or refuse gives a reason.
func (f subject) judge(blobs *blob.Store, old State, refuse func() Gap) (s State, settled bool) {
	switch s = stateOf(f.info); {
	case s.Kind == Folder || s.Kind == Special:
		return s, true
	case old.Kind == s.Kind && old.Stamp == s.Stamp && !old.Recent && blobs.Has(old.Hash):
		return old, true
	case adoptable(f.path, s):
		var err error
		if s.Hash, err = blobs.Adopt(f.path, f.info); err == nil {
			return s, true
		}
	}
	s.Gap = refuse()
	return s, s.Gap != None
}

// store returns the state s with the subject's content in blobs. The error is
// the store's; the state is right in spite of it.
func (f subject) store(ctx context.Context, blobs *blob.Store, s, old State) (State, error) {
	content, err := f.open()
	if err == nil {
		defer content.Close()
		// A file that grows meanwhile has a new stamp, and is read again.
		if s.Hash, err = blobs.Put(cancellable{ctx, io.LimitReader(content, max(s.Size, 4096))}); err == nil {
			return s, nil
		} else if !errors.Is(err, blob.ErrSource) {
			s.Gap = NotStored
			return s, err
		}
	}
	if s.Gap = Unreadable; s.SameContent(old) && blobs.Has(old.Hash) { // only its mode has changed
		s.Gap, s.Hash = None, old.Hash
	}
	return s, nil
}

func (f subject) open() (io.ReadCloser, error) {
	if !f.info.Mode().IsRegular() {
		target, err := f.dir.Readlink(f.name)
		return io.NopCloser(strings.NewReader(target)), err
	}
	file, err := f.dir.OpenFile(f.name, os.O_RDONLY|noWait, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || !opened.Mode().IsRegular() {
		return nil, errors.Join(fs.ErrInvalid, file.Close())
	}
	return file, nil
}

type cancellable struct {
	ctx context.Context
	r   io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}

// Look returns the state of one path under root, with its content in blobs if
// that is at most limit bytes. A path that leads through a link is absent. old
// is an earlier state, or nothing; the error is the store's.
func Look(ctx context.Context, blobs *blob.Store, root, path string, old State, limit int64) (State, error) {
	if parent := filepath.Dir(path); workspace.Real(parent) != parent {
		return State{}, nil
	}
	f := subject{name: Relative(root, path), path: path}
	var err error
	if path == root {
		f.info, err = os.Lstat(root)
	} else if f.dir, err = os.OpenRoot(root); err == nil {
		defer f.dir.Close()
		f.info, err = f.dir.Lstat(f.name)
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		return State{Kind: Special, Gap: Unreadable}, nil
	case err != nil:
		return State{}, nil
	case path == root && !f.info.IsDir():
		return State{Kind: Special, Gap: NoContent}, nil
	}
	s, settled := f.judge(blobs, old, func() Gap {
		if f.info.Size() > limit {
			return TooLarge
		}
		return None
	})
	if settled {
		return s, nil
	}
	return f.store(ctx, blobs, s, old)
}

// Relative returns a path's name within a root that holds it.
func Relative(root, path string) string {
	if path == root {
		return "."
	}
	return strings.TrimPrefix(path[len(root):], separator)
}

const separator = string(filepath.Separator)

// SplitGit returns the innermost .git folder that holds path, and the name
// within it, with forward slashes. The name is empty for any other path.
func SplitGit(path string) (gitDir, name string) {
	const marker = separator + ".git" + separator
	i := strings.LastIndex(path, marker)
	if i < 0 {
		return "", ""
	}
	return path[:i+len(marker)-1], filepath.ToSlash(path[i+len(marker):])
}

// isGitObject reports whether path is a loose object or a pack, whose name
// tells its content.
func isGitObject(path string) bool {
	_, name := SplitGit(path)
	folder, base := filepath.Split(name)
	if !strings.HasSuffix(filepath.ToSlash(filepath.Dir(filepath.Clean(folder))), "objects") {
		return false
	}
	digits := strings.TrimSuffix(strings.TrimPrefix(base, "pack-"), filepath.Ext(base))
	return len(digits) >= 38 && strings.Trim(digits, "0123456789abcdef") == ""
}
