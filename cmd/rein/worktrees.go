package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"rein/internal/crew/worktree"
	"rein/internal/guard/permission"
)

// worktreeKeeper is an action on the project's worktrees.
type worktreeKeeper struct {
	*worktree.Repo
	action
}

func worktreesCommand() *cobra.Command {
	top := worktreeVerb("worktrees", "List, show and clean the project's worktrees", cobra.NoArgs, worktreeKeeper.list)
	list := worktreeVerb("list", "List the worktrees, and what each holds that has not landed", cobra.NoArgs, worktreeKeeper.list)
	for _, cmd := range []*cobra.Command{top, list} {
		cmd.Flags().Bool("json", false, "print one JSON object for each")
	}
	clean := worktreeVerb("clean [NAME...]", "Remove the worktrees, or those named, whose work has all landed", cobra.ArbitraryArgs, worktreeKeeper.clean)
	clean.Flags().Bool("force", false, "remove those named with their branches, whatever they hold")
	clean.Flags().BoolP("yes", "y", false, "with --force, do not ask")
	top.AddCommand(list, worktreeVerb("show NAME", "Show where a worktree is, and its work as a diff", cobra.ExactArgs(1), worktreeKeeper.show), clean)
	return top
}

func worktreeVerb(use, short string, arguments cobra.PositionalArgs, run func(worktreeKeeper, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: arguments,
		RunE: act(func(a action, args []string) error {
			mayRead, err := permission.Readable(a.cfg.Project(), permission.Options{})
			if err != nil {
				return err
			}
			repo, err := worktree.Open(a.cfg.Project(), mayRead)
			if err != nil {
				return err
			}
			return errors.Join(run(worktreeKeeper{repo, a}, args), repo.Close())
		}),
	}
}

// describe says what a worktree holds, or why that is not known.
func (k worktreeKeeper) describe(t *worktree.Tree) (text string, s worktree.Status, err error) {
	s, err = t.Status(k.Context())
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
		k.PrintErrln("This project has no worktrees. rein --worktree NAME starts one.")
	}
	for _, t := range trees {
		text, s, err := k.describe(t)
		if !k.flag("json") {
			k.say("%s", text)
			continue
		}
		faults = errors.Join(faults, err)
		k.printJSON(map[string]any{
			"name": t.Name, "dir": t.Dir, "branch": t.Branch, "base": t.Base, "created": t.Created.UTC(), "inUse": t.InUse(), "landed": err == nil && s.Landed(),
		})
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
	patch, err := k.Diff(k.Context(), t.Base, s.Now)
	if patch != "" {
		k.say("\n%s", patch)
	}
	if patch != "" && !s.Landed() {
		k.say("\nTo take it: %s", t.TakeCommand(s.Now))
	}
	return err
}

func (k worktreeKeeper) clean(names []string) (faults error) {
	force := k.flag("force")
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
		switch kept, err := t.Remove(k.Context()); {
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
	if err := confirm(k.Command, "Delete all that, for good?", true); err != nil {
		return err
	}
	for _, t := range trees {
		if err := t.Discard(k.Context()); err != nil {
			return fmt.Errorf("kept %s: %w", t.Dir, err)
		}
		k.say("Removed %s.", t.Name)
	}
	return nil
}
