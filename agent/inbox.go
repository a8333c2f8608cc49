package agent

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"rein/internal/jsonx"
	"rein/llm"
	"rein/session"
)

// Input is something for the model to read.
type Input struct {
	// From is [session.FromUser] for a person's own words, and otherwise the
	// name of the mechanism that speaks.
	From    string
	Content []llm.Block
	// Records are appended right after the input, in the same write.
	Records []*session.Record
	// Wakes ends a [Agent.Wait]. Any other input keeps until there is a run.
	Wakes bool
	// News, if not nil, says the same for people. It is the Data of the input's record.
	News *News
}

// News is what a front shows of an input that is not the user's.
type News struct {
	About   string `json:"about"`             // a job, a sender or a schedule
	Outcome string `json:"outcome,omitempty"` // how a job ended
	Text    string `json:"text,omitempty"`
}

// NewsOf returns the news that r holds, if any.
func NewsOf(r *session.Record) (n News, ok bool) {
	ok = r.Message != nil && r.From != session.FromTool && json.Unmarshal(r.Data, &n) == nil && n.About != ""
	return n, ok
}

// Prompt returns a person's words as an input.
func Prompt(text string) Input {
	return Input{From: session.FromUser, Content: []llm.Block{llm.Text(text)}, Wakes: true}
}

// Send puts in into the inbox. It is delivered before the next step of the run
// under way, or at the start of the next run.
func (a *Agent) Send(in Input) {
	a.inbox.mu.Lock()
	defer a.inbox.mu.Unlock()
	a.inbox.waiting = append(a.inbox.waiting, in)
	if in.Wakes && a.inbox.woken != nil {
		close(a.inbox.woken)
		a.inbox.woken = nil
	}
}

// Wait returns once the inbox holds something that is worth a run, or ctx ends.
// An idle agent costs nothing meanwhile.
func (a *Agent) Wait(ctx context.Context) error {
	a.inbox.mu.Lock()
	if slices.ContainsFunc(a.inbox.waiting, func(in Input) bool { return in.Wakes }) {
		a.inbox.mu.Unlock()
		return nil
	}
	if a.inbox.woken == nil {
		a.inbox.woken = make(chan struct{})
	}
	woken := a.inbox.woken
	a.inbox.mu.Unlock()
	select {
	case <-woken:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Retract takes the user's inputs that have not been delivered yet back out of
// the inbox, and returns them.
func (a *Agent) Retract() (inputs []Input) {
	a.inbox.mu.Lock()
	defer a.inbox.mu.Unlock()
	a.inbox.waiting = slices.DeleteFunc(a.inbox.waiting, func(in Input) bool {
		if in.From == session.FromUser {
			inputs = append(inputs, in)
		}
		return in.From == session.FromUser
	})
	return inputs
}

// Tell sends the model a reminder from the mechanism named from.
func (a *Agent) Tell(from, text string) {
	a.Send(Input{From: from, Content: []llm.Block{Reminder(text)}})
}

// Wake is [Agent.Tell] for news that an idle agent should act on.
func (a *Agent) Wake(from, text string) {
	a.Send(Input{From: from, Content: []llm.Block{Reminder(text)}, Wakes: true})
}

type inbox struct {
	mu      sync.Mutex
	waiting []Input
	woken   chan struct{} // closed by the next input that wakes; nil while nobody waits
}

func (b *inbox) empty() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.waiting) == 0
}

func (b *inbox) take() (in Input, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.waiting) == 0 {
		return in, false
	}
	in, b.waiting = b.waiting[0], b.waiting[1:]
	return in, true
}

func (a *Agent) deliverInbox(ctx context.Context) error {
	if err := a.renewFor(ctx, a.Model()); err != nil {
		return err
	}
	if err := a.recordInput(); err != nil {
		return err
	}
	for in, ok := a.inbox.take(); ok; in, ok = a.inbox.take() {
		for _, m := range a.mechanisms {
			if m.Input == nil || len(in.Content) == 0 {
				continue
			}
			if err := m.Input(ctx, a, &in); err != nil {
				return err
			}
		}
		message := session.NewMessage(in.From, llm.UserMessage(in.Content...))
		if in.News != nil {
			message.Data = jsonx.Encode(in.News)
		}
		a.unlogged = append([]*session.Record{message}, in.Records...)
		if err := a.recordInput(); err != nil {
			return err
		}
	}
	return nil
}

// recordInput records the input that has left the inbox, if any. One that the
// disk has no room for is kept for the next run, since its sender will not repeat it.
func (a *Agent) recordInput() error {
	err := a.Record(a.unlogged...)
	if err == nil {
		a.unlogged = nil
	}
	return err
}
