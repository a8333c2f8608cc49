package mcp

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"rein/internal/clip"
	"rein/internal/workspace"
)

// program is the stdio transport. The workspace starts the process, and so sees
// to it that neither it nor its children outlive rein, however rein ends.
type program struct{ *server }

// Connect implements [sdk.Transport].
func (p program) Connect(ctx context.Context) (sdk.Connection, error) {
	ws := p.set.ws.Fork() // where rein started, wherever the shell has gone since
	dir := ws.Abs(p.entry.Dir)
	if p.apart { // npx, python -m and their like would run the code that they find in a project
		dir = filepath.Join(p.set.cfg.StateDir, "mcp", "run", p.key)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
	}
	ws.Chdir(dir) // a relative command is looked for there
	childEnd, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s, said := newStream(ctx), new(lastWords)
	command := workspace.Command{
		Args: append([]string{p.entry.Command}, p.entry.Args...), Dir: dir, Env: []string{"CLAUDE_PROJECT_DIR=" + p.set.cfg.Root},
		Input: childEnd, Stdout: &lines{stream: s, other: said}, Stderr: said, Unconfined: !p.confined,
	}
	for name, value := range p.entry.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	if !p.set.spawn(func() { s.end(said.account(ws.Run(s.life, command))) }) {
		childEnd.Close()
		s.end(errClosed)
	}

	writing, stopWriting := context.WithCancel(s.life)
	go func() {
		defer stdin.Close()
		s.drain(writing, func(message jsonrpc.Message, text []byte) {
			_, err := stdin.Write(append(text, '\n'))
			// A call can go to the next process. Of any other failure, the exit says more.
			if request, ok := message.(*jsonrpc.Request); ok && err != nil && request.Method == "tools/call" {
				s.receive(&jsonrpc.Response{ID: request.ID, Error: errUndelivered})
			}
		})
	}()
	kill := s.hangUp
	s.hangUp = func() {
		defer time.AfterFunc(farewell, kill).Stop()
		stopWriting()
		<-s.life.Done()
	}
	return s, nil
}

// lines takes a server's standard output, which has a message to a line.
type lines struct {
	stream *stream
	other  *lastWords
	begun  []byte
}

func (l *lines) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if len(l.begun)+len(piece) > maxMessage {
			l.begun = nil
			l.stream.end(errTooLarge)
			return 0, errTooLarge
		}
		if l.begun = append(l.begun, piece...); piece[len(piece)-1] != '\n' {
			break
		}
		if !l.stream.deliver(bytes.TrimPrefix(l.begun, []byte("\uFEFF"))) {
			_, _ = l.other.Write(l.begun) // cannot fail
		}
		l.begun = nil
	}
	return len(p), nil
}

// lastWords keeps the end of what a server prints besides its messages.
type lastWords struct {
	mu   sync.Mutex
	text string
}

func (w *lastWords) Write(p []byte) (int, error) {
	const kept = 500
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.text += string(p[max(0, len(p)-2*kept):]); len(w.text) > kept {
		// From a whole word on, since half of a key would not be known as one.
		w.text = strings.TrimLeftFunc(clip.Tail(w.text, kept), func(r rune) bool { return !unicode.IsSpace(r) })
	}
	return len(p), nil
}

// account says how the program ended.
func (w *lastWords) account(exit workspace.Exit, err error) error {
	if err != nil {
		return fmt.Errorf("it could not be run: %w", err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if words := strings.TrimSpace(strings.Join(append(exit.Notes, w.text), " ")); words != "" {
		return fmt.Errorf("it ended with exit code %d, and said: %s", exit.Code, words)
	}
	return fmt.Errorf("it ended with exit code %d", exit.Code)
}
