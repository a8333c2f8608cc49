package main

import (
	"errors"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"rein/internal/clip"
	"rein/internal/crew/cron"
)

func cronCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "cron", Short: "Run prompts on a schedule, with no terminal open"}
	cmd.AddCommand(cronAddCommand(), cronListCommand(), cronRemoveCommand(), cronLogCommand(), cronRunCommand(), cronInstallCommand())
	return cmd
}

func warnIfUnserved(a action) {
	if !cron.Served(a.cfg) {
		a.PrintErrln(cron.Unserved)
	}
}

func cronListCommand() *cobra.Command {
	var all, asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List this project's jobs",
		Args:  cobra.NoArgs,
		RunE: act(func(a action, _ []string) error {
			list := cron.Jobs
			if all {
				list = cron.AllJobs
			}
			jobs, err := list(a.Context(), a.cfg)
			table := tabwriter.NewWriter(a.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, j := range jobs {
				switch prompt := clip.Line(j.Prompt, 60); {
				case asJSON:
					a.printJSON(j)
				case all:
					fmt.Fprintln(table, clip.Inert(j.ID+"\t"+j.Times()+"\t"+j.Terms.Dir+"\t"+prompt))
				default:
					fmt.Fprintln(table, clip.Inert(j.ID+"\t"+j.Times()+"\t"+prompt))
				}
			}
			if err = errors.Join(err, table.Flush()); len(jobs) > 0 {
				warnIfUnserved(a)
			} else if err == nil {
				a.PrintErrln("No jobs. rein cron add makes one, and --all lists those of every project.")
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "list the jobs of every project")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each")
	return cmd
}

func cronRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "remove ID...",
		Aliases: []string{"rm"},
		Short:   "Remove jobs, of whatever project",
		Args:    cobra.MinimumNArgs(1),
		RunE: act(func(a action, ids []string) (failed error) {
			for _, id := range ids {
				job, err := cron.Remove(a.Context(), a.cfg, id)
				if failed = errors.Join(failed, err); err == nil {
					a.note("Removed %s (%s): %s", job.ID, job.Cron, job.Prompt)
				}
			}
			return failed
		}),
	}
}
