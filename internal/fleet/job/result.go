package job

import (
	"time"

	"rein/agent"
)

// Ticket is what Temporal knows of a job.
type Ticket struct {
	Version int `json:"version"`
	// Spec is the key of its [Spec].
	Spec      string        `json:"spec"`
	BudgetUSD float64       `json:"budget_usd"`
	Timeout   time.Duration `json:"timeout_ns"`
	Wait      time.Duration `json:"wait_ns"`
	LostAfter time.Duration `json:"lost_after_ns"`
	Push      bool          `json:"push,omitempty"`
	// After holds the last checkpoints of the jobs that it follows.
	After []string `json:"after,omitempty"`
}

// State is where a job or a batch stands.
type State string

// The states. The last four are ends.
const (
	Pending State = "pending" // its batch has not started it
	Queued  State = "queued"  // for a worker
	Running State = "running"
	Waiting State = "waiting" // for an answer, on no worker

	Succeeded State = "succeeded"
	Failed    State = "failed"
	Cancelled State = "cancelled"
	Skipped   State = "skipped"
)

// Ended reports whether nothing more will happen.
func (s State) Ended() bool { return s == Succeeded || s == Failed || s == Cancelled || s == Skipped }

// Progress is what a job has used.
type Progress struct {
	Steps int `json:"steps"`
	// USD counts a million tokens of unknown price as a dollar, as the limit does.
	USD float64 `json:"usd"`
}

// Result is where a job stands when a worker puts it down.
type Result struct {
	State State `json:"state"`
	// Reason names why it did not succeed, and Error is what went wrong around
	// the agent, if that is why.
	Reason string `json:"reason,omitempty"`
	Error  string `json:"error,omitempty"`
	Progress
	// Unsettled says that its spend could not be found out. A batch then counts its whole budget.
	Unsettled bool `json:"unsettled,omitempty"`
	// Checkpoint is the key of the last one, if there is any.
	Checkpoint string `json:"checkpoint,omitempty"`
	// Commit holds its work. It is empty if nothing changed.
	Commit string `json:"commit,omitempty"`
	Pushed string `json:"pushed,omitempty"` // the branch
}

// Report is the words that go with a [Result].
type Report struct {
	Answer   string    `json:"answer,omitempty"`
	Detail   string    `json:"detail,omitempty"`
	Question *Question `json:"question,omitempty"`
}

// Question is what a waiting job asks.
type Question struct {
	Title   string   `json:"title"`
	Detail  string   `json:"detail,omitempty"`
	Choices []Choice `json:"choices"`
	Many    bool     `json:"many,omitempty"`
	// CallID is that of the call which asked, and Mark is the same for the same
	// question on any worker.
	CallID string `json:"call_id,omitempty"`
	Mark   string `json:"mark"`
}

// IsPermission tells a request to allow something from the model's own question.
func (q Question) IsPermission() bool { return len(q.Choices) > 0 && q.Choices[0].Key == "once" }

// Choice is one answer on offer.
type Choice struct {
	Key   string `json:"key"`
	Label string `json:"label"`
}

// Answer is the reply to a [Question].
type Answer struct {
	Version int      `json:"version"`
	Denied  bool     `json:"denied,omitempty"`
	Keys    []string `json:"keys,omitempty"`
	Text    string   `json:"text,omitempty"`
}

// ForAgent returns the answer as an agent takes it. To that, no choice is a no.
func (a Answer) ForAgent() agent.Answer { return agent.Answer{Keys: a.Keys, Text: a.Text} }

// Reply points to an [Answer].
type Reply struct {
	// To is the checkpoint at which the job stopped to ask.
	To string `json:"to"`
	// Answer is its key, or empty if nobody answered in time.
	Answer string `json:"answer,omitempty"`
}
