// Command rein is a coding agent for the terminal.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"rein/internal/clip"
)

func main() { os.Exit(run(os.Args[1:])) }

// exitStatus is an error that has been explained already.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// usageError is a fault in the command line itself.
type usageError struct{ error }

func wrongUse(cmd *cobra.Command, err error) error {
	return usageError{fmt.Errorf("%w. See %s --help", err, cmd.CommandPath())}
}

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// If the clean-up hangs, a later signal kills. Not the very next: a closing terminal sends two.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	// A reader that goes away must be an error to write to, not a death with no clean-up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	cmd, err := commandFor(args).ExecuteContextC(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return int(status)
	}
	if ctx.Err() != nil {
		return 130
	}
	if !errors.As(err, new(usageError)) && cmd.ValidateArgs(cmd.Flags().Args()) != nil {
		err = wrongUse(cmd, err)
	}
	fmt.Fprintln(os.Stderr, "rein:", clip.Inert(err.Error()))
	if errors.As(err, new(usageError)) {
		return 2
	}
	return 1
}

// release is set by the linker in a release. Any other build has the version
// that Go derives from the checkout.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(release, info.Main.Version, "(devel)")
	}
	return "(devel)"
}
