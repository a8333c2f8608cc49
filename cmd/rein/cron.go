package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/crew/cron"
	"rein/internal/guard/permission"
	"rein/internal/jsonx"
)

func cronCommands() []*cobra.Command {
	cmd := &cobra.Command{
		Use:   "cron",
		Short: "Run prompts on a schedule, with no terminal open",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(cronAddCommand(), cronListCommand(), cronRemoveCommand(), cronLogCommand(), cronRunCommand(), cronInstallCommand())
	return []*cobra.Command{cmd}
}

// cronAction is a command's RunE that needs the project's configuration.
func cronAction(run func(*cobra.Command, *config.Config, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, err := config.Load(config.Options{})
		if err != nil {
			return err
		}
		return run(cmd, cfg, args)
	}
}

func cronAddCommand() *cobra.Command {
	var (
		terms cron.Terms
		once  bool
	)
	cmd := &cobra.Command{
		Use:   "add 'SCHEDULE' 'PROMPT'",
		Short: "Add a job that runs in this folder",
		Example: `  rein cron add '30 9 * * mon-fri' 'Run the tests, and explain any failure'
  rein cron add 'TZ=Asia/Tokyo @daily' 'List the TODOs that are new'
  rein cron add '@every 2h' '...'
  rein cron add '@at 2030-01-31 15:30' '...'`,
		RunE: cronAction(func(cmd *cobra.Command, cfg *config.Config, args []string) error {
			if len(args) != 2 {
				return usageError{errors.New(`give a schedule and a prompt, each in quotes: rein cron add '30 9 * * *' 'Run the tests'`)}
			}
			if cmd.Flags().Changed("max-budget-usd") && (terms.USD <= 0 || math.IsNaN(terms.USD)) {
				return usageError{errors.New("--max-budget-usd must be more than 0")}
			}
			job, err := cron.NewJob(args[0], args[1], once)
			if err != nil {
				return usageError{err}
			}
			if job.Terms, err = settleTerms(cfg, terms); err != nil {
				return err
			}
			if job, err = cron.Add(cmd.Context(), cfg, job); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), job.ID)
			cmd.PrintErrf("Added: %s, in %s mode.\n", clip.Inert(job.Times()), job.Terms.Mode)
			warnIfUnserved(cmd, cfg)
			return nil
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&once, "once", false, "fire at the next match only")
	flags.StringVar(&terms.Model, "model", "", "the model's `id` (default: that of the settings at each run)")
	flags.Float64Var(&terms.USD, "max-budget-usd", 0, "stop each run after so many `dollars` (default 2)")
	flags.StringVar(&terms.Mode, "permission-mode", "", "`mode`: sandbox, default, acceptEdits, plan or dontAsk")
	flags.StringArrayVar(&terms.Allow, "allowedTools", nil, "`rules` for what runs although it would ask")
	flags.StringArrayVar(&terms.Deny, "disallowedTools", nil, "`rules` for what never runs")
	flags.StringSliceVar(&terms.AllowNet, "allow-net", nil, "let commands reach the package registries or, as --allow-net=a.com,b.com, these `hosts`")
	flags.Lookup("allow-net").NoOptDefVal = "registries"
	return cmd
}

// settleTerms checks the rules now, while the user is there, and fixes the
// mode, so that no later setting can take a job out of the sandbox.
func settleTerms(cfg *config.Config, t cron.Terms) (_ cron.Terms, err error) {
	gate, err := permission.New(cfg, cfg.Workspace(), permission.Options{Mode: t.Mode, Allow: t.Allow, Deny: t.Deny, AllowNet: t.AllowNet})
	if err != nil {
		return t, err
	}
	if _, ignored := gate.Rules(); len(ignored) > 0 && strings.HasPrefix(ignored[0], "--allow") {
		return t, usageError{errors.New(strings.TrimSuffix(ignored[0], " It is ignored."))}
	}
	mode := gate.Mode()
	if mode == permission.Bypass {
		if t.Mode != "" {
			return t, usageError{errors.New("a scheduled job cannot run in bypassPermissions mode: give it what it needs with --allowedTools and --allow-net")}
		}
		mode = permission.Sandbox
	}
	t.Dir, t.Mode = cfg.Dir, string(mode)
	return t, nil
}

func warnIfUnserved(cmd *cobra.Command, cfg *config.Config) {
	if !cron.Served(cfg) {
		cmd.PrintErrln(cron.Unserved)
	}
}

func cronListCommand() *cobra.Command {
	var all, asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List this project's jobs",
		Args:  cobra.NoArgs,
		RunE: cronAction(func(cmd *cobra.Command, cfg *config.Config, _ []string) error {
			list := cron.Jobs
			if all {
				list = cron.AllJobs
			}
			jobs, err := list(cmd.Context(), cfg)
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, j := range jobs {
				switch prompt := clip.Line(j.Prompt, 60); {
				case asJSON:
					fmt.Fprintf(cmd.OutOrStdout(), "%s", jsonx.Line(j))
				case all:
					fmt.Fprintln(table, clip.Inert(j.ID+"\t"+j.Times()+"\t"+j.Terms.Dir+"\t"+prompt))
				default:
					fmt.Fprintln(table, clip.Inert(j.ID+"\t"+j.Times()+"\t"+prompt))
				}
			}
			if err = errors.Join(err, table.Flush()); len(jobs) > 0 {
				warnIfUnserved(cmd, cfg)
			} else if err == nil {
				cmd.PrintErrln("No jobs. rein cron add makes one, and --all lists those of every project.")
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
		RunE: cronAction(func(cmd *cobra.Command, cfg *config.Config, ids []string) (failed error) {
			for _, id := range ids {
				job, err := cron.Remove(cmd.Context(), cfg, id)
				if failed = errors.Join(failed, err); err == nil {
					cmd.PrintErrln(clip.Inert(fmt.Sprintf("Removed %s (%s): %s", job.ID, job.Cron, job.Prompt)))
				}
			}
			return failed
		}),
	}
}

func cronLogCommand() *cobra.Command {
	var (
		asJSON bool
		most   int
	)
	cmd := &cobra.Command{
		Use:   "log [ID]",
		Short: "Show the runs of this project's jobs, or of one, the newest first",
		Args:  cobra.MaximumNArgs(1),
		RunE: cronAction(func(cmd *cobra.Command, cfg *config.Config, ids []string) error {
			runs, err := cron.Runs(cmd.Context(), cfg)
			if err != nil {
				return err
			}
			runs = slices.DeleteFunc(runs, func(r cron.Run) bool { return len(ids) > 0 && r.Job != ids[0] })
			if len(runs) == 0 {
				cmd.PrintErrln("No runs in this project match. rein cron list shows what is due.")
			}
			for i, run := range runs {
				if i == most && most > 0 {
					cmd.PrintErrf("And %d older; -n 0 shows them all.\n", len(runs)-most)
					break
				}
				if asJSON {
					fmt.Fprintf(cmd.OutOrStdout(), "%s", jsonx.Line(run))
				} else {
					printCronRun(cmd.OutOrStdout(), run, cfg.Dir)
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
