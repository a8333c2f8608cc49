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
	"sync"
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
	// Kill ends the program and its whole process group.
	Kill()
}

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
	stop := context.AfterFunc(ctx, process.Kill)
	exit, err := process.Wait()
	if !stop() {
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

// pipes carries a command's input and output.
type pipes struct {
	childEnds []*os.File
	input     *os.File
	outputs   []*os.File
	copying   sync.WaitGroup
}

func (p *pipes) connect(c Command, l *Launch) (err error) {
	if c.Input != nil {
		l.Stdin, p.childEnds = c.Input, append(p.childEnds, c.Input)
	} else if c.Stdin != nil {
		if l.Stdin, p.input, err = os.Pipe(); err != nil {
			return err
		}
		p.childEnds = append(p.childEnds, l.Stdin)
		go func() {
			_, _ = p.input.Write(c.Stdin) // a program need not read its input
			p.input.Close()
		}()
	}
	if l.Stdout, err = p.output(c.Stdout); err != nil {
		return err
	}
	if l.Stderr = l.Stdout; c.Stderr != c.Stdout {
		l.Stderr, err = p.output(c.Stderr)
	}
	return err
}

func (p *pipes) output(to io.Writer) (*os.File, error) {
	if to == nil {
		return nil, nil //nolint:nilnil // No file is the null device.
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.childEnds, p.outputs = append(p.childEnds, w), append(p.outputs, r)
	p.copying.Add(1)
	go func() {
		defer r.Close()
		buf := buffers.Get().(*[pipeSize]byte)
		defer buffers.Put(buf)
		held := copyOutput(to, r, buf[:])
		p.copying.Done()
		// A child that lives on must be able to write, or SIGPIPE would end it.
		if held && r.SetReadDeadline(time.Time{}) == nil {
			_, _ = io.Copy(io.Discard, r)
		}
	}()
	return w, nil
}

const (
	pipeSize = 64 << 10
	// drainGrace is how long output is still awaited once a program has ended
	// and something else, such as a tee, holds its pipe.
	drainGrace = 50 * time.Millisecond
)

var buffers = sync.Pool{New: func() any { return new([pipeSize]byte) }}

// copyOutput copies until the pipe ends or its deadline passes, and reports
// whether it was the deadline.
func copyOutput(to io.Writer, r *os.File, buf []byte) (held bool) {
	for {
		n, err := r.Read(buf)
		if held = errors.Is(err, os.ErrDeadlineExceeded); held {
			// If we were slow, the program's last words are still in the pipe.
			// One read gets all that a pipe holds.
			_ = r.SetReadDeadline(time.Now().Add(drainGrace))
			n, _ = r.Read(buf)
		}
		if n > 0 {
			_, _ = to.Write(buf[:n]) // a writer that has had enough must not block the program
		}
		if err != nil {
			return held
		}
	}
}

func (p *pipes) closeChildEnds() {
	for _, f := range p.childEnds {
		f.Close()
	}
}

// finish returns once nothing more will reach the command's writers.
func (p *pipes) finish() {
	if p.input != nil {
		p.input.Close()
	}
	for _, r := range p.outputs {
		if errors.Is(r.SetReadDeadline(time.Now().Add(drainGrace)), os.ErrNoDeadline) {
			time.AfterFunc(time.Second, func() { r.Close() }) // Windows
		}
	}
	p.copying.Wait()
}
