package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/workspace"
	"rein/internal/workspace/undo"
	"rein/internal/workspace/undo/tree"
)

func undoCommands() []*cobra.Command {
	var (
		request undo.Request
		list    bool
	)
	undoCmd := historyCommand("undo [ID]", "Take back what the agent changed for the last prompt, or for that of a checkpoint", func(u undoer, id string) error {
		if request.ID = id; list {
			u.list()
			return nil
		}
		return u.undo(request)
	})
	undoCmd.Flags().BoolVar(&list, "list", false, "list the checkpoints, the newest first")
	undoCmd.Flags().BoolVar(&request.Git, "git", false, "bring back commits, branches, the stash and the index, and not the files")
	undoCmd.Flags().BoolVar(&request.Force, "force", false, "also overwrite what was changed since; rein redo brings that back")
	redoCmd := historyCommand("redo", "Take back the last undo", func(u undoer, _ string) error { return u.redo() })
	redoCmd.Args = cobra.NoArgs
	for _, cmd := range []*cobra.Command{undoCmd, redoCmd} {
		cmd.Flags().BoolP("yes", "y", false, "do not ask")
	}
	return []*cobra.Command{undoCmd, redoCmd, historyCommand("diff [SESSION]", "Show what the agent changed in the last session, or in the one named", undoer.diff)}
}

// undoer is a command at work on the project's history.
type undoer struct {
	*undo.History
	cmd *cobra.Command
	cfg *config.Config
}

func historyCommand(use, short string, run func(u undoer, argument string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := config.Load(config.Options{})
			if err != nil {
				return err
			}
			history, err := undo.Open(cmd.Context(), cfg)
			if err != nil {
				return err
			}
			defer history.Close() // all that matters has been written by then
			if len(history.Checkpoints) == 0 {
				if dir := undo.Above(cfg); dir != "" {
					defer cmd.PrintErrln(clip.Inert("There are checkpoints for " + dir + ": run the same command there."))
				}
			}
			return run(undoer{history, cmd, cfg}, strings.Join(args, ""))
		},
	}
}

func (u undoer) say(format string, args ...any) {
	fmt.Fprintln(u.cmd.OutOrStdout(), clip.Inert(fmt.Sprintf(format, args...)))
}

// name is the short form of a path, on one line.
func (u undoer) name(path string) string {
	if workspace.Within(u.cfg.Root, path) {
		path, _ = filepath.Rel(u.cfg.Dir, path) // both are absolute
	}
	return undo.Quote(filepath.ToSlash(path))
}

func describeCheckpoint(c *undo.Checkpoint) string {
	return c.ID + "  " + c.Time.Local().Format(time.DateTime)[:16] + "  " + clip.Line(c.Prompt, 72)
}

func (u undoer) list() {
	listed := false
	for _, c := range u.Checkpoints {
		var parts []string
		if paths := c.Files.Paths(); len(paths) > 0 {
			for _, path := range paths[:min(len(paths), 5)] {
				parts = append(parts, u.name(path))
			}
			if len(paths) > 5 {
				parts = append(parts, fmt.Sprintf("and %d more", len(paths)-5))
			}
			parts[len(parts)-1] += undoneMark(c.Files)
		}
		if c.Rewrote() {
			parts = append(parts, "git history"+undoneMark(c.Git))
		}
		if parts != nil {
			listed = true
			u.say("%s\n    %s", describeCheckpoint(c), strings.Join(parts, ", "))
		}
	}
	if !listed {
		u.cmd.PrintErrln("No checkpoints here yet. One is made for each prompt that changes a file.")
	}
}

func undoneMark(p undo.Part) string {
	if p.Undone {
		return " (undone)"
	}
	return ""
}

func (u undoer) undo(r undo.Request) error {
	plan, err := u.Undo(u.cmd.Context(), r)
	if errors.Is(err, undo.ErrNothing) {
		u.say("There is nothing to undo here.")
		if u.hintAtGit(nil); r.Git && u.cfg.Project() != u.cfg {
			u.say("What the repository has lost comes back if you run the same command in %s.", u.cfg.Project().Root)
		}
		return nil
	}
	if err == nil {
		err = u.carryOut("Undo", plan)
	}
	if err != nil {
		return err
	}
	u.say("Undone%s. rein redo takes that back.", exceptions(plan))
	if slices.ContainsFunc(plan.Actions, func(a *undo.Action) bool { return a.Left == undo.LeftChanged }) && !r.Git {
		u.say("rein undo %s --force also overwrites what was changed since.", plan.Checkpoint.ID)
	}
	if !r.Git {
		u.hintAtGit(plan.Checkpoint)
	}
	return nil
}

// hintAtGit speaks up if git's history was changed for any prompt back to last.
func (u undoer) hintAtGit(last *undo.Checkpoint) {
	for _, c := range u.Checkpoints {
		if c.Rewrote() && !c.Git.Undone {
			u.say("Git's commits or refs were changed, and stay as they are. rein undo --git %s brings the earlier ones back.", c.ID)
			return
		}
		if c == last {
			return
		}
	}
}

func (u undoer) redo() error {
	plan, err := u.Redo(u.cmd.Context())
	if errors.Is(err, undo.ErrNothing) {
		u.say("There is nothing to redo here.")
		return nil
	}
	if err == nil {
		err = u.carryOut("Redo", plan)
	}
	if err == nil {
		u.say("Redone%s.", exceptions(plan))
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
func (u undoer) carryOut(verb string, plan *undo.Plan) error {
	u.say("%s %s", verb, describeCheckpoint(plan.Checkpoint))
	objects := 0
	for _, a := range plan.Actions {
		if _, name := tree.SplitGit(a.Path); a.Left == "" && (strings.Contains(name, "objects/") || plan.Git && a.After.Kind == tree.Folder) {
			objects++
		} else {
			u.show(a)
		}
	}
	if objects > 0 {
		u.say("  restore  %d of git's objects and folders", objects)
	}
	if len(plan.Actions) == 0 {
		u.say("  No file needs to change.")
	}
	if gaps := plan.Checkpoint.Gaps; len(gaps) > 0 {
		u.say("Not covered: %s", strings.Join(gaps, ", "))
	}
	if ok, err := confirm(u.cmd, "Go ahead?", false); !ok {
		return err
	}
	left, err := plan.Apply(u.cmd.Context())
	for _, a := range left {
		u.show(a)
	}
	if err != nil {
		return fmt.Errorf("%w\nOnce that is mended, run the same command again for the rest", err)
	}
	return nil
}

func (u undoer) show(a *undo.Action) {
	verb, name := "restore", u.name(a.Path)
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
	u.say("  %-8s %s", verb, name)
}

func (u undoer) diff(prefix string) error {
	var sessions []string
	for _, c := range u.Checkpoints {
		if strings.HasPrefix(c.Session, prefix) && !slices.Contains(sessions, c.Session) && len(c.Files.Paths()) > 0 {
			sessions = append(sessions, c.Session)
		}
	}
	switch {
	case len(sessions) == 0 && prefix != "":
		return fmt.Errorf("no session whose id starts with %q has changed a file in this project: rein sessions lists them", prefix)
	case len(sessions) == 0:
		u.cmd.PrintErrln("No session has changed a file here yet.")
		return nil
	case len(sessions) > 1 && prefix != "":
		return fmt.Errorf("%d sessions start with %q: give more of the id", len(sessions), prefix)
	}
	out := u.cmd.OutOrStdout()
	if term.IsTerminal(int(os.Stdout.Fd())) { // anywhere else, the patch must apply
		out = clip.InertWriter(out)
	}
	return u.Diff(u.cmd.Context(), out, sessions[0], u.cfg.Root)
}
