package undo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/workspace"
	"rein/internal/workspace/undo/tree"
)

// lost names what changes have removed with no copy of it held.
func lost(changes []tree.Change) (names []string) {
	for _, c := range changes {
		if precious(c.Before.Gap) && c.After.Kind == tree.Absent {
			names = append(names, gapName(c.Path, c.Before.Gap))
		}
	}
	return names
}

// precious reports whether a gap leaves out something that would be missed.
func precious(g tree.Gap) bool { return g != tree.None && g != tree.Rebuildable && g != tree.NoContent }

func gapName(path string, g tree.Gap) string { return fmt.Sprintf("%s (%s)", path, g) }

// mostNamed is how many paths a message names.
const mostNamed = 5

// abridge puts a count in place of the names past the first few.
func abridge(names []string) []string {
	if len(names) <= mostNamed+1 {
		return names
	}
	return append(names[:mostNamed:mostNamed], fmt.Sprintf("and %d more", len(names)-mostNamed))
}

func listGaps(lead string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return lead + " " + strings.Join(abridge(names), ", ") + "."
}

// Uncaptured returns some of the files at or under path that could not be
// brought back if they were lost now. What can be made again does not count:
// dependency and build folders, and what this run's commands wrote. It waits
// for the first checkpoint.
func (c *Checkpoints) Uncaptured(ctx context.Context, path string) []string {
	// To delete a link is not to delete what it leads to.
	path = filepath.Join(workspace.Real(filepath.Dir(path)), filepath.Base(path))
	if _, err := os.Lstat(path); os.IsNotExist(err) {
		return nil
	}
	if !c.lock(ctx) {
		return []string{path}
	}
	defer c.unlock()
	r := c.recorder
	if r == nil {
		return []string{path}
	}
	r.refresh(c.life)
	switch {
	case r.tree.Hidden(path) == tree.Rebuildable:
		return nil
	case r.err != nil || r.tree.At(path).Kind == tree.Absent:
		return []string{path}
	}
	var paths []string
	for path, state := range r.tree.Under(path) {
		if precious(state.Gap) && !r.own[path].Same(state) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths[:min(len(paths), mostNamed)]
}
