// Package shell is the Bash tool.
package shell

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rein/agent"
	"rein/internal/cmdline"
	"rein/internal/workspace"
	"rein/session"
)

//go:embed bash.md
var description string

type input struct {
	Command     string `json:"command"`
	Timeout     int64  `json:"timeout,omitempty" jsonschema:"milliseconds; default 120000, at most 600000"`
	Description string `json:"description,omitempty" listed:"false"`
	Unconfined  bool   `json:"dangerouslyDisableSandbox,omitempty" jsonschema:"asks the user; only after the sandbox blocked it"`
}

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = 10 * time.Minute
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
}

// position is where the shell is. It holds only for a rein started in Start.
type position struct {
	Start string `json:"start"`
	Dir   string `json:"dir"`
}

const moved session.Kind[position] = "cwd"

type shell struct {
	ws     *workspace.Workspace
	spills *spills
}

// New returns the mechanism. Output too long for the model is kept in spillDir.
func New(ws *workspace.Workspace, spillDir string) agent.Mechanism {
	s := &shell{ws, &spills{dir: spillDir}}
	return agent.Mechanism{
		Name:  "shell",
		Tools: []*agent.Tool{agent.NewTool("Bash", description, s.effects, s.run)},
		Observe: func(r *session.Record) {
			if at, ok := moved.Of(r); ok && at.Start == ws.Start {
				ws.Chdir(at.Dir)
			}
		},
	}
}

func (s *shell) effects(in input) agent.Effects {
	line := cmdline.Parse(in.Command)
	return agent.Effects{
		Command: in.Command, Dir: s.ws.Dir(), Unconfined: in.Unconfined,
		ReadOnly: line.ReadOnly(), Ordered: line.ChangesDir(), Waits: line.Waits(),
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
	script, err := s.prepare(in.Command, call.Effects.Ordered)
	if err != nil {
		return agent.Result{}, err
	}
	defer script.remove()

	timeout := cmp.Or(time.Duration(min(in.Timeout, maxTimeout.Milliseconds()))*time.Millisecond, defaultTimeout)
	timed, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	out, began := &output{spills: s.spills}, time.Now()
	shown := &live{call: call, out: out}
	exit, err := s.ws.Run(timed, workspace.Command{Args: script.args, Dir: dir, Env: unattended, Stdout: shown, Stderr: shown, Unconfined: in.Unconfined})
	shown.stop()
	text := out.finish(styleOf(in.Command, out))
	if errors.Is(err, exec.ErrNotFound) {
		return agent.Errorf("bash is not installed, or not in PATH. On Windows it comes with Git."), nil
	}
	if err != nil && timed.Err() == nil {
		return agent.Result{}, err
	}

	ending := describeEnd(ctx, exit, err, timeout)
	parts := slices.DeleteFunc(append([]string{text, ending}, exit.Notes...), func(part string) bool { return part == "" })
	// Small models take silence for a failure, and try again.
	result := agent.Text(cmp.Or(strings.Join(parts, "\n"), "(exit 0, no output)"))
	result.IsError = ending != ""
	result.Detail = Detail{exit.Code, time.Since(began).Milliseconds(), out.path()}
	if now := script.endDir(); now != "" && now != dir {
		result.Records = append(result.Records, moved.New(position{s.ws.Start, now}))
		result.Content[0].Text += "\n[now in " + now + "]"
	}
	return result, nil
}

// styleOf chooses how to shorten a command's output, if it needs shortening.
func styleOf(command string, out *output) style {
	if out.size <= untouched {
		return paged
	}
	switch line := cmdline.Parse(command); {
	case line.PrintsFiles(), line.ShowsFiles() && out.spill == nil, line.ReadOnly() && out.size <= foldBudget:
		return paged
	case line.ReadOnly(), line.ShowsFiles():
		return listed
	default:
		return folded
	}
}

// describeEnd says how a command failed, or "" if it did not.
func describeEnd(ctx context.Context, exit workspace.Exit, err error, timeout time.Duration) string {
	switch {
	case err != nil && ctx.Err() != nil:
		return "Interrupted by the user before it finished."
	case err != nil:
		return fmt.Sprintf("Timed out after %v; the command and its children were killed.", timeout)
	case exit.Signal != "":
		return fmt.Sprintf("Exit code %d (%s)", exit.Code, exit.Signal)
	case exit.Code != 0:
		return fmt.Sprintf("Exit code %d", exit.Code)
	default:
		return ""
	}
}

// script is a command in the form that bash is started with.
type script struct {
	args   []string
	folder string // holds its files, if it needs any
}

// maxArgument is safely below the longest argument that any platform takes.
const maxArgument = 16 << 10

// prepare keeps to plain bash -c where it can, since bash then runs a simple
// command without a fork.
func (s *shell) prepare(command string, trackDir bool) (script, error) {
	if !trackDir && len(command) <= maxArgument {
		return script{args: []string{"bash", "-c", "--", command}}, nil
	}
	temp, err := s.ws.Temp()
	if err != nil {
		return script{}, err
	}
	folder, err := os.MkdirTemp(temp, "bash-")
	if err != nil {
		return script{}, err
	}
	// The trap sees an exit in the command; the last line, a trap of the command's own.
	const wrapper = `__rein=$1; shift; __rein_pwd() { { builtin pwd -W || builtin pwd -P; } >|"$__rein/cwd" 2>/dev/null; }; ` +
		`trap __rein_pwd EXIT; eval -- "$(<"$__rein/command")"; { set -- $?; set +x; } 2>/dev/null; __rein_pwd; exit $1`
	sc := script{[]string{"bash", "-c", wrapper, "bash", filepath.ToSlash(folder)}, folder}
	return sc, os.WriteFile(filepath.Join(folder, "command"), []byte(command), 0o600)
}

// endDir returns the directory that the script ended in, or "".
func (sc script) endDir() string {
	if sc.folder == "" {
		return ""
	}
	// The command could have put anything there, such as a pipe or a link.
	path := filepath.Join(sc.folder, "cwd")
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxArgument {
		return ""
	}
	text, _ := os.ReadFile(path) // unreadable is as good as unchanged
	dir := filepath.Clean(strings.TrimSuffix(string(text), "\n"))
	if info, err := os.Stat(dir); err != nil || !info.IsDir() || !filepath.IsAbs(dir) {
		return ""
	}
	return dir
}

func (sc script) remove() {
	if sc.folder != "" {
		_ = os.RemoveAll(sc.folder) // or else it goes with the workspace's temporary folder
	}
}
