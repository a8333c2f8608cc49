package shift

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"rein/internal/workspace"
)

// folder is a shift's own. It is locked while the shift lasts.
type folder struct {
	path                    string
	repo, keep, state, temp string
	lock                    *flock.Flock
}

const (
	folderPrefix = "job-"
	lockName     = "lock"
)

func (h *Host) newFolder() (*folder, error) {
	if err := os.MkdirAll(h.Dir, 0o700); err != nil {
		return nil, err
	}
	// Until it has its own lock, this one keeps a sweep away.
	making := flock.New(filepath.Join(h.Dir, lockName))
	if err := making.RLock(); err != nil {
		return nil, err
	}
	defer making.Close()
	path, err := os.MkdirTemp(h.Dir, folderPrefix)
	if err != nil {
		return nil, err
	}
	in := func(name string) string { return filepath.Join(path, name) }
	f := &folder{path, in("repo"), in("keep"), in("state"), in("tmp"), flock.New(in(lockName))}
	if err := cmp.Or(f.lock.Lock(), os.Mkdir(f.temp, 0o700)); err != nil {
		f.remove()
		return nil, err
	}
	return f, nil
}

// remove leaves what it cannot remove to a sweep.
func (f *folder) remove() {
	defer f.lock.Close()
	_ = workspace.RemoveTree(f.path)
}

// sweep removes the folders of workers that were killed.
func (h *Host) sweep() {
	making := flock.New(filepath.Join(h.Dir, lockName))
	if free, _ := making.TryLock(); !free {
		return
	}
	var left []*folder
	entries, _ := os.ReadDir(h.Dir)
	for _, entry := range entries {
		f := &folder{path: filepath.Join(h.Dir, entry.Name())}
		f.lock = flock.New(filepath.Join(f.path, lockName))
		if _, err := os.Stat(f.lock.Path()); err != nil || !strings.HasPrefix(entry.Name(), folderPrefix) {
			continue // not one of ours
		}
		if free, _ := f.lock.TryLock(); free {
			left = append(left, f)
		}
	}
	making.Close()
	for _, f := range left {
		f.remove()
	}
}
