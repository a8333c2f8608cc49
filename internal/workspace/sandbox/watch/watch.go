//go:build unix

// Package watch covers what a back end cannot: protected paths that do not
// exist yet, that lie deep in the project, or that it cannot make read-only.
// It compares them after each command, sets aside what the command wrote, and
// puts back what was there. It also finds the files that deny rules match.
package watch

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"rein/internal/clip"
	"rein/internal/config/gitdir"
	"rein/internal/workspace"
)

// Options say what to watch.
type Options struct {
	Boundary workspace.Boundary
	Home     string
	// Denied holds doublestar patterns for what commands may not read.
	Denied []string
	// Aside is the folder for what is set aside, and Report is told of it.
	Aside  string
	Report func(note string)
	// Stop cuts the first scan short, for a rein that ends before it is needed.
	Stop <-chan struct{}
}

func (o *Options) roots() []string {
	return slices.Concat(o.Boundary.Writable, o.Boundary.Repositories)
}

// names lists paths for a note.
func (o *Options) names(paths []string) string {
	return clip.Line(strings.ReplaceAll(strings.Join(paths, ", "), o.Boundary.Writable[0]+"/", ""), 400)
}

// Watch watches one workspace. It is safe for concurrent use.
type Watch struct {
	o Options

	mu      sync.Mutex
	top     guard // the boundary's own paths, checked after each command
	canPin  bool
	pinned  map[string]uint64 // path → inode of the folder that it is in
	running int
	// lingering says that something may have run since the last check, and
	// excused counts the approved changes that are under way.
	lingering bool
	excused   int
	// since is when the first command began that no scan has followed, or zero.
	since time.Time
	timer *time.Timer
	pause time.Duration
	small bool
	found []string // by the last scan, for the patterns
	far   []string // the same outside the project, where it looks only once

	scanning sync.Mutex // taken before mu
	tree     tree
	nested   guard // what the scans have found
}

// New takes the workspace as it is now for the user's own work. It scans the tree.
func New(o Options) *Watch {
	w := &Watch{o: o}
	w.top.Options, w.nested.Options = &w.o, &w.o
	var far tree
	for _, pattern := range o.Denied {
		if !strings.Contains(pattern, "**") {
			continue
		}
		w.tree.patterns = append(w.tree.patterns, pattern)
		if base, _ := doublestar.SplitPattern(pattern); workspace.Within(base, o.Home) {
			far.roots = append(far.roots, o.Home)
		} else if !workspace.WithinAny(o.Boundary.Writable, base) {
			far.roots = append(far.roots, base)
		}
	}
	far.patterns, w.tree.roots = w.tree.patterns, o.Boundary.Writable
	far.stop, w.tree.stop = o.Stop, o.Stop
	far.scan()
	w.far = far.matched
	w.scan()
	w.tree.stop = nil
	return w
}

// Pin says that the back end keeps the paths from [Watch.Begin] read-only.
func (w *Watch) Pin() { w.canPin = true }

// Denied returns what matches the patterns, free of links.
func (w *Watch) Denied() []string {
	w.mu.Lock()
	paths, rescan := slices.Concat(w.far, w.found), w.small && len(w.tree.patterns) > 0
	w.mu.Unlock()
	if rescan {
		paths = slices.Concat(w.far, w.scan())
	}
	for _, pattern := range w.o.Denied {
		if !strings.Contains(pattern, "**") {
			matches, _ := doublestar.FilepathGlob(pattern) // a bad pattern matches nothing
			paths = append(paths, matches...)
		}
	}
	for i, path := range paths {
		paths[i] = workspace.Real(path)
	}
	return union(paths)
}

// Begin precedes a command. It returns the protected paths to keep read-only.
func (w *Watch) Begin() (pinned []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running++; w.since.IsZero() {
		w.since = time.Now()
	}
	if w.lingering {
		w.checkTop()
	} else if w.running == 1 {
		w.acceptTop()
	}
	for _, path := range w.o.Boundary.Protected {
		if w.pinned[path] != 0 {
			pinned = append(pinned, path)
		}
	}
	return pinned
}

// End follows a command. others says whether any process of the sandbox still runs.
func (w *Watch) End(others bool) {
	w.mu.Lock()
	w.running, w.lingering = w.running-1, others
	w.checkTop()
	small := w.small
	if !small && w.timer == nil {
		w.timer = time.AfterFunc(w.pause, func() { w.scan() })
	}
	w.mu.Unlock()
	if small {
		w.scan()
	}
}

// Settle finishes the checks that are due. With over, nothing runs any more.
func (w *Watch) Settle(over bool) {
	w.mu.Lock()
	if w.lingering || w.running > 0 {
		w.checkTop()
	}
	due := !w.since.IsZero()
	w.lingering = w.lingering && !over
	w.mu.Unlock()
	if due {
		w.scan()
	}
	w.scanning.Lock() // one may be under way
	defer w.scanning.Unlock()
}

// Excuse brackets something that the user may approve, and that may change
// protected paths. What changes meanwhile stays if it was approved.
func (w *Watch) Excuse() (done func(approved bool)) {
	w.Settle(false)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.excused++
	return func(approved bool) {
		w.mu.Lock()
		if w.excused--; approved {
			w.acceptTop()
			w.since = time.Time{}
		}
		w.mu.Unlock()
		if approved {
			w.scan()
		}
	}
}

func (w *Watch) acceptTop() {
	paths := slices.Concat(w.o.Boundary.Protected, controls(w.o.Boundary.Writable))
	w.pinned = map[string]uint64{}
	for _, path := range w.o.Boundary.Protected {
		if info, err := os.Lstat(path); w.canPin && err == nil && info.Mode().Type() != os.ModeSymlink {
			w.pinned[path] = inodeOf(filepath.Dir(path))
		}
	}
	w.top.accept(w.loose(paths))
}

func (w *Watch) checkTop() {
	if w.excused == 0 {
		w.top.check(w.loose(slices.Concat(w.o.Boundary.Protected, controls(w.o.Boundary.Writable))), func(string, *file) bool { return false })
	}
}

// loose returns those of paths that a command can write to. A pin stays behind
// if the folder around it is renamed and made anew.
func (w *Watch) loose(paths []string) []string {
	roots := w.o.roots()
	return slices.DeleteFunc(union(paths), func(path string) bool {
		for pin, parent := range w.pinned {
			if workspace.Within(pin, path) && parent == inodeOf(filepath.Dir(pin)) {
				return true
			}
		}
		return !workspace.WithinAny(roots, path)
	})
}

func inodeOf(path string) uint64 {
	var stat unix.Stat_t
	_ = unix.Lstat(path, &stat) // 0 if it is missing
	return stat.Ino
}

func controls(checkouts []string) (paths []string) {
	for _, dir := range checkouts {
		if repo, ok := gitdir.Open(dir); ok {
			paths = append(paths, repo.Controls()...)
		} else if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			paths = append(paths, filepath.Join(dir, ".git"))
		}
	}
	return paths
}

// scan checks the protected names below the top, and returns what the patterns
// match. In a large tree it runs some time after a command, so a change counts
// as a command's only if it is younger than the command.
func (w *Watch) scan() []string {
	w.scanning.Lock()
	defer w.scanning.Unlock()
	w.mu.Lock()
	began, since, excused := time.Now(), w.since, w.excused > 0
	if w.timer != nil {
		w.timer.Stop()
	}
	if w.timer = nil; w.running > 0 || w.lingering {
		w.since = began
	} else {
		w.since = time.Time{}
	}
	if excused && !since.IsZero() {
		w.since = since
	}
	w.mu.Unlock()

	known := w.tree.named
	if w.tree.scan(); excused {
		w.tree.named = known
	} else {
		w.checkNested(known, since)
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	w.small, w.found, w.pause = w.tree.small, w.tree.matched, min(max(10*time.Since(began), 100*time.Millisecond), time.Second)
	return w.found
}

func (w *Watch) checkNested(known []string, since time.Time) {
	var checkouts, fresh, paths []string
	for _, path := range w.tree.named { // the outer ones come first
		switch dir := filepath.Dir(path); {
		case !strings.EqualFold(filepath.Base(path), ".git"):
			paths = append(paths, path)
		case !slices.Contains(known, path):
			checkouts, fresh = append(checkouts, dir), append(fresh, dir)
		default:
			checkouts = append(checkouts, dir)
		}
	}
	// Those of the top have their own guard, which would take this one's work for a command's.
	top, roots := slices.Concat(w.o.Boundary.Protected, controls(w.o.Boundary.Writable)), w.o.roots()
	paths = slices.DeleteFunc(append(paths, controls(checkouts)...), func(path string) bool {
		return workspace.WithinAny(top, path) || !workspace.WithinAny(roots, path)
	})
	if since.IsZero() {
		w.nested.accept(paths)
		return
	}
	fresh = slices.DeleteFunc(fresh, func(dir string) bool { return slices.Contains(roots, dir) })
	w.nested.check(paths, func(path string, now *file) bool {
		if now == nil || now.stamp.changed < since.Add(-tick).UnixNano() {
			return true
		}
		// A clone's own settings need the user's trust before they count.
		name := strings.ToLower(filepath.Base(now.under))
		return name != ".git" && slices.Contains(workspace.ProtectedNames, name) && workspace.WithinAny(fresh, path)
	})
	if len(fresh) > 0 {
		w.o.Report(fmt.Sprintf("New git repository inside the project: %s.", w.o.names(fresh)))
	}
}
