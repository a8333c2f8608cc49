package main

import (
	"errors"

	"github.com/spf13/cobra"

	"rein/internal/front/inspect"
	"rein/internal/window/compact"
)

func contextCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "context [SESSION]",
		Short: "Show what a session's window is made of, in tokens (default: the newest)",
		Args:  cobra.MaximumNArgs(1),
		RunE: act(func(a action, args []string) error {
			entry, err := a.cfg.FindSession(optional(args))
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
				a.printJSON(report)
			} else {
				inspect.Window(a.OutOrStdout(), report)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}
