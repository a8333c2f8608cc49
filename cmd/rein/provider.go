package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"rein/internal/config"
	"rein/internal/provider"
)

func providerCommands() []*cobra.Command {
	return []*cobra.Command{loginCommand(), logoutCommand(), modelsCommand(), doctorCommand()}
}

func loadProviders() (*provider.Set, error) {
	cfg, err := config.Load(config.Options{})
	if err != nil {
		return nil, err
	}
	return provider.Load(cfg)
}

// atTerminal reports whether a person can be asked questions.
func atTerminal() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
}

// orSetUp returns what start returns. If that fails for want of a provider and
// a person is there, it first guides them through rein login.
func orSetUp[T any](cmd *cobra.Command, start func() (T, error)) (T, error) {
	v, err := start()
	if !errors.Is(err, provider.ErrNoProvider) || !atTerminal() {
		return v, err
	}
	cmd.PrintErrln("rein has found no key and no local server, so it needs a provider first. Ctrl-C leaves; rein demo needs none.")
	if err := logIn(cmd, "", provider.Login{}); err != nil {
		return v, err
	}
	return start()
}
