package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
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
	answer, _ := readInput(cmd.Context(), readLine) // no answer is a no
	if err := cmd.Context().Err(); err != nil {
		return err
	}
	if word := strings.ToLower(strings.TrimSpace(answer)); word == "y" || word == "yes" {
		return nil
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
	read := readLine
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
	text, err := readInput(cmd.Context(), read)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return strings.Trim(text, " \t\r\n\uFEFF\"'"), err
}

// readInput reads from standard input until ctx ends. At a terminal it leaves
// no read behind, which would take the keys of the screen that comes next.
func readInput(ctx context.Context, read func(io.Reader) (string, error)) (string, error) {
	in, cancel := io.Reader(os.Stdin), func() bool { return false }
	if term.IsTerminal(int(os.Stdin.Fd())) && runtime.GOOS != "windows" { // there it would turn off line editing
		reader, err := uv.NewCancelReader(os.Stdin)
		if err != nil {
			return "", err
		}
		defer reader.Close()
		in, cancel = reader, reader.Cancel
	}
	var (
		text string
		err  error
		done = make(chan struct{})
	)
	go func() {
		defer close(done)
		text, err = read(in)
	}()
	select {
	case <-done:
		return text, err
	case <-ctx.Done():
		if cancel() {
			<-done
		}
		return "", ctx.Err()
	}
}

func readLine(in io.Reader) (string, error) {
	return bufio.NewReader(io.LimitReader(in, 64<<10)).ReadString('\n')
}

// readHidden reads a line from a terminal in raw mode, where Ctrl-C is a key like any other.
func readHidden(in io.Reader) (string, error) {
	text, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{in, io.Discard}, "").ReadPassword("")
	if errors.Is(err, io.EOF) {
		return "", exitStatus(130)
	}
	return text, err
}
