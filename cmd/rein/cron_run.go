package main

import (
	"strings"

	"github.com/spf13/cobra"

	"rein"
	"rein/internal/clip"
)

func cronRunCommand() *cobra.Command {
	var once bool
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Fire the jobs of all your projects, until stopped",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			say := func(line string) { cmd.PrintErrln(clip.Inert(strings.TrimSpace(line))) }
			if !once {
				say("Serving the jobs of all your projects (rein cron list --all). Ctrl-C stops.")
			}
			return rein.RunSchedules(cmd.Context(), rein.ScheduleOptions{
				Once: once,
				OnRun: func(run rein.ScheduledRun) {
					say(cronRunLine(run) + "  in " + run.Dir + "  " + clip.Line(run.Detail, 1000))
				},
				OnError: func(err error) { say("rein: " + err.Error()) },
			})
		},
	}
	cmd.Flags().BoolVar(&once, "once", false, "run what is due now, and exit")
	return cmd
}
