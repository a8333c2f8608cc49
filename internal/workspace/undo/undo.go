// Package undo takes back what an agent did to a project's files.
//
// A picture of the files is brought up to date just before and just after each
// changing step. What differs before the step is someone else's work; what
// differs after it is the step's, and goes into the checkpoint of the prompt.
// [History] later reverses those changes alone. docs/undo.md has the rest.
package undo

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/workspace"
	"rein/internal/workspace/undo/tree"
	"rein/llm"
	"rein/session"
)

// headStart is how long the first request has the machine to itself.
const headStart = 15 * time.Millisecond

// Checkpoints records what one agent changes.
type Checkpoints struct {
	cfg      *config.Config
	ws       *workspace.Workspace
	settings settings
	prompt   atomic.Pointer[session.Record] // the user's latest

	life            context.Context
	end             context.CancelFunc
	schedule, start sync.Once

	// free is a lock that can be given up on. It holds its token from the end
	// of the first capture on, and guards all that follows.
	free     chan struct{}
	recorder *recorder       // nil if the store could not be opened
	openErr  error           // why not
	serving  *session.Record // the prompt whose checkpoint the recorder writes to
	told     map[string]bool // notices that have been given

	bystanders []*bystander
}

// New returns the checkpoints of ws. It reads and writes nothing yet.
func New(cfg *config.Config, ws *workspace.Workspace) (*Checkpoints, error) {
	s, err := readSettings(cfg)
	if err != nil {
		return nil, err
	}
	c := &Checkpoints{cfg: cfg, ws: ws, settings: s, free: make(chan struct{}, 1), told: map[string]bool{}}
	c.life, c.end = context.WithCancel(context.Background())
	c.prompt.Store(session.NewMessage(session.FromUser, llm.UserMessage()))
	return c, nil
}

// Mechanism takes a checkpoint for each prompt, and around each changing step.
func (c *Checkpoints) Mechanism() agent.Mechanism {
	if !c.settings.Enabled {
		return agent.Mechanism{Name: "undo"}
	}
	return agent.Mechanism{
		Name: "undo",
		Observe: func(r *session.Record) {
			if r.From == session.FromUser && r.Message != nil {
				c.prompt.Store(r)
			}
		},
		Start: func(_ context.Context, a *agent.Agent) error {
			if tree.RootOf(c.ws.Boundary.Writable, c.ws.Root) == "" {
				a.Notify("Undo does not cover %s. Start rein in a project's folder to have it.", c.ws.Root)
			}
			return nil
		},
		WrapModel: func(ctx context.Context, step *agent.Step, next agent.ModelFunc) (*llm.Message, error) {
			c.schedule.Do(func() { time.AfterFunc(headStart, c.capture) })
			return next(ctx, step)
		},
		WrapTool: c.wrapTool,
		Close:    func(*agent.Agent) error { return c.close() },
	}
}

// capture starts the first capture, unless that has been done.
func (c *Checkpoints) capture() {
	c.start.Do(func() {
		go func() {
			c.open()
			c.unlock()
		}()
	})
}

func (c *Checkpoints) open() {
	b := c.ws.Boundary
	if c.cfg.Project() != c.cfg { // the history that rein's worktrees share is the vault's to keep
		b.Repositories = nil
	}
	if roots := covered(b); len(roots) > 0 && c.settings.Enabled && c.life.Err() == nil {
		c.recorder, c.openErr = newRecorder(c.life, c.cfg, c.settings, scope{roots, c.cfg.StateDir, lastPicture})
	}
}

// covered returns the outermost of the writable folders, and then the history of
// linked worktrees. Only in a folder named .git is that told apart from files.
func covered(b workspace.Boundary) (roots []string) {
	histories := slices.DeleteFunc(slices.Clone(b.Repositories), func(dir string) bool {
		return filepath.Base(dir) != ".git" || slices.ContainsFunc(b.Writable, func(w string) bool { return workspace.Within(dir, w) })
	})
	for _, folder := range append(slices.Sorted(slices.Values(b.Writable)), histories...) {
		if tree.RootOf(roots, folder) == "" {
			roots = append(roots, folder)
		}
	}
	return roots
}

// lock waits for the first capture, and reports false if ctx ends first.
func (c *Checkpoints) lock(ctx context.Context) bool {
	c.capture()
	select {
	case <-c.free:
		return true
	case <-ctx.Done():
		return false
	}
}

func (c *Checkpoints) unlock() { c.free <- struct{}{} }

// close gives up on a first capture that is still under way.
func (c *Checkpoints) close() (err error) {
	c.end()
	c.lock(context.Background())
	defer c.unlock()
	if c.recorder != nil {
		err, c.recorder = c.recorder.close(), nil
	}
	if err != nil {
		return fmt.Errorf("the checkpoints for undo may not be whole: %w", err)
	}
	return nil
}

// failure says why changes may not be recorded, or is nil.
func (c *Checkpoints) failure() error {
	if c.recorder == nil {
		return c.openErr
	}
	return c.recorder.err
}

func (c *Checkpoints) wrapTool(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
	if call.Effects.ReadOnly {
		return next(ctx, call)
	}
	return c.Record(ctx, call, next)
}

// Record counts what changes during next as the agent's work, even if the call
// only waits for a command that does it.
func (c *Checkpoints) Record(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
	if !c.lock(ctx) {
		return agent.Errorf("Not run: interrupted while the files were being captured for undo.")
	}
	c.turnToPrompt(sessionOf(call.Agent))
	r := c.recorder
	var finish func() []tree.Change
	if r != nil {
		finish = r.begin(c.life, call.Effects)
		c.tell(call.Agent, listGaps("Undo does not cover", r.header.Gaps))
	}
	c.tellFailure(call.Agent)
	c.unlock()

	defer func() {
		c.lock(context.Background()) // what an interrupted call did counts too
		defer c.unlock()
		if r != nil && r == c.recorder {
			c.tell(call.Agent, listGaps("Undo cannot bring back", lost(finish())))
			c.tellFailure(call.Agent)
		}
	}()
	return next(ctx, call)
}

// sessionOf returns the id of the session in which the user speaks.
func sessionOf(a *agent.Agent) string {
	if child := a.Child(); child != nil {
		return child.Parent
	}
	return a.ID()
}

// turnToPrompt starts a checkpoint if the user has spoken since the last step.
// That is also the time to try a store again that has failed or is filling up.
func (c *Checkpoints) turnToPrompt(sessionID string) {
	prompt := c.prompt.Load()
	if prompt == c.serving || c.recorder != nil && c.recorder.running > 0 {
		return
	}
	if c.recorder != nil {
		c.recorder.catchUp()
	}
	if c.serving != nil && (c.failure() != nil || c.recorder != nil && c.recorder.store.crowded()) {
		if c.recorder != nil {
			_ = c.recorder.close() // a fault that lasts shows again at once
		}
		clear(c.told)
		c.open()
	}
	if c.serving = prompt; c.recorder != nil {
		c.recorder.turnTo(sessionID, prompt)
		c.recorder.standBy(c.bystanders)
	}
}

func (c *Checkpoints) tell(a *agent.Agent, notice string) {
	if notice != "" && !c.told[notice] {
		c.told[notice] = true
		a.Notify("%s", notice)
	}
}

func (c *Checkpoints) tellFailure(a *agent.Agent) {
	if err := c.failure(); err != nil {
		c.tell(a, fmt.Sprintf("Changes from here on may not be undoable: %v. %s", err, cure(err)))
	}
}
