package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"rein"
	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/crew/worktree"
	"rein/internal/guard/permission"
	"rein/internal/jsonx"
)

// enterWorktree moves the process to the worktree that o names, if any, since
// the terminal and its slash commands go by the process's folder.
func enterWorktree(o *rein.Options) error {
	if o.Worktree == "" {
		return nil
	}
	dir, err := rein.WorkDir(*o)
	if err != nil {
		return err
	}
	files := []*string{&o.Settings}
	for i := range o.MCPConfig {
		files = append(files, &o.MCPConfig[i])
	}
	for _, file := range files {
		if _, err := os.Stat(*file); err == nil { // else it is JSON
			if *file, err = filepath.Abs(*file); err != nil {
				return err
			}
		}
	}
	o.Worktree = ""
	return os.Chdir(dir)
}

// worktreeKeeper is a command at work on the project's worktrees.
type worktreeKeeper struct {
	*worktree.Repo
	cmd *cobra.Command
}

func worktreeCommands() []*cobra.Command {
	top := worktreeCommand("worktrees", "List, show and clean the project's worktrees", cobra.NoArgs, worktreeKeeper.list)
	list := worktreeCommand("list", "List the worktrees, and what each holds that has not landed", cobra.NoArgs, worktreeKeeper.list)
	for _, cmd := range []*cobra.Command{top, list} {
		cmd.Flags().Bool("json", false, "print one JSON object for each")
	}
	clean := worktreeCommand("clean [NAME...]", "Remove the worktrees, or those named, whose work has all landed", cobra.ArbitraryArgs, worktreeKeeper.clean)
	clean.Flags().Bool("force", false, "remove those named with their branches, whatever they hold")
	clean.Flags().BoolP("yes", "y", false, "with --force, do not ask")
	top.AddCommand(list, worktreeCommand("show NAME", "Show where a worktree is, and its work as a diff", cobra.ExactArgs(1), worktreeKeeper.show), clean)
	return []*cobra.Command{top}
}

func worktreeCommand(use, short string, arguments cobra.PositionalArgs, run func(worktreeKeeper, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: arguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := config.Load(config.Options{})
			if err != nil {
				return err
			}
			mayRead, err := permission.Readable(cfg.Project(), permission.Options{})
			if err != nil {
				return err
			}
			repo, err := worktree.Open(cfg.Project(), mayRead)
			if err != nil {
				return err
			}
			return errors.Join(run(worktreeKeeper{repo, cmd}, args), repo.Close())
		},
	}
}

func (k worktreeKeeper) say(format string, args ...any) {
	fmt.Fprintln(k.cmd.OutOrStdout(), clip.Inert(fmt.Sprintf(format, args...)))
}

// describe says what a worktree holds, or why that is not known.
func (k worktreeKeeper) describe(t *worktree.Tree) (text string, s worktree.Status, err error) {
	s, err = t.Status(k.cmd.Context())
	if text = s.String(); err != nil {
		text = err.Error()
	}
	if t.InUse() {
		text = "in use; " + text
	}
	return fmt.Sprintf("%s  %s  %s\n    %s\n    %s", t.Name, t.Created.Local().Format(time.DateTime)[:16], t.Branch, t.Dir, text), s, err
}

func (k worktreeKeeper) list([]string) error {
	trees, faults := k.List()
	if len(trees) == 0 && faults == nil {
		k.cmd.PrintErrln("This project has no worktrees. rein --worktree NAME starts one.")
	}
	for _, t := range trees {
		text, s, err := k.describe(t)
		if asJSON, _ := k.cmd.Flags().GetBool("json"); !asJSON {
			k.say("%s", text)
			continue
		}
		faults = errors.Join(faults, err)
		fmt.Fprintf(k.cmd.OutOrStdout(), "%s", jsonx.Line(map[string]any{
			"name": t.Name, "dir": t.Dir, "branch": t.Branch, "base": t.Base, "created": t.Created.UTC(), "inUse": t.InUse(), "landed": err == nil && s.Landed(),
		}))
	}
	return faults
}

func (k worktreeKeeper) show(args []string) error {
	t, err := k.Get(args[0])
	if err != nil {
		return err
	}
	text, s, err := k.describe(t)
	if err != nil {
		return err
	}
	k.say("%s", text)
	patch, err := k.Diff(k.cmd.Context(), t.Base, s.Now)
	if patch != "" {
		k.say("\n%s", patch)
	}
	if patch != "" && !s.Landed() {
		k.say("\nTo take it: %s", t.TakeCommand(s.Now))
	}
	return err
}

func (k worktreeKeeper) clean(names []string) (faults error) {
	force, _ := k.cmd.Flags().GetBool("force")
	var trees []*worktree.Tree
	for _, name := range names {
		t, err := k.Get(name)
		if err != nil {
			return err
		}
		trees = append(trees, t)
	}
	switch {
	case len(names) == 0 && force:
		return usageError{errors.New("--force deletes work, so name the worktrees: rein worktrees lists them")}
	case len(names) == 0:
		trees, faults = k.List()
	case force:
		return k.discard(trees)
	}
	for _, t := range trees {
		switch kept, err := t.Remove(k.cmd.Context()); {
		case err != nil:
			faults = errors.Join(faults, err)
		case kept == "":
			k.say("Removed %s.", t.Name)
		case len(names) > 0:
			faults = errors.Join(faults, fmt.Errorf("kept %s: %s. --force removes work that has not landed", t.Dir, kept))
		default:
			k.say("Kept %s: %s.", t.Dir, kept)
		}
	}
	return faults
}

func (k worktreeKeeper) discard(trees []*worktree.Tree) error {
	for _, t := range trees {
		text, _, _ := k.describe(t) // a broken one can go too
		k.say("%s", text)
	}
	if yes, err := confirm(k.cmd, "Delete all that, for good?", true); !yes {
		return err
	}
	for _, t := range trees {
		if err := t.Discard(k.cmd.Context()); err != nil {
			return fmt.Errorf("kept %s: %w", t.Dir, err)
		}
		k.say("Removed %s.", t.Name)
	}
	return nil
}
