package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Command is a program to run in a workspace.
type Command struct {
	Args []string // Args[0] is looked up in PATH unless it is a path
	Dir  string   // empty for the working directory
	Env  []string // added to the workspace's
	// Stdin is what the program reads; after it, or without it, input is closed.
	Stdin []byte
	// Input takes the place of Stdin for a program that is talked to while it
	// runs: the read end of a pipe, which Run closes.
	Input *os.File
	// Stdout and Stderr may be nil, or the same writer, which keeps their order.
	// Neither is written to after Run returns.
	Stdout, Stderr io.Writer
	// Unconfined runs the program outside the sandbox.
	Unconfined bool
}

// Launch is a [Command] with everything settled, as a [Starter] needs it.
type Launch struct {
	Path      string // absolute
	Args, Env []string
	Dir       string
	// The files stay the caller's to close. Nil means the null device.
	Stdin, Stdout, Stderr *os.File
	Unconfined            bool
}

// Starter starts processes, each in a session of its own with no terminal.
type Starter interface {
	Start(ctx context.Context, l Launch) (Process, error)
	// Close ends all that was started and still runs.
	Close() error
}

// Process is a started program.
type Process interface {
	// Wait returns once the program itself has ended. It is called once.
	Wait() (Exit, error)
	// Terminate asks the program and its whole process group to end.
	Terminate()
	// Kill ends them. After Terminate, it does so even if the program itself has ended.
	Kill()
}

// ErrStop gives the program time to tidy up, as the cause of a context's end: its
// group gets SIGTERM, and is killed once all have closed their output, or after [stopGrace].
var ErrStop = errors.New("asked to stop")

const stopGrace = 2 * time.Second

// Exit is how a program ended.
type Exit struct {
	Code   int    // 128 plus its number after a signal, as in the shell
	Signal string // such as "killed"; empty after a normal exit
	// Notes say what the sandbox blocked or set aside meanwhile, in sentences
	// for the model and the user.
	Notes []string
}

// Run runs c to its end. When ctx ends first, the process group is killed and
// ctx's error is returned. Children that c leaves running hold nothing up, and
// live until the workspace closes.
func (w *Workspace) Run(ctx context.Context, c Command) (Exit, error) {
	defer c.Input.Close() // on a nil file, or a second time, that does nothing
	path, err := w.LookPath(c.Args[0])
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return Exit{}, err
	}
	launch := Launch{Path: path, Args: c.Args, Dir: cmp.Or(c.Dir, w.Dir()), Unconfined: c.Unconfined}
	launch.Env = (&exec.Cmd{Env: slices.Concat(w.Env, []string{"PWD=" + launch.Dir}, c.Env)}).Environ() // drops duplicates
	var starter Starter = &w.host
	if w.Sandbox != nil {
		starter = w.Sandbox
	}

	var p pipes
	defer p.finish()
	var process Process
	if err = p.connect(c, &launch); err == nil {
		process, err = starter.Start(ctx, launch)
	}
	p.closeChildEnds()
	if err != nil {
		return Exit{}, err
	}
	killed := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(killed)
		if errors.Is(context.Cause(ctx), ErrStop) {
			process.Terminate()
			p.awaitEnd(stopGrace)
		}
		process.Kill()
	})
	exit, err := process.Wait()
	if !stop() {
		<-killed
		err = ctx.Err()
	}
	return exit, err
}

// LookPath finds a program in the PATH of commands, which the settings may have
// changed. Relative folders are passed over: they would be the project's.
func (w *Workspace) LookPath(name string) (string, error) {
	if filepath.Base(name) != name {
		return exec.LookPath(w.Abs(name))
	}
	for _, dir := range filepath.SplitList(cmp.Or(w.Getenv("PATH"), os.Getenv("PATH"))) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}

// Getenv returns a variable of the commands' environment, or "".
func (w *Workspace) Getenv(name string) string {
	for _, pair := range slices.Backward(w.Env) {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value
		}
	}
	return ""
}
