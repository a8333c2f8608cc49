// Package shell is the Bash tool.
package shell

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"rein/agent"
	"rein/internal/cmdline"
	"rein/internal/workspace"
	"rein/llm"
	"rein/session"
)

//go:embed bash.md
var description string

type input struct {
	Command     string `json:"command"`
	Timeout     int64  `json:"timeout,omitempty" jsonschema:"ms until it is killed, max 600000"`
	Background  bool   `json:"run_in_background,omitempty"`
	Description string `json:"description,omitempty" listed:"false"`
	Unconfined  bool   `json:"dangerouslyDisableSandbox,omitempty" jsonschema:"asks the user; only after the sandbox blocked it"`
}

const (
	toolName = "Bash"
	// defaultPatience is how long a command with no timeout stays in the foreground.
	defaultPatience = 2 * time.Minute
	maxTimeout      = 10 * time.Minute
)

// unattended keeps programs from waiting for a person who is not there.
var unattended = []string{
	"PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "GH_PAGER=cat", "AWS_PAGER=",
	"EDITOR=true", "VISUAL=true", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",
	"GIT_TERMINAL_PROMPT=0", "TERM=dumb", "NO_COLOR=1",
}

// Detail is what a result says to people and programs.
type Detail struct {
	ExitCode int    `json:"exit_code"`
	Millis   int64  `json:"ms"`
	Output   string `json:"output_file,omitempty"`
	// Job is set if the command goes on in the background. It has no exit code yet.
	Job string `json:"job,omitempty"`
}

// position is where the shell is. It holds only for a rein started in Start.
type position struct {
	Start string `json:"start"`
	Dir   string `json:"dir"`
}

const moved session.Kind[position] = "cwd"

// Background keeps p for the agent a, which is told of its end, and returns an
// id for it. Unless it fails, it calls [Process.Run].
type Background func(a *agent.Agent, p *Process) (id string, err error)

type shell struct {
	ws         *workspace.Workspace
	spills     *spills
	background Background
	reply      atomic.Pointer[llm.Message] // the model's latest
}

// New returns the mechanism. Output too long for the model is kept in spillDir.
func New(ws *workspace.Workspace, spillDir string, background Background) agent.Mechanism {
	s := &shell{ws: ws, spills: &spills{dir: spillDir}, background: background}
	return agent.Mechanism{
		Name:  "shell",
		Tools: []*agent.Tool{agent.NewTool(toolName, description, s.effects, s.run)},
		Observe: func(r *session.Record) {
			if at, ok := moved.Of(r); ok && at.Start == ws.Start {
				ws.Chdir(at.Dir)
			} else if r.From == session.FromModel {
				s.reply.Store(r.Message)
			}
		},
	}
}

func (s *shell) effects(in input) agent.Effects {
	line := cmdline.Parse(in.Command)
	return agent.Effects{
		Command: in.Command, Dir: s.ws.Dir(), Unconfined: in.Unconfined,
		ReadOnly: line.ReadOnly(), Ordered: line.ChangesDir() || in.Background, Waits: line.Waits(),
	}
}

func (s *shell) run(ctx context.Context, call *agent.Call, in input) (agent.Result, error) {
	dir := call.Effects.Dir
	if strings.TrimSpace(in.Command) == "" || strings.ContainsRune(in.Command, 0) || in.Timeout < 0 {
		return agent.Errorf("Not run: command must be text with no NUL in it, and timeout must not be negative."), nil
	}
	if _, err := os.Stat(dir); err != nil && dir != s.ws.Start {
		// The command was written, and judged, for a directory that is gone.
		result := agent.Errorf("Not run: %s no longer exists. The working directory is now %s.", dir, s.ws.Start)
		result.Records = append(result.Records, moved.New(position{s.ws.Start, s.ws.Start}))
		return result, nil
	}
	patience, err := s.patience()
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return agent.Result{}, err
	}
	p := &Process{ws: s.ws, effects: call.Effects, done: make(chan struct{})}
	p.out = &live{out: &output{spills: s.spills, command: in.Command}}
	if p.script, err = s.prepare(in.Command, call.Effects.Ordered && !in.Background); err != nil {
		return agent.Result{}, err
	}
	p.timeout = milliseconds(in.Timeout)
	if in.Background {
		return s.inBackground(call, p), nil
	}
	if p.timeout = min(p.timeout, max(maxTimeout, patience)); p.timeout == 0 && !s.fromModel(call) {
		p.timeout = patience // whoever invoked it needs its outcome
	}
	return s.inForeground(ctx, call, p, patience), nil
}

func milliseconds(n int64) time.Duration {
	return time.Duration(min(n, int64(math.MaxInt64/time.Millisecond))) * time.Millisecond
}

func (s *shell) patience() (time.Duration, error) {
	const variable = "BASH_DEFAULT_TIMEOUT_MS"
	text := strings.TrimSpace(s.ws.Getenv(variable))
	if text == "" {
		return defaultPatience, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n <= 0 {
		return 0, &agent.Stop{Reason: agent.Failed, Detail: fmt.Sprintf("%s is %q. Set it to a number of milliseconds above 0, or unset it.", variable, text)}
	}
	return milliseconds(n), nil
}

// fromModel tells the model's calls from those of [agent.Agent.Invoke].
func (s *shell) fromModel(call *agent.Call) bool {
	reply := s.reply.Load()
	return reply != nil && slices.ContainsFunc(reply.Content, func(b llm.Block) bool { return b.ID == call.ID })
}

const howToFollow = "You will be told when it ends. TaskOutput reads its output or waits for it, and TaskStop ends it."

func (s *shell) inBackground(call *agent.Call, p *Process) agent.Result {
	var id string
	var err error
	if p.in.read, p.in.write, err = os.Pipe(); err == nil {
		id, err = s.background(call.Agent, p)
	}
	if err != nil {
		p.release()
		return agent.Errorf("Not run: %v.", err)
	}
	result := agent.Text("Running in the background as " + id + ". " + howToFollow)
	result.Detail = Detail{Job: id}
	return result
}

// inForeground waits for p. If p has no timeout, it goes to the background after patience.
func (s *shell) inForeground(ctx context.Context, call *agent.Call, p *Process, patience time.Duration) agent.Result {
	var late <-chan time.Time
	if p.timeout == 0 {
		late = time.After(patience)
	}
	p.out.call = call
	began, killed := time.Now(), "Interrupted by the user before it finished."
	ended := p.await(ctx, late)
	p.out.detach()
	if !ended {
		id, err := s.background(call.Agent, p)
		if err == nil {
			result := agent.Text(joinLines(p.Unread(), fmt.Sprintf("[Still running after %v, so it goes on in the background as %s. %s]", patience, id, howToFollow)))
			result.Detail = Detail{Millis: patience.Milliseconds(), Job: id}
			return result
		}
		killed = fmt.Sprintf("%s It could not go on in the background: %v.", timedOut(patience), err)
		p.kill()
	}
	out, failure := p.out.take(), p.failure(killed)
	text := joinLines(append([]string{out.finish(), failure}, p.exit.Notes...)...)
	// Small models take silence for a failure, and try again.
	result := agent.Text(cmp.Or(text, "(exit 0, no output)"))
	result.IsError = failure != ""
	result.Detail = Detail{ExitCode: p.exit.Code, Millis: time.Since(began).Milliseconds(), Output: out.path()}
	if p.endDir != "" && p.endDir != p.effects.Dir {
		result.Records = append(result.Records, moved.New(position{s.ws.Start, p.endDir}))
		result.Content[0].Text += "\n[now in " + p.endDir + "]"
	}
	return result
}

// joinLines leaves out the parts that are empty.
func joinLines(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}
