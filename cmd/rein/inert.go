package main

import (
	"os"

	"github.com/spf13/cobra"

	"rein/internal/clip"
)

// inertOutput sees to it that nothing which root or a subcommand prints can act
// on a terminal. The few streams that are left out make their own text inert.
func inertOutput(root *cobra.Command) {
	root.SetOut(clip.InertWriter(os.Stdout))
	root.SetErr(clip.InertWriter(os.Stderr))
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "diff": // it must apply as a patch
			cmd.SetOut(os.Stdout)
		case "trace": // its tree has colours
			cmd.PreRun = func(cmd *cobra.Command, _ []string) {
				if !cmd.Flags().Changed("html") {
					cmd.SetOut(os.Stdout)
				}
			}
		case "eval": // it redraws its bar
			cmd.SetErr(os.Stderr)
		}
	}
}
