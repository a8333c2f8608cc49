//go:build unix

package watch

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rein/internal/proptest"
	"rein/internal/workspace"
)

// change makes random changes at and under the protected paths.
func change(t *rapid.T, root, outside string) {
	names := strings.Fields(".claude .claude/a .claude/d .claude/d/b .mcp.json .git/hooks/x .git/commondir")
	for range rapid.IntRange(0, 6).Draw(t, "changes") {
		path := filepath.Join(root, rapid.SampledFrom(names).Draw(t, "path"))
		if dir := filepath.Dir(path); workspace.Real(dir) != dir {
			continue // the sandbox would refuse to follow the link
		}
		_ = os.MkdirAll(filepath.Dir(path), 0o755) // each of these may meet a file in its way
		switch rapid.IntRange(0, 3).Draw(t, "kind") {
		case 0:
			_ = os.RemoveAll(path)
		case 1:
			_ = os.RemoveAll(path)
			_ = os.Symlink(outside, path)
		case 2:
			if workspace.Real(path) == path {
				_ = os.Chmod(path, 0o700)
			}
		default:
			_ = os.RemoveAll(path)
			_ = os.WriteFile(path, []byte(rapid.StringN(0, 3, -1).Draw(t, "content")), 0o644)
		}
	}
}

func files(root string) map[string]string {
	all := map[string]string{}
	_ = filepath.Walk(root, func(path string, info os.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			content, _ := os.ReadFile(path)
			target, _ := os.Readlink(path)
			all[path] = info.Mode().String() + string(content) + target
		}
		return nil
	})
	return all
}

func TestProtectedFilesComeBackExactly(t *testing.T) {
	top := workspace.Real(t.TempDir())
	proptest.Check(t, func(t *rapid.T) {
		home, _ := os.MkdirTemp(top, "")
		root, outside := filepath.Join(home, "project"), filepath.Join(home, "outside")
		if os.MkdirAll(filepath.Join(root, ".git"), 0o755) != nil || os.MkdirAll(outside, 0o755) != nil {
			t.Fatal("no folders")
		}
		change(t, root, outside)
		before, notes := files(home), 0
		w := New(Options{
			Boundary: workspace.Boundary{Writable: []string{root}, Protected: []string{root + "/.claude", root + "/.mcp.json"}},
			Aside:    home + "-aside", Report: func(string) { notes++ }, Busy: func() bool { return false },
		})
		w.Begin()
		change(t, root, outside)
		changed := !reflect.DeepEqual(files(home), before)
		w.End()
		if after := files(home); !reflect.DeepEqual(after, before) || changed != (notes > 0) {
			t.Fatalf("before: %q\nafter: %q\n%d notes", before, after, notes)
		}
	})
}

func TestWhoMayChangeThem(t *testing.T) {
	for name, c := range map[string]struct {
		around      func(w *Watch, write func())
		busy, stays bool
	}{
		"the user, between commands": {func(w *Watch, write func()) { w.End(); write(); w.Begin() }, false, true},
		"a process left running":     {func(w *Watch, write func()) { w.End(); write(); w.Begin() }, true, false},
		"an approved call":           {func(w *Watch, write func()) { done := w.Excuse(); write(); done(true) }, true, true},
		"a call that was denied":     {func(w *Watch, write func()) { done := w.Excuse(); write(); done(false) }, true, false},
	} {
		root := workspace.Real(t.TempDir())
		path := filepath.Join(root, ".mcp.json")
		w := New(Options{
			Boundary: workspace.Boundary{Writable: []string{root}, Protected: []string{path}},
			Aside:    t.TempDir(), Report: func(string) {}, Busy: func() bool { return c.busy },
		})
		w.Begin()
		c.around(w, func() { _ = os.WriteFile(path, nil, 0o644) })
		w.End()
		if _, err := os.Stat(path); (err == nil) != c.stays {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnApprovedFileIsGuardedFromWhatRunsAlready(t *testing.T) {
	root := workspace.Real(t.TempDir())
	path := filepath.Join(root, ".mcp.json")
	w := New(Options{
		Boundary: workspace.Boundary{Writable: []string{root}, Protected: []string{path}},
		Aside:    t.TempDir(), Report: func(string) {}, Busy: func() bool { return false },
	})
	w.Pin()
	w.Begin()
	done := w.Excuse()
	_ = os.WriteFile(path, []byte("approved"), 0o644)
	done(true)
	_ = os.WriteFile(path, []byte("the command's"), 0o644)
	w.End()
	if got, _ := os.ReadFile(path); string(got) != "approved" {
		t.Errorf("got %q", got)
	}
}
