package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// explainArguments has cmd, and each command below it, refuse wrong arguments in
// words that say what it takes. Cobra only counts them, and a command that
// merely groups others would answer any word with its help, and succeed.
func explainArguments(cmd *cobra.Command) {
	if !cmd.Runnable() {
		cmd.Args, cmd.RunE = cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	if check := cmd.Args; check != nil && cmd.Name() != "team" { // which takes a prompt, as the root does
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if check(cmd, args) == nil {
				return nil
			}
			return wrongArguments(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		explainArguments(sub)
	}
}

func wrongArguments(cmd *cobra.Command, args []string) error {
	var verbs []string
	for _, sub := range cmd.Commands() {
		verbs = append(verbs, sub.Name())
	}
	_, takes, _ := strings.Cut(strings.Replace(cmd.Use, " [flags]", "", 1), " ")
	switch {
	case takes != "" && len(args) == 0:
		return fmt.Errorf("%s needs %s", cmd.CommandPath(), takes)
	case takes != "":
		return fmt.Errorf("%s takes %s, but the number of arguments is %d", cmd.CommandPath(), takes, len(args)) // one may be a key
	case verbs != nil:
		return fmt.Errorf("%s has no command %q: it has %s", cmd.CommandPath(), args[0], strings.Join(verbs, ", "))
	default:
		return fmt.Errorf("%s takes no arguments", cmd.CommandPath())
	}
}

// wrongFlag says what a flag takes, where pflag would name the Go function that failed.
func wrongFlag(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		flag := invalid.GetFlag()
		kinds := map[string]string{"int": "a whole number", "float64": "a number", "bool": "true or false", "duration": "a time such as 90s or 5m"}
		if kind := kinds[flag.Value.Type()]; kind != "" {
			err = fmt.Errorf("--%s is %q: it must be %s", flag.Name, invalid.GetValue(), kind)
		}
	}
	return wrongUse(cmd, err)
}
