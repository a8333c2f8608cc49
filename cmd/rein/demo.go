package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"rein"
	"rein/internal/demo"
	"rein/internal/front/print"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Watch a scripted model fix a bug in a temporary folder; needs no key",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			d, err := demo.Start()
			if err != nil {
				return err
			}
			defer func() { err = cmp.Or(err, d.Close()) }()
			cmd.PrintErrf("This is a demo. The model is a script on this machine, not an AI; the loop and the tools are real.\n"+
				"It works in a temporary folder, which is removed afterwards.\n\n$ rein -p %q\n", demo.Prompt)
			if err := runPrompt(cmd, rein.Options{Dir: d.Dir, Env: d.Env, Settings: demo.Settings}, demo.Prompt, print.Text); err != nil {
				return err
			}
			cmd.PrintErrln("\nFor real work, in your own project:\n  rein login    # or set a key, such as ANTHROPIC_API_KEY\n  rein -p \"fix the bug in app.py\"")
			return d.Check()
		},
	}
}
