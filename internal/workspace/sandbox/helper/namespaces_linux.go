package helper

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"rein/internal/workspace"
)

// mountJail is the namespace back end. It covers single paths with mounts, and
// keeps them covered: when the host replaces a file, as git config does, the
// mount on it is gone.
type mountJail struct {
	thread   thread
	overlays map[string]int
	events   *os.File // of inotify
	eventsFD int

	mu      sync.Mutex
	rules   Rules
	covered map[string]uint64 // path → id of the mount on it
	anchors anchors
}

func newMountJail(c Config, n *network) (jail, []string, error) {
	overlays, berth, err := buildTree(c)
	if err != nil {
		return nil, nil, err
	}
	j := &mountJail{overlays: overlays, rules: c.Rules, covered: map[string]uint64{}, anchors: anchors{berth, map[[2]uint64]bool{}}}
	// A user may have run out of watchers. Each command is still preceded by a check.
	if j.eventsFD, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err == nil {
		j.events = os.NewFile(uintptr(j.eventsFD), "inotify")
		go j.watch()
	}
	j.setRules(c.Rules)
	if j.thread, err = newThread(n, nil); err == nil {
		err = j.coverAll()
	}
	return j, slices.Collect(maps.Keys(overlays)), err
}

func (j *mountJail) setRules(r Rules) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.rules = r
	parents := map[string]bool{}
	for _, path := range slices.Concat(r.Pinned, r.Hidden) {
		if dir := filepath.Dir(path); !parents[dir] && j.events != nil {
			parents[dir] = true
			_, _ = unix.InotifyAddWatch(j.eventsFD, dir, unix.IN_CREATE|unix.IN_MOVED_TO) // it need not exist
		}
	}
}

// watch restores the covers for commands that are running already.
func (j *mountJail) watch() {
	for buf := make([]byte, 16<<10); ; {
		if _, err := j.events.Read(buf); err != nil {
			return
		}
		_ = j.coverAll() // the next command reports a failure
	}
}

func (j *mountJail) enter(fork func()) error {
	// An overlay remembers what it found under it. Reconfiguring makes it look again.
	for _, overlay := range j.overlays {
		if fd, err := unix.Fspick(overlay, "", unix.FSPICK_CLOEXEC|unix.FSPICK_EMPTY_PATH); err == nil {
			_ = unix.FsconfigReconfigure(fd)
			unix.Close(fd)
		}
	}
	if err := j.coverAll(); err != nil {
		return err
	}
	j.thread.do(fork)
	return nil
}

func (j *mountJail) coverAll() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	var err error
	for _, path := range j.rules.Anchored {
		err = cmp.Or(err, j.keep(path, func(bool) error { return cover(path, path, harmless) }))
	}
	for _, path := range j.rules.Pinned {
		if !slices.Contains(j.rules.Hidden, path) {
			err = cmp.Or(err, j.keep(path, func(bool) error { return cover(path, path, readOnly) }))
		}
	}
	for _, path := range j.rules.Hidden {
		// Were a folder above it renamed, the next sandbox would not know where it is.
		err = cmp.Or(err, j.keep(path, func(dir bool) error { return cmp.Or(j.hide(path, dir), j.anchors.holdAbove(path, j.rules.Writable)) }))
	}
	return err
}

// keep calls mount unless path is absent, or still has the mount from the last time.
func (j *mountJail) keep(path string, mount func(dir bool) error) error {
	var stat unix.Statx_t
	look := func() error { return unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_TYPE|unix.STATX_MNT_ID, &stat) }
	err := look()
	if id, ok := j.covered[path]; err == nil && (!ok || id != stat.Mnt_id) {
		if err = cmp.Or(mount(stat.Mode&unix.S_IFMT == unix.S_IFDIR), look()); err == nil {
			j.covered[path] = stat.Mnt_id
		}
	}
	if err != nil && !absent(err) {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (j *mountJail) hide(path string, dir bool) error {
	switch {
	case holdsGrant(j.rules, path):
		return nil // buildTree has
	case dir && workspace.WithinAny(j.rules.Writable, path):
		// A folder that not even root may look into. In an empty one, git would see deletions.
		return cover("/proc/1/fdinfo", path, readOnly)
	case dir:
		fd, err := newFilesystem("tmpfs", readOnly, "mode", "111")
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		return attach(fd, path)
	case workspace.WithinAny(j.rules.Writable, path):
		// A device that cannot be opened. An empty file could be committed in its place.
		return cover(os.DevNull, path, readOnly)
	default:
		// Many tools fail on a login file that they cannot read, and none on an empty one.
		return cover(emptyFile, path, readOnly)
	}
}
