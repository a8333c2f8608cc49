package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"rein/internal/workspace"
	"rein/llm/llmtest"
)

const testKey = "sk-test-0123456789abcdef"

// trial is the real program in a throw-away home and project, with a cleared
// environment and a scripted model of its own.
type trial struct {
	*testing.T
	home, dir string
	env       []string
	stdin     io.Reader
	model     *llmtest.Server
}

// newTrial marks the test as parallel. It fails the test if the model's server
// has had to refuse a request.
func newTrial(t *testing.T) *trial {
	t.Helper()
	t.Parallel()
	model, err := llmtest.Start(llmtest.Steps())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		model.Close()
		if refused := model.Refused(); len(refused) > 0 {
			t.Errorf("invalid requests: %q", refused)
		}
	})
	// A short path: some of what rein puts here has a limit on the length of its own.
	top, err := os.MkdirTemp("", "trial-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(top) })
	top = workspace.Real(top)
	tr := &trial{T: t, home: filepath.Join(top, "home"), dir: filepath.Join(top, "home", "project"), model: model}
	tr.env = []string{
		"HOME=" + tr.home, "TMPDIR=" + filepath.Join(top, "tmp"), "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8",
		"ANTHROPIC_BASE_URL=" + model.URL, "ANTHROPIC_API_KEY=" + testKey,
		"OLLAMA_HOST=127.0.0.1:0", "LLAMA_ARG_PORT=0", // so that no test finds a real local server
		"GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + os.Getenv("GOCOVERDIR"),
	}
	tr.must(os.MkdirAll(tr.dir, 0o755))
	tr.must(os.MkdirAll(filepath.Join(top, "tmp"), 0o755))
	tr.put("~/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n")
	return tr
}

func (t *trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// setenv adds NAME=value pairs. An empty value is as good as unset.
func (t *trial) setenv(pairs ...string) { t.env = append(t.env, pairs...) }

// path resolves a name that is absolute, under ~/, or in the project.
func (t *trial) path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(t.home, rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(t.dir, name)
}

func (t *trial) put(name, content string) {
	t.Helper()
	t.must(os.MkdirAll(filepath.Dir(t.path(name)), 0o755))
	t.must(os.WriteFile(t.path(name), []byte(content), 0o644))
}

// get returns a file's content, or "" if it is missing.
func (t *trial) get(name string) string {
	content, _ := os.ReadFile(t.path(name))
	return string(content)
}

func (t *trial) exists(name string) bool {
	_, err := os.Lstat(t.path(name))
	return err == nil
}

// sh runs a script in the project, as the user would, and returns its output.
func (t *trial) sh(script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-ec", script)
	cmd.Dir, cmd.Env = t.dir, t.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// process is a running rein.
type process struct {
	*exec.Cmd
	t              *trial
	stdout, stderr bytes.Buffer
}

// hangLimit only keeps a hung test from hanging the rest. It asserts no speed.
const hangLimit = 2 * time.Minute

// command prepares rein; the caller may adjust it before it starts.
func (t *trial) command(args ...string) *process {
	ctx, cancel := context.WithTimeout(t.Context(), hangLimit)
	t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, "rein", args...), t: t}
	p.Dir, p.Env, p.Stdin, p.Stdout, p.Stderr, p.WaitDelay = t.dir, t.env, t.stdin, &p.stdout, &p.stderr, time.Second
	return p
}

func (t *trial) start(args ...string) *process {
	t.Helper()
	p := t.command(args...)
	t.must(p.Start())
	return p
}

// ending is how rein ended, and what the model was asked meanwhile.
type ending struct {
	t              *trial
	code           int
	stdout, stderr string
	requests       []*llmtest.Request
}

func (p *process) wait() ending {
	p.t.Helper()
	if err := p.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		p.t.Fatalf("%v\n%s", err, &p.stderr)
	}
	return ending{p.t, p.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String(), p.t.model.Requests()}
}

// rein runs the program with these arguments, whatever its exit status.
func (t *trial) rein(args ...string) ending {
	t.Helper()
	return t.start(args...).wait()
}

// run gives rein a task, with the script as its model.
func (t *trial) run(script llmtest.Script, flags ...string) ending {
	t.Helper()
	t.model.Play(script)
	return t.rein(append([]string{"-p", "Do the task."}, flags...)...)
}

// play runs the replies, then "done". The run must get through them and succeed.
func (t *trial) play(replies ...llmtest.Reply) ending {
	t.Helper()
	return t.playWith(nil, replies...)
}

func (t *trial) playWith(flags []string, replies ...llmtest.Reply) ending {
	t.Helper()
	e := t.run(llmtest.Steps(replies...), flags...).exits(0)
	if len(e.requests) < len(replies) {
		t.Fatalf("%d requests for %d replies\n%s", len(e.requests), len(replies), e.stderr)
	}
	return e
}

// try makes each call in a step of its own, and returns their results.
func (t *trial) try(calls ...llmtest.Call) []llmtest.Result {
	t.Helper()
	return t.tryWith(nil, calls...)
}

func (t *trial) tryWith(flags []string, calls ...llmtest.Call) (results []llmtest.Result) {
	t.Helper()
	replies := make([]llmtest.Reply, len(calls))
	for i, c := range calls {
		replies[i] = llmtest.Use(c)
	}
	for _, r := range t.playWith(flags, replies...).requests[1:] {
		results = append(results, r.Results...)
	}
	if len(results) != len(calls) {
		t.Fatalf("%d results for %d calls", len(results), len(calls))
	}
	return results
}

func (e ending) exits(code int) ending {
	e.t.Helper()
	if e.code != code {
		e.t.Fatalf("exit status %d, want %d\nstdout: %s\nstderr: %s", e.code, code, e.stdout, e.stderr)
	}
	return e
}

// last is the last request that the model got.
func (e ending) last() *llmtest.Request { return e.requests[len(e.requests)-1] }

// result decodes the last line of JSON output.
func (e ending) result() (result args) {
	e.t.Helper()
	lines := slices.Collect(strings.Lines(e.stdout))
	if len(lines) == 0 || json.Unmarshal([]byte(lines[len(lines)-1]), &result) != nil {
		e.t.Fatalf("no JSON result\nstdout: %s\nstderr: %s", e.stdout, e.stderr)
	}
	return result
}

type args = map[string]any

func call(tool string, input args) llmtest.Call { return llmtest.Call{Name: tool, Input: input} }

func bash(command string) llmtest.Call { return call("Bash", args{"command": command}) }

// has asserts that text holds each of the parts.
func (t *trial) has(text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

// lacks asserts that text holds none of the parts.
func (t *trial) lacks(text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%.3000s", part, text)
		}
	}
}

func equal[T comparable](t *trial, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

// fifo makes a named pipe in the project. Reading it with await returns once a
// command has written to it, which lets a test act at that point without polling.
func (t *trial) fifo(name string) { t.sh("mkfifo " + name) }

// await returns what a command writes to a fifo, once all who have it open close it.
func (t *trial) await(name string) string {
	t.Helper()
	read := make(chan string, 1)
	go func() { read <- t.get(name) }()
	select {
	case text := <-read:
		return text
	case <-time.After(hangLimit):
		t.Fatalf("nothing came through %s", name)
		return ""
	}
}

// newestSession returns the id and the log of the session last written to.
func (t *trial) newestSession() (id, log string) {
	t.Helper()
	var s struct{ ID, Log string }
	t.must(json.Unmarshal([]byte(t.rein("sessions", "--json", "-n", "1").exits(0).stdout), &s))
	return s.ID, s.Log
}
