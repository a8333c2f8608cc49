package llmtest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"rein/internal/jsonx"
	"rein/llm"
)

// Script decides the reply to each request that the server found valid. It may
// be called from several goroutines, and may block.
type Script func(*Request) Reply

// Steps answers with each reply in turn, and after that with "done".
func Steps(replies ...Reply) Script {
	return func(r *Request) Reply {
		if r.N < len(replies) {
			return replies[r.N]
		}
		return Say("done")
	}
}

// Say is a reply that ends the turn with text.
func Say(text string) Reply { return Reply{Text: text} }

// Use is a reply that calls tools.
func Use(calls ...Call) Reply { return Reply{Calls: calls} }

// Reply is what the model answers, or how it fails to.
type Reply struct {
	Thinking string
	Unsigned bool // the thinking comes without a signature
	// Blocks are sent as they are, after the thinking: an empty text block,
	// redacted thinking, a type from the future.
	Blocks []json.RawMessage
	Text   string
	Deltas int // how many pieces the text comes in; zero means one
	Calls  []Call

	Stop   llm.StopReason // empty for the usual one
	Detail string         // explains a refusal
	Usage  *llm.Usage     // in place of the server's own count
	Fault  Fault
	Quirks []Quirk

	// Status, if set, makes the reply an HTTP error with Text as its message.
	Status int
	Code   string
	Header map[string]string
}

// Call is a tool call.
type Call struct {
	Name  string
	Input any    // encoded as JSON
	Raw   string // if set, sent in place of Input
	ID    string // empty for a fresh one
}

// Fault is a way for a stream to go wrong after the reply's content.
type Fault string

// The faults. All but EndAfterBlock strike inside the last block.
const (
	Drop          Fault = "drop"            // the connection breaks
	EndEarly      Fault = "end-early"       // the response ends cleanly
	EndAfterBlock Fault = "end-after-block" // the same, once the block is closed
	ErrorEvent    Fault = "error-event"     // an overloaded error arrives
	Stall         Fault = "stall"           // nothing more arrives
)

// Quirk is a way in which some real server departs from Chat Completions.
type Quirk string

// The quirks. NoUsage works on each wire.
const (
	NoUsage          Quirk = "no-usage"
	NoFinishReason   Quirk = "no-finish-reason"
	NoCallIDs        Quirk = "no-call-ids"
	NumericCallIDs   Quirk = "numeric-call-ids"
	SharedIndex      Quirk = "shared-index"      // every call has index 0
	NoIndex          Quirk = "no-index"          // no call has one, and each comes whole
	ThinkTags        Quirk = "think-tags"        // thinking is in the content, with its tags split across chunks
	ReasoningField   Quirk = "reasoning-field"   // thinking is in reasoning, not reasoning_content
	ReasoningDetails Quirk = "reasoning-details" // and also in signed fragments, which must come back joined
	HiddenError      Quirk = "hidden-error"      // the finish reason is stop, and the native one network_error
)

func (r Reply) has(q Quirk) bool { return slices.Contains(r.Quirks, q) }

// arguments returns the call's input as the model would write it.
func (c Call) arguments() string {
	if c.Raw == "" && c.Input != nil {
		return string(jsonx.Encode(c.Input))
	}
	return c.Raw
}

// Request is one that the server accepted.
type Request struct {
	N      int    // counts from 0 since the script was set
	Path   string // which says what API it is in
	Header http.Header
	Body   []byte

	Model  string
	System string
	Tools  []string // the names of those listed in full
	// Results and Said are what is new since the model's last reply: the tool
	// results, and all other text.
	Results []Result
	Said    string
	// Usage is the prompt's size at four bytes to a token, split as a prefix
	// cache would split it.
	Usage llm.Usage

	signature string // for thinking in the reply
}

// Result is a tool result as the model got it.
type Result struct {
	Text    string
	IsError bool // only the Messages API can say so
	Media   []llm.Block
	Tools   []string // that it refers to
}

// Result joins the texts of the newest results.
func (r *Request) Result() string {
	texts := make([]string, len(r.Results))
	for i, result := range r.Results {
		texts[i] = result.Text
	}
	return strings.Join(texts, "\n")
}

// Has reports whether text is anywhere in the request.
func (r *Request) Has(text string) bool { return r.Count(text) > 0 }

// Count returns how often text is in the request.
func (r *Request) Count(text string) int {
	quoted := jsonx.Encode(text)
	return strings.Count(string(r.Body), string(quoted[1:len(quoted)-1]))
}
