package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/jsonx"
)

// action is a subcommand at work, with the settings of the folder that it runs in.
type action struct {
	*cobra.Command
	cfg *config.Config
}

// act makes run a subcommand's RunE.
func act(run func(a action, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, err := loadConfig()
		if err != nil {
			return err
		}
		out := &checkedWriter{Writer: cmd.OutOrStdout()}
		cmd.SetOut(out)
		return cmp.Or(run(action{cmd, cfg}, args), out.err)
	}
}

// checkedWriter remembers a failed write, so that a full disk is not taken for
// an empty result. A reader that has had enough, such as head, is no failure.
type checkedWriter struct {
	io.Writer
	err error
}

func (w *checkedWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil && !errors.Is(err, syscall.EPIPE) {
		w.err = fmt.Errorf("the output cannot be written: %w", err)
	}
	return n, err
}

func loadConfig() (*config.Config, error) { return config.Load(config.Options{}) }

// say prints a line of the result.
func (a action) say(format string, args ...any) {
	fmt.Fprintln(a.OutOrStdout(), clip.Inert(fmt.Sprintf(format, args...)))
}

// note prints a line for the user, which a pipe should not get.
func (a action) note(format string, args ...any) {
	a.PrintErrln(clip.Inert(fmt.Sprintf(format, args...)))
}

func (a action) printJSON(v any) { fmt.Fprintf(a.OutOrStdout(), "%s", jsonx.Line(v)) }

// flag reports whether a boolean flag is set.
func (a action) flag(name string) bool { return a.Flag(name).Value.String() == "true" }

// optional returns the one argument that may be left out.
func optional(args []string) string { return strings.Join(args, "") }
