package serve

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"rein"
	"rein/agent"
	"rein/internal/clip"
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

type question struct {
	ID      string          `json:"id"`
	Agent   string          `json:"agent,omitempty"` // the subagent that asks
	Title   string          `json:"title"`
	Detail  string          `json:"detail"`
	Choices []choice        `json:"choices"`
	Many    bool            `json:"many"`
	Tool    string          `json:"tool,omitempty"`
	CallID  string          `json:"call_id,omitempty"`
	Input   json.RawMessage `json:"input,omitempty"`
	Diff    string          `json:"diff,omitempty"`
	DiffCut bool            `json:"diff_cut,omitempty"`

	asker string // the agent's id
}

type choice struct {
	Key    string `json:"key"`
	Label  string `json:"label"`
	Detail string `json:"detail,omitempty"`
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
	if h.Branch == "" || !strings.Contains(text, h.Branch) { // where the work goes is among the facts
		h.notices = append(h.notices[max(0, len(h.notices)+1-maxNotices):], text)
	}
}

// mechanism ties the main agent to the server.
func (h *hosted) mechanism() agent.Mechanism {
	return agent.Mechanism{
		Name: name, Observe: h.observe,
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
	case agent.Notice:
		h.update(func() { h.notice(string(what)) })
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
		if what.Type == llm.ThinkingBlock {
			h.draft.thinking = append(h.draft.thinking, what.Text...)
		} else {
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
		h.server.spend.add(charge(request))
		mode := a.PermissionMode()
		h.update(func() { h.USD, h.Mode, h.retrying = h.USD+charge(request), mode, "" })
	}
	switch {
	case r.Type == string(agent.Stopped):
		h.update(func() {
			h.children = slices.DeleteFunc(h.children, func(c child) bool { return c.ID == e.Agent })
			h.questions = slices.DeleteFunc(h.questions, func(q question) bool { return q.asker == e.Agent && q.CallID != "" })
		})
	case r.From == session.FromTool: // a question ends with its call
		h.update(func() {
			h.questions = slices.DeleteFunc(h.questions, func(q question) bool { return q.asker == e.Agent && q.CallID == r.Message.Content[0].ID })
		})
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

func questionFor(a *rein.Agent, e agent.Event, q agent.Question) question {
	shown := question{ID: q.ID, Title: q.Title, Detail: q.Detail, Many: q.Many, Tool: q.Tool, CallID: q.CallID, Input: q.Input, Choices: []choice{}, asker: e.Agent}
	if e.Child != nil {
		shown.Agent = e.Child.Name
	}
	_, shown.Diff, shown.DiffCut = a.Change(q)
	isApproval := len(q.Choices) > 0 && q.Choices[0].Key == "once"
	for _, c := range q.Choices {
		if !isApproval || c.Key != "project" { // that rule would widen the rights of every later session
			shown.Choices = append(shown.Choices, choice(c))
		}
	}
	return shown
}

// answer passes on an answer, if it is one that the question allows.
func (h *hosted) answer(id string, answer agent.Answer) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	closed := refuse(http.StatusNotFound, "no_question", "That question is not open: it has been answered, or its run has ended.")
	i := slices.IndexFunc(h.questions, func(q question) bool { return q.ID == id })
	if i < 0 || h.agent == nil {
		return closed
	}
	var keys []string
	for _, c := range h.questions[i].Choices {
		keys = append(keys, c.Key)
	}
	switch {
	case slices.ContainsFunc(answer.Keys, func(key string) bool { return !slices.Contains(keys, key) }):
		return invalid("keys may hold only those on offer: %q.", keys)
	case len(answer.Keys) > 1 && !h.questions[i].Many:
		return invalid("This question takes one key.")
	case len(answer.Keys) == 0 && strings.TrimSpace(answer.Text) == "":
		return invalid("Give keys, text or both. The keys on offer are %q.", keys)
	}
	h.questions = slices.Delete(h.questions, i, i+1)
	h.edition++
	h.signal()
	if h.agent.Answer(id, answer) != nil {
		return closed
	}
	return nil
}
