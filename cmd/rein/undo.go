package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"rein/internal/clip"
	"rein/internal/front/history"
	"rein/internal/workspace/undo"
)

func undoCommand() *cobra.Command {
	var (
		request undo.Request
		list    bool
	)
	cmd := &cobra.Command{
		Use:   "undo [ID]",
		Short: "Take back what the agent changed for the last prompt, or for that of a checkpoint",
		Args:  cobra.MaximumNArgs(1),
		RunE: withHistory(func(ctx context.Context, h *history.History, id string) error {
			if request.ID = id; list {
				h.List()
				return nil
			}
			return h.Undo(ctx, request)
		}),
	}
	cmd.Flags().BoolVar(&list, "list", false, "list the checkpoints, the newest first")
	cmd.Flags().BoolVar(&request.Git, "git", false, "bring back commits, branches, the stash and the index, and not the files")
	cmd.Flags().BoolVar(&request.Force, "force", false, "also overwrite what was changed since; rein redo brings that back")
	cmd.Flags().BoolP("yes", "y", false, "do not ask")
	return cmd
}

func redoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "redo",
		Short: "Take back the last undo",
		Args:  cobra.NoArgs,
		RunE:  withHistory(func(ctx context.Context, h *history.History, _ string) error { return h.Redo(ctx) }),
	}
	cmd.Flags().BoolP("yes", "y", false, "do not ask")
	return cmd
}

func diffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff [SESSION]",
		Short: "Show what the agent changed in the last session, or in the one named",
		Args:  cobra.MaximumNArgs(1),
		RunE: withHistory(func(ctx context.Context, h *history.History, session string) error {
			if term.IsTerminal(int(os.Stdout.Fd())) { // anywhere else, the patch must apply
				h.Stdout = clip.InertWriter(h.Stdout)
			}
			return h.Diff(ctx, session)
		}),
	}
}

func withHistory(run func(ctx context.Context, h *history.History, argument string) error) func(*cobra.Command, []string) error {
	return act(func(a action, args []string) error {
		o := history.Options{Stdout: a.OutOrStdout(), Stderr: a.ErrOrStderr(), Confirm: func() error { return confirm(a.Command, "Go ahead?", false) }}
		return history.With(a.Context(), a.cfg, o, func(h *history.History) error { return run(a.Context(), h, optional(args)) })
	})
}
