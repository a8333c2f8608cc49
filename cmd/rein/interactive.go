package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"rein/internal/front/tui"
)

func runInteractive(cmd *cobra.Command, o tui.Options) error {
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) {
		return usageError{errors.New(`there is no terminal to talk on, so give the task with -p, as in: rein -p "fix the bug in app.py". rein --help lists the commands`)}
	}
	if err := enterWorktree(&o.Agent); err != nil {
		return err
	}
	o.Version, o.Subcommand = version(), runSubcommand
	return tui.Run(cmd.Context(), o)
}

// runSubcommand is how a slash command does what its subcommand does.
func runSubcommand(ctx context.Context, attached bool, args ...string) (string, error) {
	root := &cobra.Command{Use: "rein", SilenceErrors: true, SilenceUsage: true}
	root.AddCommand(contextCommand(), permissionsCommand())
	root.AddCommand(slices.Concat(undoCommands(), memoryCommands(), providerCommands(), taskCommands(), cronCommands(), worktreeCommands(), traceCommands())...)
	root.SetArgs(args)
	var output strings.Builder
	if attached {
		inertOutput(root)
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, os.Interrupt)
		defer stop()
	} else {
		root.SetOut(&output)
		root.SetErr(&output)
	}
	err := root.ExecuteContext(ctx)
	return output.String(), err
}
