package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"rein"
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
	addCommands(root, args)
	root.SetFlagErrorFunc(wrongFlag)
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
	switch explained := errors.As(err, new(exitStatus)); {
	case attached && (explained || errors.Is(err, context.Canceled)): // the user has said no, or Ctrl-C
		err = errors.New("nothing was changed")
	case explained:
		err = nil
	}
	return output.String(), err
}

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
