package tree

import (
	"path/filepath"
	"slices"
	"strings"
)

// The limits that no setting changes.
const (
	maxEntries = 250_000
	// What git ignores is mostly made by programs, and changes with each build.
	maxIgnoredFile    = 1 << 20
	maxIgnoredEntries = 2000 // for each ignored folder, as are the bytes
	maxIgnoredBytes   = 20 << 20
)

// room is how much more may be held: of the whole tree, or of an ignored folder.
type room struct {
	entries int
	bytes   int64
	outer   *room
	output  bool // it is that of a build's output, which would not be missed
}

// excuse returns the gap under which something is left out of the room.
func (r *room) excuse(g Gap) Gap {
	if r.output && g != None {
		return Rebuildable
	}
	return g
}

// take counts a state in, or with -1 out.
func (r *room) take(path string, s State, times int) {
	for ; r != nil; r = r.outer {
		if r.entries -= times; s.Kind == File && s.Gap == None && !adoptable(path, s) {
			r.bytes -= s.Size * int64(times)
		}
	}
}

func (r *room) entriesLeft() int {
	if r.outer != nil {
		return min(r.entries, r.outer.entries)
	}
	return r.entries
}

// refuse returns the reason, if any, not to hold a file.
func (w *walk) refuse(r *room, f subject) Gap {
	size := f.info.Size()
	switch {
	case size > w.MaxFile:
		return TooLarge
	case size > maxIgnoredFile && (r.outer != nil || w.ignored(f)):
		return Ignored
	case size > w.top.room.bytes:
		return TooMuch
	case r.outer != nil && (size > r.bytes || r.entries <= 0):
		return Ignored
	default:
		return None
	}
}

// admit decides how much of a new folder is held.
func (w *walk) admit(n *node, f subject) {
	if _, inGit := SplitGit(f.path); inGit != "" {
		return // a branch may have any name
	}
	if rebuildable(f) {
		n.Gap = Rebuildable
	} else if n.room.outer == nil && filepath.Base(f.path) != ".git" && w.ignored(f) {
		n.room = &room{maxIgnoredEntries, maxIgnoredBytes, n.room, slices.Contains(outputFolders, filepath.Base(f.path))}
	}
}

func (w *walk) ignored(f subject) bool {
	_, inGit := SplitGit(f.path)
	return inGit == "" && w.ignores.Ignores(RootOf(w.Roots, f.path), f.path, f.info.IsDir())
}

// toolFolders hold only what a tool has fetched or derived. Names such as
// build, dist and vendor are not among them, since they often hold sources.
var toolFolders = []string{
	"node_modules", "bower_components", "__pycache__", ".tox", ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache",
	".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".dart_tool", ".stack-work", ".zig-cache",
}

// outputFolders hold a build's output or its dependencies, if git ignores them.
var outputFolders = []string{"build", "_build", ".build", "dist", "target", "bin", "obj", "vendor", "deps", "Pods", "coverage", ".gradle", ".cache"}

// rebuildable reports whether a folder can be made again.
func rebuildable(f subject) bool {
	has := func(name string) bool {
		_, err := f.dir.Lstat(filepath.Join(f.name, name))
		return err == nil
	}
	name := strings.ToLower(filepath.Base(f.path))
	return slices.Contains(toolFolders, name) ||
		strings.Contains(name, "env") && has("pyvenv.cfg") || name == "target" && has("CACHEDIR.TAG")
}
