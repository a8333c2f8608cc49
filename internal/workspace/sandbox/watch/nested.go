//go:build unix

package watch

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rein/internal/workspace"
)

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
	top, roots := w.topPaths(), w.o.roots()
	paths = slices.DeleteFunc(append(paths, controls(checkouts)...), func(path string) bool {
		return workspace.WithinAny(top, path) || !workspace.WithinAny(roots, path)
	})
	if since.IsZero() {
		w.nested.accept(paths)
		return
	}
	fresh = slices.DeleteFunc(fresh, func(dir string) bool { return slices.Contains(roots, dir) })
	w.made = union(w.made, fresh)
	w.nested.check(paths, func(path string, now *file) bool {
		if now == nil || now.stamp.changed < since.Add(-tick).UnixNano() {
			return true
		}
		// A clone's own settings need the user's trust before they count.
		name := strings.ToLower(filepath.Base(now.under))
		return name != ".git" && slices.Contains(workspace.ProtectedNames, name) && workspace.WithinAny(w.made, path)
	})
	if len(fresh) > 0 {
		w.o.Report(fmt.Sprintf("New git repository inside the project: %s.", w.o.names(fresh)))
	}
}
