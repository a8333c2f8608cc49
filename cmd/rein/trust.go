package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rein/internal/window/skill"
)

func trustCommand() *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Let this folder's hooks, allow rules and .env take effect, as they now stand",
		Args:  cobra.NoArgs,
		RunE: act(func(a action, _ []string) error {
			if revoke {
				a.say("Nothing in %s is trusted now.", a.cfg.Root)
				return a.cfg.Distrust()
			}
			grants := slices.Concat(a.cfg.Grants, skill.Grants(a.cfg))
			if len(grants) == 0 {
				a.say("Nothing in %s needs trust.", a.cfg.Root)
				return nil
			}
			for _, g := range grants {
				a.say("%s\n    %s", g.Name, strings.ReplaceAll(g.Text, "\n", "\n    "))
			}
			if err := confirm(a.Command, "Trust all of this?", true); err != nil {
				return err
			}
			a.say("Trusted, until it changes. rein trust --revoke takes that back.")
			return a.cfg.Trust(grants)
		}),
	}
	cmd.Flags().BoolVar(&revoke, "revoke", false, "withdraw all trust in this folder")
	cmd.Flags().BoolP("yes", "y", false, "do not ask")
	return cmd
}
