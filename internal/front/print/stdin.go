package print

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"rein/internal/textfile"
)

// stdinPatience is how long a silent pipe is waited for when there is a prompt
// without it. Many callers leave one open by accident.
const stdinPatience = 3 * time.Second

// ReadPrompt joins the prompt from the arguments with what is piped in.
func ReadPrompt(ctx context.Context, argument string, stdin *os.File, stderr io.Writer) (string, error) {
	if term.IsTerminal(int(stdin.Fd())) {
		return argument, nil
	}
	type read struct {
		data []byte
		err  error
	}
	began, done := make(chan struct{}), make(chan read, 1)
	go func() {
		in := bufio.NewReader(io.LimitReader(stdin, textfile.MaxSize+1))
		if _, err := in.Peek(1); err != nil { // empty, or closed by the caller
			done <- read{}
			return
		}
		close(began)
		data, err := io.ReadAll(in)
		done <- read{data, err}
	}()
	for patience := time.After(stdinPatience); ; {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case r := <-done:
			if r.err != nil {
				return "", fmt.Errorf("standard input cannot be read: %w", r.err)
			}
			return join(argument, r.data)
		case <-patience:
		}
		select {
		case <-began:
		default:
			if argument != "" {
				fmt.Fprintf(stderr, "rein: nothing came on standard input in %v, so it is left out. For a slow command, save its output first; to skip this wait, add </dev/null.\n", stdinPatience)
				return argument, nil
			}
		}
		fmt.Fprintln(stderr, "rein: waiting for standard input to end.")
	}
}

func join(argument string, piped []byte) (string, error) {
	if len(piped) > textfile.MaxSize {
		return "", fmt.Errorf("standard input is larger than %d MiB: save it to a file, and name the file in the prompt", textfile.MaxSize>>20)
	}
	text, err := textfile.Decode(bytes.NewReader(piped))
	if strings.ContainsRune(text, 0) {
		return "", errors.New("standard input is not text: save it to a file, and name the file in the prompt")
	}
	if strings.TrimSpace(text) == "" {
		return argument, err
	}
	return strings.TrimPrefix(argument+"\n\n"+strings.TrimRight(text, "\n"), "\n\n"), err
}
