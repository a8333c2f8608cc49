package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rein/internal/clip"
	"rein/internal/fleet"
	"rein/internal/fleet/job"
)

func approveCommand(f *site) *cobra.Command {
	var a job.Answer
	var mark string
	cmd := &cobra.Command{
		Use:   "approve ID",
		Short: "Answer the question that a job waits on",
		Long:  "Answer the question that a job waits on, which rein-fleet status shows.\nWith no flag, what it asks to do is allowed this once.",
		Args:  needsID,
		RunE: f.withClient(func(cmd *cobra.Command, c *fleet.Client, args []string) error {
			s, err := c.Status(cmd.Context(), args[0])
			switch {
			case err != nil:
				return err
			case s.Kind != fleet.Job:
				return fmt.Errorf("%s is a %s: name one of its jobs, which rein-fleet status %[1]s lists", s.ID, s.Kind)
			case s.Question == nil:
				return fmt.Errorf("%s asks nothing: its state is %s", s.ID, s.State)
			case !strings.HasPrefix(s.Question.Mark, mark):
				return fmt.Errorf("%s has gone on to another question: rein-fleet status %[1]s shows it", s.ID)
			}
			if a, err = fit(a, *s.Question); err != nil {
				return usageError{err}
			}
			if err := c.Answer(cmd.Context(), s, a); err != nil {
				return err
			}
			given := strings.Join(a.Keys, ", ")
			if a.Denied {
				given = "no"
			}
			fmt.Fprintln(cmd.OutOrStdout(), clip.Inert(fmt.Sprintf("%s\n%s\nAnswered: %s", s.Question.Title, s.Question.Detail, strings.TrimSpace(given+" "+a.Text))))
			return nil
		}),
	}
	cmd.Flags().BoolVar(&a.Denied, "deny", false, "say no")
	cmd.Flags().StringArrayVar(&a.Keys, "choice", nil, "pick the choice with this `key`")
	cmd.Flags().StringVar(&mark, "question", "", "answer only if the job still asks the question with this `mark`, which status shows")
	cmd.Flags().StringVarP(&a.Text, "message", "m", "", "words for the model")
	return cmd
}

// fit returns the answer that the flags give to q.
func fit(a job.Answer, q job.Question) (job.Answer, error) {
	var keys []string
	for _, c := range q.Choices {
		keys = append(keys, c.Key)
	}
	switch {
	case a.Denied && len(a.Keys) > 0:
		return a, errors.New("give --deny or --choice, and not both")
	case len(a.Keys) > 1 && !q.Many:
		return a, errors.New("this question takes one --choice")
	case slices.ContainsFunc(a.Keys, func(key string) bool { return !slices.Contains(keys, key) }), !a.Denied && len(a.Keys) == 0 && a.Text == "" && !q.IsPermission():
		return a, fmt.Errorf("--choice must be one of %q", keys)
	case q.IsPermission() && slices.Contains(a.Keys, "no"):
		a.Denied, a.Keys = true, nil
	case q.IsPermission() && !a.Denied && len(a.Keys) == 0:
		a.Keys = keys[:1]
	}
	return a, nil
}

func cancelCommand(f *site) *cobra.Command {
	return &cobra.Command{
		Use:   "cancel ID",
		Short: "Stop a job or a batch, or delete a schedule",
		Args:  needsID,
		RunE: f.withClient(func(cmd *cobra.Command, c *fleet.Client, args []string) error {
			s, err := c.Cancel(cmd.Context(), args[0])
			switch {
			case err != nil:
			case s.Kind == fleet.Schedule:
				fmt.Fprintf(cmd.OutOrStdout(), "The schedule %s is deleted. A run that it has started goes on.\n", s.ID)
			default:
				fmt.Fprintf(cmd.OutOrStdout(), "%s is being stopped. What it has done so far can still be fetched.\n", s.ID)
			}
			return err
		}),
	}
}
