package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"rein"
	"rein/internal/front/print"
	"rein/internal/front/tui"
)

func teamCommands() []*cobra.Command {
	var (
		o        rein.Options
		headless bool
		format   string
	)
	cmd := &cobra.Command{
		Use:   "team [flags] [GOAL]",
		Short: "Have a lead split a goal among teammates, and merge their work",
		Example: `  rein team -n 4 "port the handlers to the new router"
  rein team -p --verify "go test ./..." "add tests for every package"`,
		Args: cobra.MaximumNArgs(1), DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkTeamFlags(cmd.Flags(), headless, print.Format(format)); err != nil {
				return usageError{err}
			}
			goal := strings.TrimSpace(strings.Join(args, " "))
			if headless {
				return runHeadless(cmd, o, goal, print.Format(format))
			}
			return runInteractive(cmd, tui.Options{Agent: o, Prompt: goal})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.IntVarP(&o.Team, "teammates", "n", 4, "the most teammates that the lead may hire")
	flags.BoolVarP(&headless, "print", "p", false, "run until the team is done, and print the lead's answer")
	flags.StringVar(&format, "output-format", "text", "with -p: text, json or stream-json")
	agentFlags(flags, &o)
	permissionFlags(flags, &o)
	flags.Lookup("max-budget-usd").Usage = "stop after spending so many `dollars` in all (default 10 for the lead and for each teammate)"
	return []*cobra.Command{cmd}
}

func checkTeamFlags(flags *pflag.FlagSet, headless bool, format print.Format) (err error) {
	flags.Visit(func(f *pflag.Flag) {
		if value := f.Value.String(); value == "" || value == "0" { // as from an unset variable, which would silently mean the default
			err = fmt.Errorf("--%s cannot be %q", f.Name, value)
		}
	})
	switch {
	case !slices.Contains([]print.Format{print.Text, print.JSON, print.StreamJSON}, format):
		return fmt.Errorf("--output-format is %q: it must be text, json or stream-json", format)
	case !headless && (format != print.Text || flags.Changed("json-schema")):
		return errors.New("--output-format and --json-schema are for programs: add -p")
	}
	return err
}
