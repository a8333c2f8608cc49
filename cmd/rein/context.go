package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/jsonx"
	"rein/internal/window/compact"
)

func contextCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "context [SESSION]",
		Short: "Show what a session's window is made of, in tokens (default: the newest)",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := config.Load(config.Options{})
			if err != nil {
				return err
			}
			entry, err := cfg.FindSession(append(args, "")[0])
			if err != nil {
				return err
			}
			report, err := compact.Measure(entry.Path)
			if err == nil && report.Tokens == 0 {
				err = errors.New("that session has sent nothing yet")
			}
			if err != nil {
				return err
			}
			if asJSON {
				_, err = cmd.OutOrStdout().Write(jsonx.Line(report))
				return err
			}
			printContext(cmd.OutOrStdout(), report)
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

func printContext(w io.Writer, r compact.Report) {
	window := "an unknown window"
	if r.Window > 0 {
		window = fmt.Sprintf("a window of %d", r.Window)
	}
	fmt.Fprintf(w, "%s: %d tokens in %s; compaction at %d, %d so far\n", clip.Inert(r.Model), r.Tokens, window, r.At, r.Compactions)
	row := func(indent, name string, tokens int) {
		fmt.Fprintf(w, "%8d %3.0f%%  %s%s\n", tokens, 100*float64(tokens)/float64(r.Tokens), indent, clip.Inert(name))
	}
	for _, group := range []string{"system prompt", "tools", "conversation", "results"} {
		parts := slices.DeleteFunc(slices.Clone(r.Parts), func(p compact.Part) bool { return p.Group != group })
		slices.SortStableFunc(parts, func(a, b compact.Part) int { return cmp.Compare(b.Tokens, a.Tokens) })
		sum := 0
		for _, p := range parts {
			sum += p.Tokens
		}
		fmt.Fprintln(w)
		row("", group, sum)
		for _, p := range parts {
			row("  ", p.Name, p.Tokens)
		}
	}
	note := "All figures are estimates."
	if r.Counted {
		note = "The total is the server's last count, plus an estimate of what came since. The parts are estimates."
	}
	fmt.Fprintln(w, "\n"+note)
}
