package serve

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"rein"
	"rein/agent"
	"rein/internal/clip"
	"rein/internal/guard/limit"
	"rein/llm"
	"rein/session"
)

const (
	name       = "serve"
	maxNotices = 20
)

// delivered is written together with a message, and holds its id. So after a
// crash each is sent once: neither lost nor repeated.
const delivered session.Kind[string] = "served"

// live is what a session's log does not say yet, or never will. It is state and
// not a queue: it does not grow while a client falls behind.
type live struct {
	changed chan struct{} // closed by the next change; nil while nobody waits
	edition int           // counts the changes to the session's [detail]
	head    int           // the newest record that the agent has written
	busy    bool
	ended   bool // the session has been deleted

	draft     draft
	outputs   map[string]string // by call: the end of what it has printed
	questions []question
	children  []child
	notices   []string
	retrying  string
}

// draft is the reply that is arriving. Its bytes are only ever appended to.
type draft struct {
	number         int
	text, thinking []byte
}

// child is a subagent or a teammate that is at work.
type child struct {
	ID string `json:"id"`
	agent.Child
	Doing string `json:"doing"`
}

func (l *live) signal() {
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

func (l *live) dropDraft() { l.draft = draft{number: l.draft.number + 1} }

// warn tells the session's clients, and whoever runs the server.
func (h *hosted) warn(text string) {
	h.update(func() { h.notice(text) })
	h.server.say("Session %s: %s", h.ID, text)
}

func (h *hosted) notice(text string) {
	h.notices = append(h.notices[max(0, len(h.notices)+1-maxNotices):], text)
}

// mechanism ties the main agent to the server.
func (h *hosted) mechanism() agent.Mechanism {
	return agent.Mechanism{
		Name: name, Observe: h.observe, WrapTool: h.server.stagger,
		Section: func(context.Context, *agent.Agent) (string, []*session.Record, error) {
			if h.Worktree == "" {
				return "", nil, nil
			}
			return "Whenever you stop, your changes are committed to this worktree's branch, for the user to collect.", nil, nil
		},
		WrapModel: func(ctx context.Context, step *agent.Step, next agent.ModelFunc) (*llm.Message, error) {
			if err := h.server.spend.check(); err != nil {
				return nil, &agent.Stop{Reason: outOfBudget, Detail: err.Error()}
			}
			return next(ctx, step)
		},
	}
}

// stagger keeps many sessions from starting commands at the same moment, which
// would starve the streams. A command that takes long soon makes way.
func (s *server) stagger(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
	if call.Effects.Command == "" {
		return next(ctx, call)
	}
	select {
	case s.starts <- struct{}{}:
	case <-ctx.Done():
		return agent.Errorf("Not run: the turn was interrupted while this call waited to start.")
	}
	makeWay := sync.OnceFunc(func() { <-s.starts })
	defer makeWay()
	defer time.AfterFunc(time.Second, makeWay).Stop()
	return next(ctx, call)
}

// observe is given the main agent's records, also those of a log that is resumed.
func (h *hosted) observe(r *session.Record) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if id, ok := delivered.Of(r); ok {
		h.Queued = slices.DeleteFunc(h.Queued, func(m message) bool { return m.ID == id })
		h.edition++
	}
	if r.From == session.FromModel || r.Type == string(agent.Stopped) {
		h.dropDraft()
	}
	if r.From == session.FromTool {
		delete(h.outputs, r.Message.Content[0].ID)
	}
	h.head = r.Seq
	h.signal()
}

// hear is the listener of a and its children, who wait for it.
func (h *hosted) hear(a *rein.Agent, e agent.Event) {
	switch what := e.What.(type) {
	case *session.Record:
		h.hearRecord(a, e, what)
	case agent.Question:
		q := questionFor(a, e, what)
		h.update(func() { h.questions, h.Updated = append(h.questions, q), time.Now().UTC() })
	case agent.Withdrawn:
		h.update(func() {
			h.questions = slices.DeleteFunc(h.questions, func(q question) bool { return q.ID == string(what) })
		})
	case agent.Notice:
		if h.Worktree == "" || !strings.HasSuffix(string(what), "rein worktrees show "+h.Worktree) { // where the work goes is among the facts
			h.update(func() { h.notice(string(what)) })
		}
	case agent.CallStarted:
		if e.Child != nil {
			h.follow(e, what.Tool+" "+clip.Line(what.Subject(a.Dir()), 200))
		}
	default:
		if e.Child == nil {
			h.hearProgress(what)
		}
	}
}

func (h *hosted) hearProgress(what any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	retrying := ""
	switch what := what.(type) {
	case llm.Delta:
		switch what.Type {
		case llm.ThinkingBlock:
			h.draft.thinking = append(h.draft.thinking, what.Text...)
		case llm.TextBlock:
			h.draft.text = append(h.draft.text, what.Text...)
		}
	case agent.CallOutput:
		h.outputs[what.ID] = what.Tail
	case agent.Retrying:
		h.dropDraft()
		retrying = fmt.Sprintf("%v. Try %d of %d follows in %v.", strings.TrimSuffix(what.Err.Error(), "."), what.Attempt, what.Of, what.Wait.Round(time.Second))
	}
	if retrying != h.retrying {
		h.retrying = retrying
		h.edition++
	}
	h.signal()
}

func (h *hosted) hearRecord(a *rein.Agent, e agent.Event, r *session.Record) {
	if request, ok := session.Spent.Of(r); ok {
		usd, mode := limit.Dollars(request), a.PermissionMode()
		h.server.spend.add(usd)
		h.update(func() { h.USD, h.Mode, h.retrying = h.USD+usd, mode, "" })
	}
	switch {
	case r.Type == string(agent.Stopped):
		h.update(func() { h.children = slices.DeleteFunc(h.children, func(c child) bool { return c.ID == e.Agent }) })
	case r.Message != nil && e.Child != nil:
		h.follow(e, "")
	}
	// A child's requests do not pass the server's mechanism, but each follows a message.
	if e.Child != nil && r.Message != nil && r.From != session.FromModel {
		if err := h.server.spend.check(); err != nil {
			h.update(func() { h.notices = []string{err.Error()} })
			a.Interrupt()
			stopAgents(a)
		}
	}
}

// follow notes that a child is at work and, unless that is empty, at what.
func (h *hosted) follow(e agent.Event, doing string) {
	h.update(func() {
		if i := slices.IndexFunc(h.children, func(c child) bool { return c.ID == e.Agent }); i < 0 {
			h.children = append(h.children, child{e.Agent, *e.Child, doing})
		} else if doing != "" {
			h.children[i].Doing = doing
		}
	})
}
