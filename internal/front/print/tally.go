package print

import (
	"encoding/json"
	"time"

	"rein/agent"
	"rein/internal/guard/goal"
	"rein/internal/window/plan"
	"rein/session"
)

// tally adds up one run.
type tally struct {
	began   time.Time
	spend   session.Spending
	calls   map[string]int    // by tool
	writing map[string]string // call id → the file that it will write
	written map[string]bool
	denials []agent.Denial

	structured json.RawMessage // the last answer that matched the schema
	plan       string          // proposed, with nobody there to approve it
}

func newTally() tally {
	return tally{
		began: time.Now(), calls: map[string]int{},
		writing: map[string]string{}, written: map[string]bool{}, denials: []agent.Denial{},
	}
}

func (t *tally) start(call agent.CallStarted) {
	t.calls[call.Tool]++
	if len(call.Effects.Writes) > 0 {
		t.writing[call.ID] = call.Effects.Writes[0]
	}
}

func (t *tally) add(r *session.Record, child *agent.Child) {
	t.spend.Observe(r)
	if denial, ok := agent.Denied.Of(r); ok {
		t.denials = append(t.denials, denial)
	}
	if value, ok := goal.Answered.Of(r); ok && child == nil {
		t.structured = value
	}
	if proposal, ok := plan.Proposed.Of(r); ok {
		t.plan = proposal.Plan
	}
	if r.From == session.FromTool {
		result := r.Message.Content[0]
		if path := t.writing[result.ID]; path != "" && !result.IsError {
			t.written[path] = true
		}
		delete(t.writing, result.ID)
	}
}
