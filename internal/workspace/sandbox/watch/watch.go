//go:build unix

// Package watch covers what a back end cannot: protected paths that do not
// exist yet, that lie deep in the project, or that it cannot make read-only.
// It compares them after each command, sets aside what the command wrote, and
// puts back what was there. It also finds the files that deny rules match.
package watch

import (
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
	// Busy reports whether a process that a command has left behind may be running.
	Busy func() bool
	// Sealed reports whether a back end that can pin keeps a path read-only as it
	// is, so that it needs neither a pin nor a check. It may be nil.
	Sealed func(path string) bool
	// Stop cuts the first scan short, for a rein that ends before it is needed.
	Stop <-chan struct{}
}

func (o *Options) roots() []string {
	return slices.Concat(o.Boundary.Writable, o.Boundary.Repositories)
}

// names lists paths for a note.
func (o *Options) names(paths []string) string {
	text := strings.Join(paths, ", ")
	if len(o.Boundary.Writable) > 0 {
		text = strings.ReplaceAll(text, o.Boundary.Writable[0]+"/", "")
	}
	return clip.Line(text, 400)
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
	timer *time.Timer // for the next scan
	round *time.Timer // for the next patrol
	pause time.Duration
	small bool
	found []string // by the last scan, for the patterns
	far   []string // the same outside the project, where it looks only once

	scanning sync.Mutex // taken before mu
	tree     tree
	nested   guard    // what the scans have found
	made     []string // the nested repositories that commands have made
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

// mostNestedPins bounds the nested names that are pinned, since each is looked
// at before every command.
const mostNestedPins = 64

// Pin says, before the first command, that the back end keeps the paths from
// [Watch.Begin] read-only. So any change to those is the user's. They include the
// nested settings that are there now, but no nested repository's: git must be
// able to write its configuration.
func (w *Watch) Pin() {
	b := &w.o.Boundary
	nested := slices.DeleteFunc(slices.Clone(w.tree.named), func(path string) bool {
		return strings.EqualFold(filepath.Base(path), ".git") || workspace.WithinAny(b.Protected, path)
	})
	w.canPin, b.Protected = true, slices.Concat(b.Protected, nested[:min(len(nested), mostNestedPins)])
	w.checkNested(nil, time.Time{})
}

// Denied returns what matches the patterns, free of links.
func (w *Watch) Denied() []string {
	w.mu.Lock()
	paths, rescan := slices.Concat(w.far, w.found), w.small && len(w.tree.patterns) > 0
	w.mu.Unlock()
	if rescan {
		paths = slices.Concat(w.far, w.scan())
	}
	paths = append(paths, glob(w.o.Denied)...)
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
	if w.round == nil {
		w.round = time.AfterFunc(patrolEvery, w.patrol)
	}
	if w.lingering {
		w.checkTop()
	} else if w.running == 1 {
		w.pinTop()
		w.acceptTop()
	}
	for _, path := range w.o.Boundary.Protected {
		if w.pinned[path] != 0 {
			pinned = append(pinned, path)
		}
	}
	return pinned
}

const patrolEvery = time.Second

// patrol checks the top for as long as anything runs, and all once nothing does.
func (w *Watch) patrol() {
	w.mu.Lock()
	lingered := w.catchUp()
	if w.round = nil; w.running > 0 || w.lingering {
		w.round, lingered = time.AfterFunc(patrolEvery, w.patrol), false
	}
	w.mu.Unlock()
	if lingered {
		w.scan()
	}
}

// catchUp checks the top if anything can have changed it, and reports whether it did.
func (w *Watch) catchUp() bool {
	due := w.lingering || w.running > 0
	if due {
		w.lingering = w.o.Busy() || w.excused > 0 && w.lingering // asked first: a process may write and then end
		w.checkTop()
	}
	return due
}

// End follows a command.
func (w *Watch) End() {
	w.mu.Lock()
	w.catchUp()
	w.running--
	small := w.small
	if !small && w.timer == nil {
		w.timer = time.AfterFunc(w.pause, func() { w.scan() })
	}
	w.mu.Unlock()
	if small {
		w.scan()
	}
}

// Settle finishes the checks that are due.
func (w *Watch) Settle() {
	w.mu.Lock()
	w.catchUp()
	due := !w.since.IsZero()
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
	w.Settle()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.excused++
	return func(approved bool) {
		w.mu.Lock()
		if w.excused--; approved {
			w.acceptTop()
			w.since = time.Time{}
		} else {
			w.catchUp()
		}
		w.mu.Unlock()
		if approved {
			w.scan()
		}
	}
}

// pinTop is for when nothing runs: what runs already is not held to a new pin.
func (w *Watch) pinTop() {
	w.pinned = map[string]uint64{}
	for _, path := range w.o.Boundary.Protected {
		if info, err := os.Lstat(path); w.canPin && err == nil && !w.sealed(path) && info.Mode().Type() != os.ModeSymlink {
			w.pinned[path] = inodeOf(filepath.Dir(path))
		}
	}
}

func (w *Watch) acceptTop() { w.top.accept(w.loose(w.topPaths())) }

func (w *Watch) checkTop() {
	if w.excused == 0 {
		w.top.check(w.loose(w.topPaths()), func(string, *file) bool { return false })
	}
}

func (w *Watch) topPaths() []string {
	return slices.Concat(w.o.Boundary.Protected, controls(w.o.Boundary.Writable))
}

// loose returns those of paths that a command can write to. A pin stays behind
// if the folder around it is renamed and made anew.
func (w *Watch) loose(paths []string) []string {
	roots := w.o.roots()
	return slices.DeleteFunc(union(paths), func(path string) bool {
		if w.sealed(path) {
			return true
		}
		for pin, parent := range w.pinned {
			if workspace.Within(pin, path) && parent == inodeOf(filepath.Dir(pin)) {
				return true
			}
		}
		return !workspace.WithinAny(roots, path)
	})
}

func (w *Watch) sealed(path string) bool { return w.canPin && w.o.Sealed != nil && w.o.Sealed(path) }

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
