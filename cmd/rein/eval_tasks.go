package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"rein/internal/clip"
	"rein/internal/eval"
)

func (f *evalFlags) newCommand() *cobra.Command {
	var id, check string
	cmd := &cobra.Command{
		Use:     "new DIR --check COMMAND",
		Short:   "Turn a past session into a task",
		Example: `  rein eval new evals/empty-cart --check 'go test ./cart'`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if strings.TrimSpace(check) == "" {
				return usageError{errors.New("a task needs a check: give a command that passes only once the work is done, as in --check 'go test ./...'")}
			}
			lab, err := eval.Open(cmd.Context(), f.lab)
			if err != nil {
				return err
			}
			defer lab.Close()
			if err := lab.FromSession(cmd.Context(), id, args[0], check); err != nil {
				return err
			}
			cmd.PrintErrln(clip.Inert("The task is in " + args[0] + ". Read its task.md: the prompt must say all that the check asks for."))
			return f.verify(cmd, lab, args[0])
		},
	}
	cmd.Flags().StringVar(&id, "session", "", "the start of the session's `id` (default the newest in this folder)")
	cmd.Flags().StringVar(&check, "check", "", "the `command` that passes only if the task is solved")
	return cmd
}

func (f *evalFlags) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify [DIR]",
		Short: "Test that each check fails at the start and passes on the reference solution",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			lab, err := eval.Open(cmd.Context(), f.lab)
			if err != nil {
				return err
			}
			defer lab.Close()
			return f.verify(cmd, lab, strings.Join(args, ""))
		},
	}
}

func (f *evalFlags) verify(cmd *cobra.Command, lab *eval.Lab, dir string) error {
	tasks, status := f.load(cmd, lab, dir)
	for _, t := range tasks {
		line := "ok       " + t.Name
		if lacking := lab.Lacks(t); lacking != "" {
			line = fmt.Sprintf("skipped  %s: needs %s", t.Name, lacking)
		} else if err := lab.Verify(cmd.Context(), t); cmd.Context().Err() != nil {
			return cmd.Context().Err()
		} else if err != nil {
			line, status = fmt.Sprintf("FAULTY   %s: %v", t.Name, err), exitStatus(1)
		} else if !t.HasSolution() {
			line += ", but no reference solution shows that the check can pass"
		}
		fmt.Fprintln(cmd.OutOrStdout(), clip.Inert(line))
	}
	return status
}

func evalExportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "export DIR",
		Short: "Write the built-in tasks to a new folder, to read and to copy",
		Args:  cobra.ExactArgs(1),
		RunE:  func(_ *cobra.Command, args []string) error { return eval.WriteBuiltin(args[0]) },
	}
}
