package telemetry

import (
	"cmp"
	"slices"
	"time"

	"rein/agent"
	"rein/internal/telemetry/ledger"
)

// running is a call under way. The watcher's lock guards its questions.
type running struct {
	call      *agent.Call
	questions []*question
}

type question struct {
	agent.Question
	began  time.Time
	logged *ledger.Question // once it has been answered
	unseen bool             // nobody was there
}

// begin starts to collect the questions that are asked during a call.
func (w *Watcher) begin(call *agent.Call) *running {
	call.Agent.Overhear(w.asked)
	r := &running{call: call}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running = append(w.running, r)
	return r
}

// asked puts a question with the call that it names or, failing that, the asker's
// newest. The call's context would not do: a proxy or an MCP server asks on its own.
func (w *Watcher) asked(asker *agent.Agent, asked agent.Question) (answered func(agent.Answer)) {
	q := &question{Question: asked, began: time.Now()}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range slices.Backward(w.running) {
		if r.call.Agent == asker && r.call.ID == cmp.Or(q.CallID, r.call.ID) {
			r.questions = append(r.questions, q)
			break
		}
	}
	return func(answer agent.Answer) {
		w.mu.Lock()
		defer w.mu.Unlock()
		q.logged, q.unseen = q.close(answer), answer.Unattended
	}
}

func (q *question) close(answer agent.Answer) *ledger.Question {
	return &ledger.Question{Title: q.Title, Span: ledger.Since(q.began), Answer: q.InWords(answer)}
}

// end returns the questions that a person was asked during the call.
func (w *Watcher) end(r *running) (asked []ledger.Question) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running = slices.DeleteFunc(w.running, func(other *running) bool { return other == r })
	for _, q := range r.questions {
		if !q.unseen {
			asked = append(asked, *cmp.Or(q.logged, q.close(agent.Answer{})))
		}
	}
	return asked
}
