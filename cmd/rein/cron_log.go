package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"rein/internal/clip"
	"rein/internal/crew/cron"
)

func cronLogCommand() *cobra.Command {
	var (
		asJSON bool
		most   int
	)
	cmd := &cobra.Command{
		Use:   "log [ID]",
		Short: "Show the runs of this project's jobs, or of one, the newest first",
		Args:  cobra.MaximumNArgs(1),
		RunE: act(func(a action, ids []string) error {
			runs, err := cron.Runs(a.Context(), a.cfg)
			if err != nil {
				return err
			}
			runs = slices.DeleteFunc(runs, func(r cron.Run) bool { return len(ids) > 0 && r.Job != ids[0] })
			if len(runs) == 0 {
				a.PrintErrln("No runs in this project match. rein cron list shows what is due.")
			}
			for i, run := range runs {
				if i == most && most > 0 {
					a.PrintErrf("And %d older; -n 0 shows them all.\n", len(runs)-most)
					break
				}
				if asJSON {
					a.printJSON(run)
				} else {
					printCronRun(a.OutOrStdout(), run, a.cfg.Dir)
				}
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each")
	cmd.Flags().IntVarP(&most, "limit", "n", 20, "show at most so many; 0 for no limit")
	return cmd
}

// printCronRun describes a run to someone who is in the directory dir.
func printCronRun(w io.Writer, run cron.Run, dir string) {
	text := cronRunLine(run) + "  " + clip.Line(run.Prompt, 60) + "\n"
	for _, line := range []string{run.Detail, clip.Line(run.Answer, 300)} {
		if line != "" {
			text += "    " + clip.Line(line, 1000) + "\n"
		}
	}
	switch {
	case run.Session == "":
	case run.Dir == dir:
		text += "    rein --resume " + run.Session + "\n"
	default:
		text += "    rein --resume " + run.Session + "  (in " + run.Dir + ")\n"
	}
	fmt.Fprint(w, clip.Inert(text))
}

func cronRunLine(run cron.Run) string {
	line := cron.Stamp(run.Started) + "  " + run.Job + "  "
	if run.Reason == "" {
		return line + "running"
	}
	line += fmt.Sprintf("%s  $%.2f", run.Reason, run.USD)
	if run.Denied > 0 {
		line += fmt.Sprintf("  %d refused", run.Denied)
	}
	return line
}
