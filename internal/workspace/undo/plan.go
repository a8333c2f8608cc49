package undo

import (
	"cmp"
	"context"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/workspace/undo/tree"
)

// Plan is what an undo or a redo will do.
type Plan struct {
	Checkpoint *Checkpoint
	Git        bool
	// Actions are in order of their paths.
	Actions []*Action

	history     *History
	redo, force bool
	byPath      map[string]*Action
	packed      packed // the one last read
}

// Action is what will be done at one path, which may be nothing.
type Action struct {
	tree.Change // from what is there now, to what will be
	// Merged says that someone else's changes to the file are kept in it.
	Merged bool
	// Left, if not empty, says why the path does not go all the way back.
	Left string

	ref bool
}

// The reasons that Left may give, beside a gap's.
const (
	// LeftChanged is the one that a forced undo overrides.
	LeftChanged = "changed since by someone else"
	leftLate    = "changed after rein was killed"
	leftUnsure  = "changed by you or by a background command; --force takes it back"
)

// Changes reports whether the action does anything.
func (a *Action) Changes() bool { return !unchanged(a.Change) }

func (a *Action) leave(why string) { a.After, a.Merged, a.Left = a.Before, false, why }

// make plans the reversal of changes. Only force reverses the late ones, and
// those others that were seen among them.
func (p *Plan) make(ctx context.Context, changes, seen, late []tree.Change) error {
	p.byPath = map[string]*Action{}
	if p.force {
		changes, seen, late = slices.Concat(seen, late), nil, nil
	}
	chains := byPath(changes)
	for _, path := range slices.Sorted(maps.Keys(chains)) {
		if tree.RootOf(p.Checkpoint.Roots, path) == "" {
			continue
		}
		if err := cmp.Or(ctx.Err(), p.planPath(ctx, chains[path])); err != nil {
			return err
		}
	}
	for _, c := range late {
		p.name(c, leftLate)
	}
	for _, chain := range byPath(seen) {
		p.name(chain[0], leftUnsure)
	}
	slices.SortFunc(p.Actions, func(a, b *Action) int { return strings.Compare(a.Path, b.Path) })
	p.keepMoved(changes)
	p.keepProtected()
	if !p.Git {
		p.keepFullFolders()
		p.needFolders()
	}
	p.Actions = slices.DeleteFunc(p.Actions, func(a *Action) bool { return !a.Changes() && a.Left == "" })
	return nil
}

// name shows a change that stays, unless there is more to say of its path.
func (p *Plan) name(c tree.Change, why string) {
	if p.byPath[c.Path] == nil && (!p.Git || !routine(c)) {
		p.add(&Action{Change: tree.Change{Path: c.Path}, Left: why})
	}
}

func (p *Plan) add(a *Action) { p.Actions, p.byPath[a.Path] = append(p.Actions, a), a }

// planPath reverses one path's changes, the last first, for as far as that goes.
func (p *Plan) planPath(ctx context.Context, chain []tree.Change) error {
	first, last := chain[0], chain[len(chain)-1]
	a := &Action{Change: tree.Change{Path: first.Path}, ref: isRef(first)}
	// Nothing leaves .git, since later commits may rest on it, but a ref that undo put there.
	if p.Git && first.Before.Kind == tree.Absent && (!p.redo || !a.ref) {
		return nil
	}
	// A file that has outgrown the limits is captured now, to let the old one back.
	limit := p.history.store.MaxFileMB << 20
	if first.Before.Kind == tree.File && first.Before.Gap == tree.None || last.After.Gap == tree.None && last.After.Size > limit {
		limit = math.MaxInt64
	}
	now, err := p.look(ctx, a, last.After, limit)
	if err != nil {
		return err
	}
	a.Before, a.After = now, now
	p.add(a)
	if p.force {
		a.After = first.Before
	}
	for i := len(chain) - 1; i >= 0 && !p.force && a.Left == ""; i-- {
		if err := p.revert(a, chain[i]); err != nil {
			return err
		}
	}
	p.checkHeld(a, last.After)
	if a.Left == LeftChanged && p.Git {
		p.saveRef(a, first.Before)
	}
	return nil
}

// look returns the present state of an action's path. Only a file that must be
// replaced suffers if the store is full, so that is not an error.
func (p *Plan) look(ctx context.Context, a *Action, old tree.State, limit int64) (tree.State, error) {
	blobs, root := p.history.store.blobs, tree.RootOf(p.Checkpoint.Roots, a.Path)
	now, _ := tree.Look(ctx, blobs, root, a.Path, old, limit)
	if !a.ref {
		if old.Kind == tree.Absent && now.Kind != tree.Absent && !spelled(root, a.Path) {
			now = tree.State{} // it was renamed, on a file system that ignores letter case
		}
		return now, ctx.Err()
	}
	dir, name := tree.SplitGit(a.Path)
	if file, _ := tree.Look(ctx, blobs, root, filepath.Join(dir, packedRefs), p.packed.file, math.MaxInt64); file != p.packed.file {
		p.packed = readPacked(blobs, file)
	}
	return p.packed.ref(blobs, name, now)
}

// spelled reports whether each name in path is in its folder's list as it is written.
func spelled(root, path string) bool {
	for ; path != root; path = filepath.Dir(path) {
		files, err := os.ReadDir(filepath.Dir(path))
		if err == nil && !slices.ContainsFunc(files, func(f os.DirEntry) bool { return f.Name() == filepath.Base(path) }) {
			return false
		}
	}
	return true
}

// revert takes one change out of the state that a has come to so far.
func (p *Plan) revert(a *Action, c tree.Change) error {
	now := a.After
	switch {
	case now.Same(c.Before):
		return nil
	case now.Same(c.After):
		a.After = c.Before
		return nil
	case now.Kind != c.Before.Kind || now.Kind != c.After.Kind:
		a.Left = LeftChanged
		return nil
	case c.Before.SameContent(c.After) || now.SameContent(c.Before):
	case now.SameContent(c.After) || isIndex(c.Path) && p.history.sameStaged(c.After, now):
		a.After = c.Before
	default:
		if err := p.mergeInto(a, c); err != nil || a.Left != "" {
			return err
		}
	}
	if a.After.Perm = now.Perm; now.Perm == c.After.Perm {
		a.After.Perm = c.Before.Perm
	} else if c.Before.Perm != c.After.Perm && now.Perm != c.Before.Perm {
		a.Left = LeftChanged
	}
	return nil
}

func (p *Plan) mergeInto(a *Action, c tree.Change) (err error) {
	base, okBase := p.history.text(c.After)
	theirs, okTheirs := p.history.text(a.After)
	original, okOriginal := p.history.text(c.Before)
	merged, ok := "", false
	if okBase && okTheirs && okOriginal && a.After.Kind == tree.File && !a.ref {
		merged, ok = merge(base, theirs, original)
	}
	if !ok {
		a.Left = LeftChanged
		return nil
	}
	a.Merged, a.After.Size, a.After.Recent = true, int64(len(merged)), true
	a.After.Hash, err = p.history.store.blobs.Put(strings.NewReader(merged))
	return err
}

// checkHeld sees to it that what a writes is held, and what it overwrites too.
// left is the state in which the agent left the path.
func (p *Plan) checkHeld(a *Action, left tree.State) {
	from, to := a.Before, a.After
	switch {
	case from.SameContent(to):
	case to.Gap != tree.None:
		a.leave("was not captured: " + to.Gap.String())
	case from.Gap != tree.None:
		a.leave("is not captured: " + from.Gap.String())
	case to.Kind == tree.Absent && left.Gap != tree.None && from.Kind == tree.Folder:
		a.leave("is not captured: " + left.Gap.String())
	case (to.Kind == tree.File || to.Kind == tree.Link) && !p.history.store.blobs.Has(to.Hash):
		a.leave("its copy is no longer in the store")
	}
}

// saveRef keeps the old value of a ref that has moved on, under another name.
func (p *Plan) saveRef(a *Action, old tree.State) {
	if dir, name := tree.SplitGit(a.Path); a.ref && !p.redo && old.Gap == tree.None {
		name = "refs/rein-undo/" + p.Checkpoint.ID + strings.TrimPrefix(name, "refs")
		p.add(&Action{Change: tree.Change{Path: filepath.Join(dir, name), After: old}, ref: true})
	}
}
