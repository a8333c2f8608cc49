package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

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
		RunE: func(cmd *cobra.Command, args []string) error { return logIn(cmd, append(args, "")[0], login) },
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
	if name == "" && atTerminal() {
		if name, err = askLine(cmd, "Provider, by number or name: ", false); err != nil {
			return nil, err
		}
	}
	if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= len(all) {
		return all[n-1], nil
	}
	if p = providers.Find(name); p == nil { // what was typed may be a key, so it is not repeated
		return nil, usageError{errors.New("name a provider, as in rein login deepseek. There are: " + strings.Join(names, ", "))}
	}
	return p, nil
}

// askLine asks a person for one line or, with none there, reads it from standard input.
func askLine(cmd *cobra.Command, question string, secret bool) (string, error) {
	type answer struct {
		text string
		err  error
	}
	read := func() (string, error) { return bufio.NewReader(io.LimitReader(os.Stdin, 64<<10)).ReadString('\n') }
	if fd := int(os.Stdin.Fd()); secret && term.IsTerminal(fd) {
		// Echo is off before the question shows, and on again however this ends.
		state, err := term.MakeRaw(fd)
		if err != nil {
			return "", err
		}
		defer cmd.PrintErrln()
		defer func() { _ = term.Restore(fd, state) }() // nothing more could be done
		read = readHidden
	}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		cmd.PrintErr(clip.Inert(question))
	}
	answered := make(chan answer, 1)
	go func() {
		text, err := read()
		answered <- answer{text, err}
	}()
	select {
	case <-cmd.Context().Done():
		return "", cmd.Context().Err()
	case a := <-answered:
		if errors.Is(a.err, io.EOF) {
			a.err = nil
		}
		return strings.Trim(a.text, " \t\r\n\uFEFF\"'"), a.err
	}
}

// readHidden reads a line from a terminal in raw mode, where Ctrl-C is a key like any other.
func readHidden() (string, error) {
	text, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, io.Discard}, "").ReadPassword("")
	if errors.Is(err, io.EOF) {
		return "", exitStatus(130)
	}
	return text, err
}
