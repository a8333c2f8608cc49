package worktree

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"rein/internal/clip"
	"rein/internal/workspace"
)

// SetUp runs the set-up command at the top of the worktree, through ws, whose
// sandbox holds it. Once it has passed, the worktree is Ready.
func (t *Tree) SetUp(ctx context.Context, ws *workspace.Workspace) error {
	s := t.repo.Settings
	if s.Setup == "" {
		return t.prepared(ctx)
	}
	timeout := time.Duration(s.SetupTimeoutSeconds * float64(time.Second))
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var output tail
	exit, err := ws.Run(limited, workspace.Command{
		Args: []string{"bash", "-c", "--", s.Setup}, Dir: t.Dir, Env: []string{"REIN_CHECKOUT=" + t.repo.at.Checkout}, Stdout: &output, Stderr: &output,
	})
	switch {
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		err = fmt.Errorf("it took more than %v, which is worktree.setupTimeoutSeconds", timeout)
	case err == nil && exit.Code != 0:
		err = fmt.Errorf("exit status %d", exit.Code)
	case err == nil:
		return t.prepared(ctx)
	}
	said := strings.Join(append([]string{strings.TrimSpace(string(output))}, exit.Notes...), "\n")
	return fmt.Errorf("the command of worktree.setup in the settings failed: %w\n%s", err, clip.Inert(strings.TrimSpace(said)))
}

// tail keeps the end of what is written to it.
type tail string

func (t *tail) Write(p []byte) (int, error) {
	*t = tail(clip.Tail(string(*t)+string(p), 2000))
	return len(p), nil
}
