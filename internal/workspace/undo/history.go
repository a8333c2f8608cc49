package undo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"rein/internal/config"
	"rein/internal/workspace"
	"rein/internal/workspace/undo/blob"
	"rein/internal/workspace/undo/tree"
)

// History is a project's checkpoints, opened to be looked at and undone.
type History struct {
	// Checkpoints has those that changed something, the newest first.
	Checkpoints []*Checkpoint

	store    *store // nil if there is none yet
	boundary workspace.Boundary
}

// ErrNothing says that there is nothing to undo, or to redo.
var ErrNothing = errors.New("there is nothing to take back")

// Open returns the history of cfg's project. The caller must close it.
func Open(ctx context.Context, cfg *config.Config) (h *History, err error) {
	settings, err := readSettings(cfg)
	if err != nil {
		return nil, err
	}
	h, settings.spare = new(History), settings.maxBytes()/4
	if _, err := os.Stat(storeDir(cfg.ProjectState)); errors.Is(err, os.ErrNotExist) {
		return h, nil
	}
	if h.boundary, err = cfg.Boundary(nil); err != nil {
		return nil, err
	}
	if h.store, err = openStore(ctx, cfg, settings); err != nil {
		return nil, err
	}
	if h.Checkpoints, err = h.store.checkpoints(ctx); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	dropOthersWork(h.Checkpoints, cfg.Root)
	return h, nil
}

// Above returns the nearest folder above cfg's project that has checkpoints of
// its own, or "". A run there may have made this project, or been started there.
func Above(cfg *config.Config) string {
	for dir := filepath.Dir(cfg.Root); !workspace.Within(dir, cfg.Home) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		other, err := config.Load(config.Options{Dir: dir})
		if err != nil {
			continue
		}
		if files, _ := os.ReadDir(filepath.Join(storeDir(other.ProjectState), "checkpoints")); len(files) > 0 {
			return other.Root
		}
	}
	return ""
}

// Close lets the store be tidied again.
func (h *History) Close() error {
	if h.store == nil {
		return nil
	}
	return h.store.close()
}

// Request says what to undo.
type Request struct {
	// ID is that of a checkpoint, or empty for the newest that is not undone.
	ID string
	// Git undoes the changes in .git folders, and not the others.
	Git bool
	// Force overwrites what others have changed since.
	Force bool
}

// Rewrote reports whether the checkpoint moved or destroyed commits or refs, or
// anything else in a .git folder that could be missed.
func (c *Checkpoint) Rewrote() bool {
	for _, chain := range byPath(c.Git.steps) {
		if !routine(chain[0]) {
			return true
		}
	}
	return false
}

// pending reports whether one part of a checkpoint has anything left to undo.
func (h *History) pending(c *Checkpoint, git bool) bool {
	if c.part(git).Undone {
		return false
	}
	for _, chain := range byPath(slices.Concat(c.part(git).seen, c.lateIn(git))) {
		change := chain[0]
		if !git || !routine(change) || isIndex(change.Path) && change.Before.Kind == tree.File && !h.sameStaged(change.Before, change.After) {
			return true
		}
	}
	return false
}

func (c *Checkpoint) lateIn(git bool) []tree.Change {
	return slices.DeleteFunc(slices.Clone(c.late), func(change tree.Change) bool { return inGit(change) != git })
}

// Undo works out how to take a checkpoint back. It changes none of the files.
func (h *History) Undo(ctx context.Context, r Request) (*Plan, error) {
	i := slices.IndexFunc(h.Checkpoints, func(c *Checkpoint) bool { return c.ID == r.ID || r.ID == "" && h.pending(c, r.Git) })
	switch {
	case i < 0 && r.ID != "":
		return nil, fmt.Errorf("this project has no checkpoint %q: rein undo --list shows those that it has", r.ID)
	case i < 0:
		return nil, ErrNothing
	}
	c := h.Checkpoints[i]
	p := &Plan{Checkpoint: c, Git: r.Git, history: h, force: r.Force}
	return p, p.make(ctx, c.part(r.Git).steps, c.part(r.Git).seen, c.lateIn(r.Git))
}

// Redo works out how to take the latest undo back. It changes none of the files.
func (h *History) Redo(ctx context.Context) (*Plan, error) {
	p, latest := &Plan{history: h, redo: true}, new(Part)
	for _, c := range h.Checkpoints {
		for _, git := range []bool{false, true} {
			if c.part(git).undoneAt.After(latest.undoneAt) {
				p.Checkpoint, p.Git, latest = c, git, c.part(git)
			}
		}
	}
	if p.Checkpoint == nil {
		return nil, ErrNothing
	}
	return p, p.make(ctx, latest.undo, nil, nil)
}

// version is one content of one path.
type version struct {
	path string
	hash blob.Hash
}

// authored returns the versions that a step of the agent was the first to have.
func (h *History) authored() map[version]bool {
	byAgent := map[version]bool{}
	for _, c := range slices.Backward(h.Checkpoints) {
		for _, change := range slices.Concat(c.Files.earlier, c.Files.seen, c.Git.earlier, c.Git.seen, c.late) {
			for i, state := range []tree.State{change.Before, change.After} {
				v := version{change.Path, state.Hash}
				if _, seen := byAgent[v]; !seen {
					byAgent[v] = i == 1
				}
			}
		}
	}
	return byAgent
}
