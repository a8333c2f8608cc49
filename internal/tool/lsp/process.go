package lsp

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"rein/internal/clip"
	"rein/internal/jsonx"
	"rein/internal/workspace"
)

// process is a running language server, and what it has said.
type process struct {
	Definition
	stop  context.CancelCauseFunc
	life  context.Context // its cause says why it ended
	ended chan struct{}
	input *os.File
	// heard gets a token with each message.
	heard chan struct{}

	mu          sync.Mutex
	initialized bool
	busy        map[string]bool // the tokens of work under way
	awaited     map[string]int  // path → the version whose errors are still to come
	errors      map[string][]problem
	lastWords   string // on standard error
}

// problem is an error in a file.
type problem struct {
	path, message string
	line          int
}

func start(ctx context.Context, ws *workspace.Workspace, d Definition) (*process, error) {
	temp, err := ws.Temp()
	if err != nil {
		return nil, err
	}
	// It can reach no host, and cannot write to the project.
	env := []string{"GOPROXY=off", "CARGO_NET_OFFLINE=true", "CARGO_TARGET_DIR=" + temp}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := &process{
		Definition: d, input: ours, ended: make(chan struct{}), heard: make(chan struct{}, 1),
		busy: map[string]bool{}, awaited: map[string]int{}, errors: map[string][]problem{},
	}
	p.life, p.stop = context.WithCancelCause(ctx)
	context.AfterFunc(p.life, func() { ours.Close() }) // which also ends a write that is stuck
	output, toOutput := io.Pipe()
	go func() {
		p.stop(p.listen(bufio.NewReader(output)))
		output.Close()
	}()
	go func() {
		defer close(p.ended)
		exit, err := ws.Run(p.life, workspace.Command{Args: d.Command, Dir: ws.Root, Env: env, Input: theirs, Stdout: toOutput, Stderr: p})
		p.mu.Lock()
		defer p.mu.Unlock()
		toOutput.CloseWithError(cmp.Or(err, fmt.Errorf("it ended with status %d: %s", exit.Code, clip.Line(p.lastWords, 300))))
	}()
	root := uriOf(ws.Root)
	p.write(message{ID: json.RawMessage("1"), Method: "initialize", Params: jsonx.Encode(object{
		"processId": nil, "rootUri": root, "workspaceFolders": []object{{"uri": root, "name": "project"}}, "initializationOptions": d.Options,
		"capabilities": object{"window": object{"workDoneProgress": true}, "textDocument": object{"publishDiagnostics": object{"versionSupport": true}}},
	})})
	if !p.await(startLimit, 0, func() bool { return p.initialized }) {
		p.stop(errors.New("it did not answer"))
		<-p.ended
		return nil, context.Cause(p.life)
	}
	p.notify("initialized", object{})
	p.notify("workspace/didChangeConfiguration", object{"settings": object{}}) // pyright does nothing before it
	return p, nil
}

// Write takes the server's standard error.
func (p *process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastWords = clip.Tail(p.lastWords+string(b), 300)
	return len(b), nil
}

// write may be called from several goroutines: a file's Write is atomic among them.
func (p *process) write(m message) {
	stuck := time.AfterFunc(startLimit, func() { p.stop(errors.New("it stopped reading")) })
	defer stuck.Stop()
	_, _ = p.input.Write(m.frame()) // a server that has gone ends life
}

func (p *process) notify(method string, params object) {
	p.write(message{Method: method, Params: jsonx.Encode(params)})
}

func (p *process) listen(r *bufio.Reader) error {
	for {
		m, err := readMessage(r)
		switch {
		case err != nil:
			return err
		case m.Method == "" && gjson.ParseBytes(m.Error).IsObject(): // some send null beside a result
			return errors.New(gjson.GetBytes(m.Error, "message").Str)
		case m.Method != "" && m.ID != nil:
			go p.write(message{ID: m.ID, Result: emptyAnswer(m)})
		case m.Method == "" || m.Method == "$/progress" || m.Method == "textDocument/publishDiagnostics":
			p.take(m)
			select {
			case p.heard <- struct{}{}:
			default:
			}
		}
	}
}

// emptyAnswer leaves whatever a server asks to its own defaults.
func emptyAnswer(request message) json.RawMessage {
	if request.Method == "workspace/configuration" {
		return jsonx.Encode(make([]any, len(gjson.GetBytes(request.Params, "items").Array())))
	}
	return json.RawMessage("null")
}

func (p *process) take(m message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch params := gjson.ParseBytes(m.Params); m.Method {
	case "":
		p.initialized = true
	case "$/progress":
		if token := params.Get("token").String(); params.Get("value.kind").Str == "end" {
			delete(p.busy, token)
		} else if params.Get("value.kind").Str == "begin" && !strings.HasPrefix(params.Get("value.title").Str, "Error") { // gopls shows a lasting fault so
			p.busy[token] = true
		}
	default:
		path := pathOf(params.Get("uri").Str)
		if version := params.Get("version"); version.Type != gjson.Number || int(version.Int()) >= p.awaited[path] {
			delete(p.awaited, path)
		}
		delete(p.errors, path)
		for _, d := range params.Get("diagnostics").Array() {
			if d.Get("severity").Int() <= 1 { // an error, or of no stated kind
				p.errors[path] = append(p.errors[path], problem{path, d.Get("message").Str, int(d.Get("range.start.line").Int()) + 1})
			}
		}
	}
}

// await reports whether done, which runs under the lock, came to hold within
// the limit and the server then kept silent for quiet.
func (p *process) await(limit, quiet time.Duration, done func() bool) bool {
	deadline := time.After(limit)
	for {
		var silence <-chan time.Time
		p.mu.Lock()
		if done() {
			silence = time.After(quiet)
		}
		p.mu.Unlock()
		select {
		case <-p.heard:
		case <-silence:
			return true
		case <-deadline:
			return false
		case <-p.life.Done():
			return false
		}
	}
}
