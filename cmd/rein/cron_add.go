package main

import (
	"errors"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"rein/internal/config"
	"rein/internal/crew/cron"
	"rein/internal/guard/permission"
)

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
		RunE: act(func(a action, args []string) error {
			if len(args) != 2 {
				return usageError{errors.New(`give a schedule and a prompt, each in quotes: rein cron add '30 9 * * *' 'Run the tests'`)}
			}
			if a.Flags().Changed("max-budget-usd") && (terms.USD <= 0 || math.IsNaN(terms.USD)) {
				return usageError{errors.New("--max-budget-usd must be more than 0")}
			}
			job, err := cron.NewJob(args[0], args[1], once)
			if err != nil {
				return usageError{err}
			}
			if job.Terms, err = settleTerms(a.cfg, terms); err != nil {
				return err
			}
			if job, err = cron.Add(a.Context(), a.cfg, job); err != nil {
				return err
			}
			a.say("%s", job.ID)
			a.note("Added: %s, in %s mode.", job.Times(), job.Terms.Mode)
			warnIfUnserved(a)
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
