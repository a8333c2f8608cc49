package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"rein"
	"rein/internal/front/inspect"
)

func permissionsCommand() *cobra.Command {
	var o rein.Options
	cmd := &cobra.Command{
		Use:   "permissions",
		Short: "List the permission rules in force here, and where each comes from",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return inspect.Rules(o, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	permissionFlags(cmd.PersistentFlags(), &o)
	cmd.AddCommand(&cobra.Command{
		Use:     "explain COMMAND",
		Short:   "Say whether a shell command would run, be asked about or be denied, and why",
		Example: `  rein permissions explain 'git status && git push'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			command := strings.Join(args, " ")
			if strings.TrimSpace(command) == "" {
				return usageError{errors.New("give the command in quotes, as in: rein permissions explain 'git push'")}
			}
			return inspect.Explain(cmd.Context(), o, command, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	})
	return cmd
}
