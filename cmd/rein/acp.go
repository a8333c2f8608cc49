package main

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"rein"
	"rein/internal/front/acp"
	"rein/internal/provider"
)

func acpCommand() *cobra.Command {
	var (
		o     rein.Options
		login bool
	)
	cmd := &cobra.Command{
		Use:   "acp",
		Short: "Serve an editor over the Agent Client Protocol",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if login {
				return logIn(cmd, "", provider.Login{})
			}
			return acp.Run(cmd.Context(), acp.Options{Agent: o, Stdin: os.Stdin, Stdout: cmd.OutOrStdout(), Version: version()})
		},
	}
	hostFlags(cmd.Flags(), &o)
	cmd.Flags().BoolVar(&login, "login", false, "do as rein login does, for an editor that can only add arguments")
	return cmd
}

// hostFlags are those of the root command that can hold for many sessions. The
// others are about one session or one task.
func hostFlags(flags *pflag.FlagSet, o *rein.Options) {
	all := new(pflag.FlagSet)
	agentFlags(all, o)
	for _, name := range []string{
		"model", "fallback-model", "effort", "system-prompt", "append-system-prompt", "agents", "mcp-config", "strict-mcp-config", "max-turns", "max-budget-usd", "verify",
	} {
		flags.AddFlag(all.Lookup(name))
	}
	permissionFlags(flags, o)
}
