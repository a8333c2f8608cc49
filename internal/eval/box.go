package eval

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/guard/permission"
	"rein/internal/workspace"
	"rein/internal/workspace/sandbox"
)

// box is a sandbox around one folder. Each step of a trial gets a new one, so
// nothing but that folder passes from the agent to the check.
type box struct {
	*nest
	ws      *workspace.Workspace
	sandbox *sandbox.Sandbox
	given   string // a folder for what commands may read and not change
}

var errNoSandbox = errors.New("no sandbox works here, so the checks could not be hidden, nor a model's code confined. " +
	"rein doctor says why. On a machine that you throw away afterwards, add --no-sandbox")

func (l *Lab) trySandbox(ctx context.Context) error {
	dir, err := os.MkdirTemp(l.scratch, "probe-")
	if err != nil {
		return err
	}
	b, err := l.newBox(ctx, dir)
	if err != nil {
		return err
	}
	return b.close()
}

// newBox returns a box in which work is writable. The caller must close it.
func (l *Lab) newBox(ctx context.Context, work string) (*box, error) {
	b, err := l.buildBox(workspace.Real(work), l.o.NoSandbox)
	if err != nil || l.o.NoSandbox || b.sandbox.InForce(ctx) {
		return b, err
	}
	if _ = b.close(); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, errNoSandbox
}

// buildBox returns a box. One that is open only sees to it that all it starts ends with it.
func (l *Lab) buildBox(work string, open bool) (*box, error) {
	n, err := l.newNest(work)
	if err != nil {
		return nil, err
	}
	b := &box{nest: n, given: filepath.Join(n.dir, "given")}
	// The home directory is no project, so no settings that an agent has left in work are read.
	cfg, err := config.Load(config.Options{Dir: l.cfg.Home, Env: n.env})
	if err != nil {
		return nil, err
	}
	b.ws = workspace.New(work, work, cfg.Home, cfg.Workspace().Env)
	if b.ws.Boundary, err = cfg.Boundary([]string{work, n.temp}); err != nil {
		return nil, err
	}
	b.ws.Boundary.Readable = append(b.ws.Boundary.Readable, b.given)
	gate, err := permission.New(cfg, b.ws, permission.Options{AllowNet: l.o.AllowNet})
	if err = errors.Join(err, os.Mkdir(b.given, 0o700)); err != nil {
		return nil, err
	}
	b.sandbox, err = sandbox.New(cfg, b.ws, sandbox.Options{Off: open, DeniedReads: gate.DeniedReads, MayConnect: gate.MayConnect})
	return b, err
}

func (b *box) close() error { return errors.Join(b.ws.Close(), workspace.RemoveTree(b.dir)) }

// errTimeout says that a command ran into its own limit, and was not interrupted.
var errTimeout = errors.New("the time ran out")

// run runs a command for at most limit. What the sandbox blocked goes to c.Stderr.
func (b *box) run(ctx context.Context, limit time.Duration, c workspace.Command) (workspace.Exit, error) {
	timed, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	exit, err := b.ws.Run(timed, c)
	if len(exit.Notes) > 0 && c.Stderr != nil {
		_, _ = io.WriteString(c.Stderr, "\n"+strings.Join(exit.Notes, "\n")+"\n") // it is a buffer
	}
	if err != nil && timed.Err() != nil && ctx.Err() == nil {
		err = errTimeout
	}
	return exit, err
}

// maxOutput is how much is kept of what a command prints, in bytes.
const maxOutput = 1 << 20

// output keeps the end of what is written to it.
type output struct {
	text []byte
	cut  bool
}

func (o *output) Write(p []byte) (int, error) {
	if o.text = append(o.text, p...); len(o.text) > 2*maxOutput {
		o.text, o.cut = append(o.text[:0], o.text[len(o.text)-maxOutput:]...), true
	}
	return len(p), nil
}

func (o *output) String() string {
	if o.cut {
		return "[the start is left out]\n" + string(o.text)
	}
	return string(o.text)
}

// lastLine returns the last line that is not blank.
func (o *output) lastLine() string {
	text := strings.TrimSpace(string(o.text))
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// gist is the end of the output on one line, which is where programs say what went wrong.
func (o *output) gist() string {
	return clip.Line(clip.Tail(strings.TrimSpace(string(o.text)), 400), 400)
}
