package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rein/internal/workspace/undo"
	"rein/internal/workspace/undo/tree"
)

// Undo takes back what r names.
func (h *History) Undo(ctx context.Context, r undo.Request) error {
	plan, err := h.store.Undo(ctx, r)
	if errors.Is(err, undo.ErrNothing) {
		h.say("There is nothing to undo here.")
		if h.hintAtGit(nil); r.Git && h.cfg.Project() != h.cfg {
			h.say("What the repository has lost comes back if you run the same command in %s.", h.cfg.Project().Root)
		}
		return nil
	}
	if err == nil {
		err = h.carryOut(ctx, "Undo", plan)
	}
	if err != nil {
		return err
	}
	h.say("Undone%s. rein redo takes that back.", exceptions(plan))
	if slices.ContainsFunc(plan.Actions, func(a *undo.Action) bool { return a.Left == undo.LeftChanged }) && !r.Git {
		h.say("rein undo %s --force also overwrites what was changed since.", plan.Checkpoint.ID)
	}
	if !r.Git {
		h.hintAtGit(plan.Checkpoint)
	}
	return nil
}

// hintAtGit speaks up if git's history was changed for any prompt back to last.
func (h *History) hintAtGit(last *undo.Checkpoint) {
	for _, c := range h.store.Checkpoints {
		if c.Rewrote() && !c.Git.Undone {
			h.say("Git's commits or refs were changed, and stay as they are. rein undo --git %s brings the earlier ones back.", c.ID)
			return
		}
		if c == last {
			return
		}
	}
}

// Redo takes back the last undo.
func (h *History) Redo(ctx context.Context) error {
	plan, err := h.store.Redo(ctx)
	if errors.Is(err, undo.ErrNothing) {
		h.say("There is nothing to redo here.")
		return nil
	}
	if err == nil {
		err = h.carryOut(ctx, "Redo", plan)
	}
	if err == nil {
		h.say("Redone%s.", exceptions(plan))
	}
	return err
}

func exceptions(plan *undo.Plan) string {
	if slices.ContainsFunc(plan.Actions, func(a *undo.Action) bool { return a.Left != "" }) {
		return ", but for what is marked above"
	}
	return ""
}

// carryOut shows a plan, asks, and applies it.
func (h *History) carryOut(ctx context.Context, verb string, plan *undo.Plan) error {
	h.say("%s %s", verb, describeCheckpoint(plan.Checkpoint))
	objects := 0
	for _, a := range plan.Actions {
		if _, name := tree.SplitGit(a.Path); a.Left == "" && (strings.Contains(name, "objects/") || plan.Git && a.After.Kind == tree.Folder) {
			objects++
		} else {
			h.show(a)
		}
	}
	if objects > 0 {
		h.say("  restore  %d of git's objects and folders", objects)
	}
	if len(plan.Actions) == 0 {
		h.say("  No file needs to change.")
	}
	if gaps := plan.Checkpoint.Gaps; len(gaps) > 0 {
		h.say("Not covered: %s", strings.Join(gaps, ", "))
	}
	if err := h.Confirm(); err != nil {
		return err
	}
	left, err := plan.Apply(ctx)
	for _, a := range left {
		h.show(a)
	}
	if err != nil {
		return fmt.Errorf("%w\nOnce that is mended, run the same command again for the rest", err)
	}
	return nil
}

func (h *History) show(a *undo.Action) {
	verb, name := "restore", h.name(a.Path)
	switch {
	case !a.Changes():
		verb = "leave"
	case a.Left != "":
		verb = "in part"
	case a.Merged:
		verb = "merge"
	case a.After.Kind == tree.Absent:
		verb = "delete"
	}
	if a.After.Kind == tree.Folder || a.After.Kind == tree.Absent && a.Before.Kind == tree.Folder {
		name += "/"
	}
	if a.Left != "" {
		name += ": " + a.Left
	}
	h.say("  %-8s %s", verb, name)
}
