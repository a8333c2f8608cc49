package undo

import (
	"os"
	"path/filepath"
	"slices"

	"rein/internal/workspace"
	"rein/internal/workspace/undo/tree"
)

// These are the rules that look beyond one path. Each only takes actions out of a plan.

// keepMoved keeps what looks new, but is something uncaptured under another name.
func (p *Plan) keepMoved(changes []tree.Change) {
	gone := map[uint64]tree.Change{}
	for _, c := range changes {
		if precious(c.Before.Gap) && c.Before.Inode != 0 && !c.Before.SameContent(c.After) {
			gone[c.Before.Inode] = c
		}
	}
	var moved []string
	for _, a := range p.Actions {
		if c, ok := gone[a.Before.Inode]; ok && c.Path != a.Path && c.Before.SameContent(a.Before) {
			moved = append(moved, a.Path)
		}
		if a.Changes() && tree.RootOf(moved, a.Path) != "" {
			a.leave("was moved here, and is not captured in its old place")
		}
	}
}

// keepProtected never lets the agent's own words into a place from which they
// would be run, or would widen its rights.
func (p *Plan) keepProtected() {
	boundary := workspace.Boundary{Writable: p.Checkpoint.Roots, Protected: p.history.boundary.Protected}
	var authored map[version]bool
	for _, a := range p.Actions {
		_, name := tree.SplitGit(a.Path)
		if a.After.Kind == tree.Absent || a.After.Kind == tree.Folder || !a.Changes() || gitData(name) || boundary.Zone(a.Path) != workspace.Protected {
			continue
		}
		if authored == nil {
			authored = p.history.authored()
		}
		if authored[version{a.Path, a.After.Hash}] || a.Merged && p.redo {
			a.leave("is protected, and the agent wrote that version")
		}
	}
}

// keepFullFolders keeps the folders in which something stays.
func (p *Plan) keepFullFolders() {
	for _, a := range slices.Backward(p.Actions) {
		if a.Before.Kind != tree.Folder || a.After.Kind == tree.Folder {
			continue
		}
		files, err := os.ReadDir(a.Path)
		if err != nil || slices.ContainsFunc(files, func(f os.DirEntry) bool {
			inner := p.byPath[filepath.Join(a.Path, f.Name())]
			return inner == nil || inner.After.Kind != tree.Absent || !inner.Changes()
		}) {
			a.leave("is not empty")
		}
	}
}

// needFolders drops what would have no folder to go into.
func (p *Plan) needFolders() {
	for _, a := range p.Actions {
		if a.After.Kind == tree.Absent || !a.Changes() {
			continue
		}
		dir := filepath.Dir(a.Path)
		info, err := os.Lstat(dir)
		there := err == nil && info.IsDir() && workspace.Real(dir) == dir
		if parent := p.byPath[dir]; parent != nil && parent.Changes() {
			there = parent.After.Kind == tree.Folder
		}
		if !there {
			a.leave("its folder is gone")
		}
	}
}
