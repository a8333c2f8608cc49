package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"time"

	"rein/agent"
	"rein/internal/workspace"
)

// Process is one command, which may outlive the call that asked for it. Its
// exported methods are for whoever keeps it in the background.
type Process struct {
	ws      *workspace.Workspace
	effects agent.Effects
	script  script
	timeout time.Duration // zero for none
	out     *live
	in      inlet

	launch sync.Once
	cancel context.CancelCauseFunc
	done   chan struct{}

	// These are set before done is closed.
	exit   workspace.Exit
	err    error
	endDir string
}

// start does nothing the second time.
func (p *Process) start() {
	p.launch.Do(func() {
		var ctx context.Context
		ctx, p.cancel = context.WithCancelCause(context.Background())
		go func() {
			defer close(p.done)
			ctx, cancel := context.WithTimeout(ctx, cmp.Or(p.timeout, math.MaxInt64))
			defer cancel()
			defer p.release()
			p.exit, p.err = p.ws.Run(ctx, workspace.Command{
				Args: p.script.args, Dir: p.effects.Dir, Env: unattended, Unconfined: p.effects.Unconfined,
				Input: p.in.read, Stdout: p.out, Stderr: p.out,
			})
			p.endDir = p.script.endDir()
		}()
	})
}

// release frees what was made ready for the command, whether or not it has run.
func (p *Process) release() {
	p.script.remove()
	for _, end := range []*os.File{p.in.read, p.in.write} {
		end.Close() // on a nil file, or a second time, that does nothing
	}
}

// await starts the command, and reports whether it ended before late fired.
// It kills the command if ctx ends.
func (p *Process) await(ctx context.Context, late <-chan time.Time) (ended bool) {
	p.start()
	select {
	case <-late:
		return false
	case <-ctx.Done():
		p.kill()
	case <-p.done:
	}
	return true
}

// kill returns once the started command has ended.
func (p *Process) kill() {
	p.cancel(nil)
	<-p.done
}

// failure says how the ended command failed, or "" if it did not. killed is
// what to say if it was killed on request.
func (p *Process) failure(killed string) string {
	switch {
	case errors.Is(p.err, context.Canceled):
		return killed
	case errors.Is(p.err, context.DeadlineExceeded):
		return timedOut(p.timeout)
	case errors.Is(p.err, exec.ErrNotFound):
		return "bash is not installed, or not in PATH. On Windows it comes with Git."
	case p.err != nil:
		return p.err.Error()
	case p.exit.Signal != "":
		return fmt.Sprintf("Exit code %d (%s)", p.exit.Code, p.exit.Signal)
	case p.exit.Code != 0:
		return fmt.Sprintf("Exit code %d", p.exit.Code)
	default:
		return ""
	}
}

func timedOut(after time.Duration) string {
	return fmt.Sprintf("Timed out after %v; the command and its children were killed.", after)
}

// Effects is what the call that started it declared.
func (p *Process) Effects() agent.Effects { return p.effects }

// Run returns the last of its output and its exit status. If ctx ends first, it
// stops the command, which has a moment to tidy up.
func (p *Process) Run(ctx context.Context) (report string, failed bool) {
	p.start()
	defer context.AfterFunc(ctx, func() { p.cancel(workspace.ErrStop) })()
	<-p.done
	if failure := p.failure("The command and its children were stopped."); failure != "" {
		return joinLines(p.Unread(), failure), true
	}
	return joinLines(p.Unread(), "Exit code 0"), false
}

// Unread returns what it has printed since the last call, shortened as any output is.
func (p *Process) Unread() string { return p.out.take().finish() }

// Watch sends the first unread line that matches, now or when it comes, until stop is called.
func (p *Process) Watch(pattern *regexp.Regexp) (line <-chan string, stop func()) {
	return p.out.watch(pattern)
}
