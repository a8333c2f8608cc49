package serve

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"rein"
	"rein/agent"
	"rein/internal/guard/permission"
	"rein/internal/handle"
)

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
}

type choice struct {
	Key    string `json:"key"`
	Label  string `json:"label"`
	Detail string `json:"detail,omitempty"`
}

func (q *question) isApproval() bool { return len(q.Choices) > 0 && q.Choices[0].Key == "once" }

func questionFor(a *rein.Agent, e agent.Event, q agent.Question) question {
	shown := question{ID: q.ID, Title: q.Title, Detail: q.Detail, Many: q.Many, Tool: q.Tool, CallID: q.CallID, Input: q.Input, Choices: []choice{}}
	if e.Child != nil {
		shown.Agent = e.Child.Name
	}
	change := handle.Of(a).Change(q)
	shown.Diff, shown.DiffCut = change.Diff, change.DiffCut
	for _, c := range q.Choices {
		if !shown.isApproval() || c.Key != permission.ForProject { // that rule would widen the rights of every later session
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
