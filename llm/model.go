package llm

import (
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"
	"time"
)

// Model is one model at one provider. It is safe for concurrent use.
type Model interface {
	Info() Info
	// Stream sends the request and returns the reply. It retries no failure,
	// beyond redialling a kept connection that turns out to be closed.
	// A failure is an [*Error] or the context's error. Where it comes midway,
	// the message holds what had arrived, since that much is billed.
	Stream(ctx context.Context, req Request) (*Message, error)
}

// Served is a model whose server can be asked other things, such as which
// models it has.
type Served interface {
	Model
	// Get returns the JSON at a path relative to the API's own, such as
	// "models" or "../props". It fails as Stream does.
	Get(ctx context.Context, path string) ([]byte, error)
}

// Request is everything that a model is asked with.
type Request struct {
	Prompt   *Prompt
	Messages []*Message
	// Effort is one of [Efforts], or empty for the model's default.
	Effort string
	// MaxTokens limits the reply. Zero leaves the choice to the wire.
	MaxTokens int
	// IdleTimeout fails the request once the server has sent nothing for this
	// long. Zero waits for ever.
	IdleTimeout time.Duration
	// OnDelta, if set, is given the pieces of the reply as they arrive.
	OnDelta func(Delta)
	// Search, in a request without tools, lets the provider search the web. The
	// results are [OpaqueBlock]s. Chat Completions has no such thing.
	Search *Search
}

// Search limits a web search to some domains, or keeps it from some.
type Search struct{ Allowed, Blocked []string }

// Efforts lists the levels of thinking effort, lowest first.
var Efforts = []string{"low", "medium", "high", "xhigh", "max"}

// Delta is a piece of a reply that is still arriving.
type Delta struct {
	Type BlockType // TextBlock, ThinkingBlock, or CallBlock for a piece of a call's input
	Text string
	// ID and Name are the call's, as the finished reply will have them. A call's
	// pieces come all or none, and not among those of another.
	ID, Name string
}

// Prompt is what precedes the messages. Like a [Message], it must not change
// once it has been sent.
type Prompt struct {
	Sections []Section `json:"system"`
	Tools    []Tool    `json:"tools"`

	Wire Encoding `json:"-"`
}

// Section is a named part of the system prompt. The name is not sent.
type Section struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// System joins the sections into the system prompt.
func (p *Prompt) System() string {
	parts := make([]string, len(p.Sections))
	for i, s := range p.Sections {
		parts[i] = s.Text
	}
	return strings.Join(parts, "\n\n")
}

// Tool describes a tool to the model.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"input_schema"`
	// Deferred hides the tool until a [ToolRefBlock] names it. Only models
	// with [Info.DefersTools] are sent such tools.
	Deferred bool `json:"defer_loading,omitempty"`
}

// Encoding keeps the bytes that a wire made of a value, so that a step costs
// what it adds and not the length of the history.
type Encoding struct {
	last atomic.Pointer[encoded]
}

type encoded struct {
	dialect string
	data    []byte
}

// Get returns the bytes kept for dialect, calling encode if there are none.
// The caller must not change them.
func (e *Encoding) Get(dialect string, encode func() []byte) []byte {
	if last := e.last.Load(); last != nil && last.dialect == dialect {
		return last.data
	}
	data := encode()
	e.last.Store(&encoded{dialect, data})
	return data
}
