package session

import (
	"slices"

	"rein/llm"
)

// Epoch starts the conversation's prefix afresh. Within an epoch, what was
// sent is never changed; the first record of a conversation is one.
type Epoch struct {
	Reason string      `json:"reason"`
	Family string      `json:"family"` // of the model that it was rendered for
	Prompt *llm.Prompt `json:"prompt"`
	// Drop is how many of the oldest messages leave the window.
	Drop int `json:"drop,omitempty"`
	// Lead goes before the messages that stay.
	Lead []*llm.Message `json:"lead,omitempty"`
	// DropMedia replaces the images and PDFs in the messages that stay.
	DropMedia bool `json:"drop_media,omitempty"`
}

// Window is what the model sees: the outcome of applying a log's records in order.
type Window struct {
	Epoch    *Epoch // nil until the first one
	Messages []*llm.Message
}

// Apply takes the next record into account.
func (w *Window) Apply(r *Record) {
	switch {
	case r.Message != nil:
		w.Messages = append(w.Messages, r.Message)
	case r.Epoch != nil:
		stay := w.Messages[min(max(r.Epoch.Drop, 0), len(w.Messages)):]
		w.Epoch, w.Messages = r.Epoch, slices.Clone(r.Epoch.Lead)
		for _, m := range stay {
			w.Messages = append(w.Messages, &llm.Message{Role: m.Role, Content: carryOver(m.Content, r.Epoch.DropMedia)})
		}
	}
}

// carryOver returns blocks without what is bound to the prefix or the provider
// that they were made under.
func carryOver(blocks []llm.Block, dropMedia bool) []llm.Block {
	var kept []llm.Block
	for _, b := range blocks {
		switch {
		case b.Type == llm.ThinkingBlock || b.Type == llm.OpaqueBlock:
			continue
		case b.Type == llm.MediaBlock && dropMedia:
			b = llm.Text("[" + b.MediaType + " removed: the model's server did not accept it]")
		case b.Type == llm.ToolRefBlock:
			b = llm.Text("[" + b.Name + " was loaded here; load it again before using it]")
		}
		b.Content, b.Raw, b.Signature = carryOver(b.Content, dropMedia), nil, ""
		kept = append(kept, b)
	}
	return kept
}

// Unanswered returns the calls of the newest reply that have no result yet.
func (w *Window) Unanswered() []llm.Block {
	answered := 0
	for _, m := range slices.Backward(w.Messages) {
		if m.Role == llm.Assistant {
			calls := m.Calls()
			return calls[min(answered, len(calls)):] // results are recorded in the order of the calls
		}
		if len(m.Content) > 0 && m.Content[0].Type == llm.ResultBlock {
			answered++
		}
	}
	return nil
}
