package acp

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"rein"
	"rein/agent"
	"rein/internal/front/messages/host"
	"rein/internal/guard/limit"
	"rein/internal/handle"
	"rein/session"
)

// thread is a session that is open.
type thread struct {
	server  *server
	id      string
	agent   *rein.Agent
	editor  capabilities
	turns   host.Turns
	prompts sync.Map // request id → *host.Turn, until it ends

	ctx     context.Context
	end     context.CancelFunc
	serving sync.WaitGroup

	// mu keeps updates in order, and guards what they are made from.
	mu sync.Mutex
	view
	settings
}

// newThread opens an agent and catches up with its log, which is shown if replay is set.
func (s *server) newThread(o rein.Options, replay bool) (t *thread, err error) {
	t = &thread{server: s, editor: s.editor, view: view{calls: map[string]*toolCall{}, muted: !replay, past: true}}
	o.Standby, o.Mechanisms = true, append(slices.Clip(o.Mechanisms), t.turns.Mechanism())
	if t.agent, err = rein.New(o); err != nil {
		return nil, err
	}
	t.id, t.settings = t.agent.ID(), newSettings(t.agent, o)
	for r, err := range session.Read(t.agent.LogPath()) {
		if err = cmp.Or(err, s.conn.Pace(s.ctx)); err != nil {
			return nil, errors.Join(err, t.agent.Close())
		}
		t.record(r)
	}
	t.muted, t.past = false, false
	t.ctx, t.end = context.WithCancel(s.ctx)
	return t, nil
}

// start comes after the response that gives the editor the session's id.
func (t *thread) start(models func() []handle.ModelChoice) {
	questions := &host.Questions{Agent: t.agent, Ask: t.ask}
	t.agent.Listen(func(e agent.Event) {
		t.show(e)
		questions.Show(t.ctx, e)
	})
	t.offerCommands()
	t.serving.Go(func() { t.turns.Serve(t.ctx, t.agent, t.woken, func(bool) {}) })
	go func() { t.offerModels(models()) }()
}

func (t *thread) close() error {
	t.end()
	t.serving.Wait()
	err := t.agent.Close()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.muted = true
	return err
}

func (t *thread) prompt(r request) error {
	in, err := readPrompt(r.Params.Prompt)
	if err != nil {
		return failure(invalidParams, "%v", err)
	}
	turn := &host.Turn{Input: in, Ended: func(o agent.Outcome) {
		t.prompts.Delete(string(r.ID))
		reason, err := t.conclude(o)
		t.server.respond(r, object{"stopReason": reason}, err)
	}}
	t.prompts.Store(string(r.ID), turn)
	t.turns.Add(turn)
	return nil
}

// woken returns a turn that no prompt began. The protocol has no word for its
// start or its end, so the editor gets only its updates.
func (t *thread) woken() *host.Turn {
	return &host.Turn{Ended: func(o agent.Outcome) {
		if _, err := t.conclude(o); err != nil {
			t.show(agent.Event{What: agent.Notice(err.Error())})
		}
	}}
}

func (t *thread) cancel(request) error {
	t.turns.Interrupt(true)
	return nil
}

// conclude returns the protocol's name for an ending, and explains any that the name does not.
func (t *thread) conclude(o agent.Outcome) (stopReason string, err error) {
	switch o.Reason {
	case agent.Completed:
		return "end_turn", nil
	case agent.Interrupted:
		return "cancelled", nil
	case agent.ModelFailed, agent.LogFailed, agent.Failed:
		return "", &o.Stop
	case limit.MaxTurns, limit.MaxBudget:
		stopReason = "max_turn_requests"
	default:
		// Also a refusal: the protocol's would have the editor drop the prompt, which the log keeps.
		stopReason = "end_turn"
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.aside(o.Detail)
	return stopReason, nil
}
