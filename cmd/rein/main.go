// Command rein is a coding agent for the terminal.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"rein"
	"rein/internal/clip"
)

func main() { os.Exit(run(os.Args[1:])) }

// exitStatus is an error that has been explained already.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// usageError is a fault in the command line itself.
type usageError struct{ error }

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// If the clean-up hangs, a later signal kills. Not the very next: a closing terminal sends two.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	// A reader that goes away must be an error to write to, not a death with no clean-up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	root := rootCommand(args, new(rein.Options))
	if !isPrompt(args) {
		root.AddCommand(demoCommand(), sessionsCommand(), contextCommand(), trustCommand(), permissionsCommand(), teamCommand(args))
		root.AddCommand(slices.Concat(undoCommands(), memoryCommands(), providerCommands(), taskCommands(), cronCommands(), worktreeCommands(),
			mcpCommands(), acpCommands(), traceCommands(), evalCommands(), serveCommands())...)
	}
	if target, rest, err := root.Find(args); err == nil && target == root {
		args = spreadLists(root.Flags(), args)
	} else if err == nil && target.Name() == "team" {
		args = append([]string{"team"}, spreadLists(target.Flags(), rest)...)
	}
	root.SetArgs(args)
	root.SetFlagErrorFunc(func(c *cobra.Command, err error) error {
		return usageError{fmt.Errorf("%w. See %s --help", err, c.CommandPath())}
	})
	err := root.ExecuteContext(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return int(status)
	}
	if ctx.Err() != nil {
		return 130
	}
	fmt.Fprintln(os.Stderr, "rein:", clip.Inert(err.Error()))
	if errors.As(err, new(usageError)) {
		return 2
	}
	return 1
}

// isPrompt reports whether -p makes a word such as "undo" the prompt, and not a
// command. rein team has a -p of its own, and what follows -- is no flag of rein's.
func isPrompt(args []string) bool {
	i := slices.IndexFunc(args, func(arg string) bool { return arg == "-p" || arg == "--print" || arg == "--" })
	return i >= 0 && args[i] != "--" && args[0] != "team"
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
