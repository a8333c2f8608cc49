package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"rein/internal/clip"
	"rein/internal/fleet"
	"rein/internal/fleet/job"
	"rein/internal/jsonx"
)

// view says how a status is shown.
type view struct{ json, wait bool }

func statusCommand(f *site) *cobra.Command {
	var v view
	var most int
	cmd := &cobra.Command{
		Use:   "status [ID]",
		Short: "Show a job, a batch or a schedule, or list the latest",
		Args: func(cmd *cobra.Command, args []string) error {
			if most < 1 || most > 1000 {
				return usageError{errors.New("--number must be from 1 to 1000")}
			}
			if len(args) == 0 && !v.wait {
				return nil
			}
			return needsID(cmd, args)
		},
		RunE: f.withClient(func(cmd *cobra.Command, c *fleet.Client, args []string) error {
			if len(args) == 1 {
				return show(cmd, c, args[0], v)
			}
			list, err := c.List(cmd.Context(), most)
			switch {
			case err != nil:
			case v.json:
				_, err = cmd.OutOrStdout().Write(jsonx.Line(append([]fleet.Status{}, list...)))
			case len(list) == 0:
				fmt.Fprintln(cmd.OutOrStdout(), "There are no jobs. rein-fleet submit starts one.")
			default:
				table(cmd.OutOrStdout(), list)
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&v.json, "json", false, "print JSON")
	cmd.Flags().BoolVar(&v.wait, "wait", false, "wait for the end, and exit with 1 unless it succeeds")
	cmd.Flags().IntVarP(&most, "number", "n", 20, "how many to list")
	return cmd
}

func show(cmd *cobra.Command, c *fleet.Client, id string, v view) error {
	if v.wait {
		if err := await(cmd, c, id); err != nil {
			return err
		}
	}
	s, err := c.Status(cmd.Context(), id)
	switch {
	case err != nil:
		return err
	case v.json:
		_, err = cmd.OutOrStdout().Write(jsonx.Line(s))
	default:
		_, err = io.WriteString(cmd.OutOrStdout(), clip.Inert(describe(s)))
	}
	if err == nil && v.wait && s.State != job.Succeeded {
		return errUnsuccessful
	}
	return err
}

// await returns at the end. Meanwhile it says how things stand, since a
// question would otherwise wait unseen.
func await(cmd *cobra.Command, c *fleet.Client, id string) error {
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- c.Wait(ctx, id) }()
	const least, forEachJob = 5 * time.Second, 50 * time.Millisecond
	for pause, said := least, ""; ; {
		select {
		case err := <-ended:
			return err
		case <-time.After(pause):
		}
		s, err := c.Status(ctx, id)
		if err != nil {
			continue // if it lasts, the wait fails too
		}
		line := headline(s)
		for _, waiting := range append(s.Jobs, s) {
			if waiting.Question != nil {
				line += fmt.Sprintf("\n  %s asks: %s See rein-fleet status %[1]s", waiting.ID, waiting.Question.Title)
			}
		}
		if pause = max(least, time.Duration(len(s.Jobs))*forEachJob); line != said && !s.State.Ended() {
			said = line
			fmt.Fprintln(cmd.ErrOrStderr(), clip.Inert(line))
		}
	}
}

func headline(s fleet.Status) string {
	if s.Kind == fleet.Schedule {
		return s.ID + ": " + note(s)
	}
	text := fmt.Sprintf("%s: %s", s.ID, s.State)
	if s.Reason != "" {
		text += " (" + s.Reason + ")"
	}
	var counts []string
	for _, state := range []job.State{job.Succeeded, job.Failed, job.Cancelled, job.Skipped, job.Running, job.Waiting, job.Queued, job.Pending} {
		if n := len(slices.DeleteFunc(slices.Clone(s.Jobs), func(j fleet.Status) bool { return j.State != state })); n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", state))
		}
	}
	if len(counts) > 0 {
		text += fmt.Sprintf(", of %d jobs %s", len(s.Jobs), strings.Join(counts, ", "))
	}
	return fmt.Sprintf("%s · %d steps · $%.2f", text, s.Steps, s.USD)
}

func describe(s fleet.Status) string {
	var text strings.Builder
	say := func(format, value string) {
		if value != "" {
			fmt.Fprintf(&text, format+"\n", strings.TrimSpace(value))
		}
	}
	say("%s", headline(s))
	if len(s.Jobs) > 0 {
		text.WriteString("\n")
		table(&text, s.Jobs)
	}
	say("On %s", s.Worker)
	if s.Attempt > 1 {
		say("Attempt %s", fmt.Sprint(s.Attempt))
	}
	say("Error: %s", s.Error)
	say("%s", s.Detail)
	say("\n%s\n", s.Answer)
	if s.State == job.Queued && s.Attempt <= 1 {
		say("%s", "It starts once a worker of its queue has a free slot.")
	}
	if q := s.Question; q != nil {
		say("\n%s", q.Title+"\n"+q.Detail)
		text.WriteString("\n")
		for _, c := range q.Choices {
			say("  %s", c.Key+": "+c.Label)
		}
		say("\nTo answer: %s", fmt.Sprintf("rein-fleet approve %s --question %.8s, with --choice KEY, --deny or -m WORDS", s.ID, q.Mark))
	}
	say("Pushed to %s", s.Pushed)
	switch {
	case s.Commit != "":
		say("%s", fmt.Sprintf("The work is commit %.12s: rein-fleet fetch %s", s.Commit, s.ID))
	case s.Kind == fleet.Job && s.State == job.Succeeded:
		say("%s", "No file was changed.")
	case s.State.Ended() && s.Checkpoint != "":
		say("For what it had saved: rein-fleet fetch %s", s.ID)
	}
	return text.String()
}

func table(w io.Writer, list []fleet.Status) {
	t := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(t, "ID\tKIND\tSTATE\tSTEPS\tCOST\tNOTE")
	for _, s := range list {
		fmt.Fprintf(t, "%s\t%s\t%s\t%d\t$%.2f\t%s\n", clip.Inert(s.ID), s.Kind, s.State, s.Steps, s.USD, clip.Inert(clip.Line(note(s), 100)))
	}
	_ = t.Flush() // there is nowhere else to say it
}

// note is what matters most about s, beside its state.
func note(s fleet.Status) string {
	switch {
	case s.Kind == fleet.Schedule && s.Next.IsZero():
		return "never runs again"
	case s.Kind == fleet.Schedule:
		return "runs next at " + s.Next.UTC().Format("2006-01-02 15:04:05 UTC")
	case s.Question != nil:
		return s.Question.Title + " " + s.Question.Detail
	case s.Pushed != "":
		return "pushed to " + s.Pushed
	case s.State == job.Succeeded && s.Kind == fleet.Job:
		return cmp.Or(clip.Head(s.Commit, 12), "no changes")
	default:
		return cmp.Or(s.Error, s.Reason, s.Worker)
	}
}
