package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"rein"
	"rein/internal/front/inspect"
)

func doctorCommand() *cobra.Command {
	var o rein.Options
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the key, the server, the model, the sandbox and the settings, and say how to mend each fault",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !inspect.Doctor(cmd.Context(), o, cmd.OutOrStdout()) {
				return cmp.Or[error](cmd.Context().Err(), exitStatus(1))
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&o.Model, "model", "", "the `name` of the model to check, in place of the usual one")
	cmd.Flags().StringVar(&o.Settings, "settings", "", "a settings `file` or JSON object, over the others")
	return cmd
}
