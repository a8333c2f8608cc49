package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"rein/internal/clip"
	"rein/internal/provider"
)

func loginCommand() *cobra.Command {
	var login provider.Login
	cmd := &cobra.Command{
		Use:   "login [PROVIDER]",
		Short: "Choose a provider, test its key and store it",
		Example: `  rein login
  rein login deepseek < key.txt
  rein login openai-chat --base-url https://example.com/v1 --model some-model`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return logIn(cmd, optional(args), login) },
	}
	cmd.Flags().StringVar(&login.BaseURL, "base-url", "", "the server's `address`, in place of the provider's own")
	cmd.Flags().StringVar(&login.Model, "model", "", "the `id` of the model to use by default")
	return cmd
}

func logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "logout PROVIDER",
		Short: "Forget a key that rein login has stored",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			providers, err := loadProviders()
			if err == nil {
				err = providers.LogOut(cmd.Context(), strings.ToLower(args[0]))
			}
			if err == nil {
				cmd.PrintErrln("The login is forgotten. The key itself works until you revoke it with the provider.")
			}
			return err
		},
	}
}

// logIn asks for what is still missing, then tests and stores the login.
func logIn(cmd *cobra.Command, name string, login provider.Login) error {
	providers, err := loadProviders()
	if err != nil {
		return err
	}
	p, err := pickProvider(cmd, providers, name)
	if err != nil {
		return err
	}
	hasNoHome := p.Model == "" // any server may be behind it
	if hasNoHome && login.BaseURL == "" && atTerminal() {
		if login.BaseURL, err = askLine(cmd, fmt.Sprintf("Address [%s]: ", providers.Address(p)), false); err != nil {
			return err
		}
	}
	question := "Key for " + p.Name + " (not shown): "
	if hasNoHome {
		question = "Key, if the server needs one (not shown): "
	}
	if login.Key, err = askLine(cmd, question, true); err != nil {
		return err
	}
	if login.Key == "" && !hasNoHome && p.KeyEnv != "" {
		return usageError{fmt.Errorf("no key was given. In a script: rein login %s < FILE", p.Name)}
	}
	if hasNoHome && !p.Local && login.Model == "" && atTerminal() {
		if login.Model, err = askLine(cmd, "Model [the server's only one]: ", false); err != nil {
			return err
		}
	}
	cmd.PrintErrln("Testing with one short request…")
	told, err := providers.LogIn(cmd.Context(), p, login)
	if err == nil {
		cmd.PrintErrln(clip.Inert(told))
	}
	return err
}

func pickProvider(cmd *cobra.Command, providers *provider.Set, name string) (p *provider.Provider, err error) {
	all := slices.Collect(providers.All)
	var names []string
	for i, p := range all {
		if names = append(names, p.Name); name == "" && atTerminal() {
			cmd.PrintErrln(clip.Inert(fmt.Sprintf("%3d  %-14s %s", i+1, p.Name, p.Title)))
		}
	}
	for asking := name == "" && atTerminal(); ; {
		if asking {
			if name, err = askLine(cmd, "Provider, by number or name: ", false); err != nil {
				return nil, err
			}
		}
		if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= len(all) {
			return all[n-1], nil
		}
		if p = providers.Find(name); p != nil {
			return p, nil
		}
		if !asking || name == "" { // what was typed may be a key, so it is not repeated
			return nil, usageError{errors.New("name a provider, as in rein login deepseek. There are: " + strings.Join(names, ", "))}
		}
		cmd.PrintErrln("That is not in the list. An empty line leaves.")
	}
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

func loadProviders() (*provider.Set, error) {
	cfg, err := loadConfig()
	if err != nil {
		return nil, err
	}
	return provider.Load(cfg)
}
