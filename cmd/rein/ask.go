package main

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"rein/internal/clip"
)

// confirm asks a question on standard error, unless the command's --yes flag
// answers it. With no terminal, a command that is consent enough in itself goes
// ahead; any other reads its answer from standard input. A no is an error.
func confirm(cmd *cobra.Command, question string, impliedInScripts bool) error {
	if yes, _ := cmd.Flags().GetBool("yes"); yes || impliedInScripts && !term.IsTerminal(int(os.Stdin.Fd())) {
		return nil
	}
	cmd.PrintErr(question + " [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-cmd.Context().Done():
		return cmd.Context().Err()
	case word := <-answer:
		if word == "y" || word == "yes" {
			return nil
		}
	}
	cmd.PrintErrln("\nNothing was changed. --yes goes ahead without asking.")
	return exitStatus(1)
}

// atTerminal reports whether a person can be asked questions.
func atTerminal() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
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
