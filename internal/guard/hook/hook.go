// Package hook runs the user's own commands and web hooks at set moments, in
// Claude Code's format. A hook can block or advise; it never decides alone
// that a call may run.
package hook

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/workspace"
	"rein/llm"
	"rein/session"
)

// Stopped is the reason for a run that a hook ended.
const Stopped agent.Reason = "hook_stopped"

const (
	name = "hooks"
	// maxStopBlocks is how often, for one prompt, Stop hooks can send the model back to work.
	maxStopBlocks = 8
)

// Options are what hooks need from the rest of rein.
type Options struct {
	// Mode returns the permission mode.
	Mode func() string
	// Matches reports whether a permission rule covers a call.
	Matches func(rule string, call *agent.Call) (bool, error)
	// Callbacks are the caller's own hooks.
	Callbacks []Callback
}

// Hooks holds the hooks of all settings files.
type Hooks struct {
	Options
	ws *workspace.Workspace
	*shared
}

// shared is what the hooks of all checkouts have in common.
type shared struct {
	handlers map[event][]*handler
	warnings []string
	checkout string // the user's own

	ran        sync.Map // of *handler
	stops      sync.Map // *agent.Call → the *agent.Stop that a PermissionRequest hook asked for
	background sync.WaitGroup
	lifetime   context.Context // of the hooks in the background
	end        context.CancelFunc
}

// New reads the hooks. It runs none.
func New(cfg *config.Config, ws *workspace.Workspace, o Options) (*Hooks, error) {
	h := &Hooks{Options: o, ws: ws, shared: &shared{handlers: map[event][]*handler{}}}
	h.lifetime, h.end = context.WithCancel(context.Background())
	h.checkout = cfg.Project().Root
	return h, errors.Join(h.load(cfg), h.loadCallbacks())
}

// In returns the same hooks for children in the worktree ws, where they then run.
func (h *Hooks) In(ws *workspace.Workspace, o Options) *Hooks {
	return &Hooks{Options: o, ws: ws, shared: h.shared}
}

// Mechanism returns the main agent's hooks, but for those of [Hooks.AfterTools].
// Its place is outside the permission gate.
func (h *Hooks) Mechanism(forked bool) agent.Mechanism {
	t := &turn{Hooks: h, source: "startup", forked: forked}
	return agent.Mechanism{
		Name: name, Observe: t.observe, Start: t.start, Input: t.submit, BeforeStep: t.afterCompaction,
		WrapTool: h.beforeTool, AtStop: t.atStop, Close: h.close,
	}
}

// SubagentMechanism is [Hooks.Mechanism] for an agent that another one started.
func (h *Hooks) SubagentMechanism(agentType string) agent.Mechanism {
	t := &turn{Hooks: h, agentType: agentType}
	return agent.Mechanism{Name: name, WrapTool: h.beforeTool, AtStop: t.atStop}
}

// turn is one agent's state between hooks.
type turn struct {
	*Hooks
	agentType string // empty for the main agent
	source    string // how the session started
	compacted bool   // since the model's last reply
	forked    bool
	started   bool
	blocks    int // by Stop hooks, since the user's last input
}

func (t *turn) observe(r *session.Record) {
	switch {
	case r.From != session.FromUser:
	case !t.started && t.forked:
		t.source = "fork"
	case !t.started:
		t.source = "resume"
	default:
		t.blocks = 0
	}
	t.compacted = r.Epoch != nil && r.Epoch.Drop > 0 || t.compacted && r.From != session.FromModel
}

func (t *turn) start(ctx context.Context, a *agent.Agent) error {
	for _, warning := range t.warnings {
		a.Notify("%s", warning)
	}
	t.started = true
	v := t.sessionStart(ctx, a, t.source)
	for _, text := range v.context {
		a.Tell(name, text)
	}
	return v.err()
}

func (t *turn) afterCompaction(ctx context.Context, a *agent.Agent) ([]*session.Record, error) {
	if !t.compacted {
		return nil, nil
	}
	v := t.sessionStart(ctx, a, "compact")
	return v.notes(), v.err()
}

func (t *turn) sessionStart(ctx context.Context, a *agent.Agent, source string) verdict {
	v := t.fire(ctx, a, firing{event: sessionStart, subject: source, fields: fields{"source": source, "model": a.Model().Info().ID}})
	if v.blocks() && ctx.Err() == nil { // there is nothing to block, but the user should hear it
		a.Notify("%s hook: %s", sessionStart, v.advice.Reason)
	}
	return v
}

// err is the end of the run, if a hook asked for it.
func (v verdict) err() error {
	if v.stop == nil {
		return nil
	}
	return v.stop
}

func (t *turn) submit(ctx context.Context, a *agent.Agent, in *agent.Input) error {
	if in.From != session.FromUser {
		return nil
	}
	v := t.fire(ctx, a, firing{event: userPromptSubmit, fields: fields{"prompt": llm.JoinText(in.Content)}})
	if v.blocks() && ctx.Err() == nil {
		return &agent.Stop{Reason: Stopped, Detail: fmt.Sprintf("A %s hook blocked the prompt: %s", userPromptSubmit, v.advice.Reason)}
	}
	in.Records = append(in.Records, v.notes()...)
	if v.stop != nil {
		return v.stop
	}
	return ctx.Err()
}

func (t *turn) atStop(ctx context.Context, a *agent.Agent, reply *llm.Message) error {
	f := firing{event: stop, fields: fields{"stop_hook_active": t.blocks > 0, "last_assistant_message": reply.Text()}}
	if t.agentType != "" {
		f.event, f.subject = subagentStop, t.agentType
		f.fields["agent_id"], f.fields["agent_type"], f.fields["agent_transcript_path"] = a.ID(), t.agentType, a.LogPath()
	}
	v := t.fire(ctx, a, f)
	switch {
	case v.stop != nil:
		return v.stop
	case ctx.Err() != nil, !v.blocks() && v.context == nil:
		return ctx.Err()
	case t.blocks == maxStopBlocks:
		return &agent.Stop{Reason: Stopped, Detail: fmt.Sprintf("Stopped, though a %s hook has objected %d times and still does: %s", f.event, t.blocks, v.advice.Reason)}
	case v.blocks():
		v.context = append(v.context, fmt.Sprintf("A %s hook says that you are not done: %s", f.event, v.advice.Reason))
		a.Notify("%s hook: %s", f.event, v.advice.Reason)
	}
	t.blocks++
	for _, text := range v.context {
		a.Tell(name, text)
	}
	return nil
}

// BeforeCompact runs the PreCompact hooks. An error means that one objects.
func (h *Hooks) BeforeCompact(ctx context.Context, a *agent.Agent, manual bool, focus string) error {
	trigger := "auto"
	if manual {
		trigger = "manual"
	}
	v := h.fire(ctx, a, firing{event: preCompact, subject: trigger, fields: fields{"trigger": trigger, "custom_instructions": focus}})
	if v.blocks() && v.stop == nil {
		return fmt.Errorf("a %s hook objects: %s", preCompact, v.advice.Reason)
	}
	return v.err()
}

// close runs the SessionEnd hooks, and gives those in the background a moment to finish.
func (h *Hooks) close(a *agent.Agent) error {
	h.fire(context.Background(), a, firing{event: sessionEnd, subject: "other", fields: fields{"reason": "other"}})
	defer time.AfterFunc(endTimeout, h.end).Stop()
	h.background.Wait()
	h.end()
	return nil
}
