package messages

import (
	"encoding/json"
	"time"

	"rein/agent"
	"rein/internal/guard/goal"
	"rein/internal/window/plan"
	"rein/session"
)

// Tally adds up one turn.
type Tally struct {
	Began   time.Time
	Spend   session.Spending
	Calls   map[string]int    // by tool
	writing map[string]string // call id → the file that it will write
	Written map[string]bool
	denials []agent.Denial

	Structured json.RawMessage // the last answer that matched the schema
	Plan       string          // proposed, with nobody there to approve it
}

func newTally() Tally {
	return Tally{
		Began: time.Now(), Calls: map[string]int{},
		writing: map[string]string{}, Written: map[string]bool{}, denials: []agent.Denial{},
	}
}

func (t *Tally) start(call agent.CallStarted) {
	t.Calls[call.Tool]++
	if len(call.Effects.Writes) > 0 {
		t.writing[call.ID] = call.Effects.Writes[0]
	}
}

func (t *Tally) add(r *session.Record, child *agent.Child) {
	t.Spend.Observe(r)
	if denial, ok := agent.Denied.Of(r); ok {
		t.denials = append(t.denials, denial)
	}
	if value, ok := goal.Answered.Of(r); ok && child == nil {
		t.Structured = value
	}
	if proposal, ok := plan.Proposed.Of(r); ok {
		t.Plan = proposal.Plan
	}
	if r.From == session.FromTool {
		result := r.Message.Content[0]
		if path := t.writing[result.ID]; path != "" && !result.IsError {
			t.Written[path] = true
		}
		delete(t.writing, result.ID)
	}
}
