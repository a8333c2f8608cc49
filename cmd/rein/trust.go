package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/window/skill"
)

func trustCommand() *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Let this folder's hooks, allow rules and .env take effect, as they now stand",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.Load(config.Options{})
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			if revoke {
				fmt.Fprintln(out, clip.Inert("Nothing in "+cfg.Root+" is trusted now."))
				return cfg.Distrust()
			}
			grants := slices.Concat(cfg.Grants, skill.Grants(cfg))
			if len(grants) == 0 {
				fmt.Fprintln(out, clip.Inert("Nothing in "+cfg.Root+" needs trust."))
				return nil
			}
			for _, g := range grants {
				fmt.Fprintln(out, clip.Inert(g.Name+"\n    "+strings.ReplaceAll(g.Text, "\n", "\n    ")))
			}
			if ok, err := confirm(cmd, "Trust all of this?", true); !ok {
				return err
			}
			fmt.Fprintln(out, "Trusted, until it changes. rein trust --revoke takes that back.")
			return cfg.Trust(grants)
		},
	}
	cmd.Flags().BoolVar(&revoke, "revoke", false, "withdraw all trust in this folder")
	cmd.Flags().BoolP("yes", "y", false, "do not ask")
	return cmd
}
