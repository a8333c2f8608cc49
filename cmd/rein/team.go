package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"rein"
	"rein/internal/crew/team"
)

// teamCommand is the root command with one more flag.
func teamCommand(commandLine []string) *cobra.Command {
	var o rein.Options
	cmd := rootCommand(commandLine, &o)
	cmd.Use, cmd.Short = "team [flags] [GOAL]", "Have a lead split a goal among teammates, and merge their work"
	cmd.Example = `  rein team -n 4 "port the handlers to the new router"
  rein team -p --verify "go test ./..." "add tests for every package"`
	cmd.Flags().IntVarP(&o.Team, "teammates", "n", 4, "the most teammates that the lead may hire")
	cmd.Flag("max-budget-usd").Usage = "stop after spending so many `dollars` in all (default 10 for the lead and for each teammate)"
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if o.Team < 1 || o.Team > team.MaxSize {
			return usageError{fmt.Errorf("--teammates cannot be %d: it must be from 1 to %d", o.Team, team.MaxSize)}
		}
		return nil
	}
	return cmd
}
