// Package llm says what a conversation with a model is made of, in terms that
// belong to no provider. Its subpackages speak the providers' wire formats.
package llm

import (
	"encoding/json"
	"strings"
)

// Role says whose turn a message is.
type Role string

// The two sides of a conversation. Tool results are on the user's side.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// Message is one entry of a conversation. It must not change once it has been
// sent, because wires encode it once and keep the bytes.
type Message struct {
	Role    Role    `json:"role"`
	Content []Block `json:"content"`

	// The rest is set on a model's reply only.
	ID         string     `json:"id,omitempty"`
	Model      string     `json:"model,omitempty"`
	Stop       StopReason `json:"stop,omitempty"`
	StopDetail string     `json:"stop_detail,omitempty"`
	Usage      Usage      `json:"usage,omitzero"`

	Wire Encoding `json:"-"`
}

// UserMessage returns a message on the user's side.
func UserMessage(content ...Block) *Message { return &Message{Role: User, Content: content} }

// Text joins the message's text blocks.
func (m *Message) Text() string { return JoinText(m.Content) }

// Calls returns the message's tool calls, in order.
func (m *Message) Calls() []Block {
	var calls []Block
	for _, b := range m.Content {
		if b.Type == CallBlock {
			calls = append(calls, b)
		}
	}
	return calls
}

// BlockType names a kind of content.
type BlockType string

// The kinds of content, with the fields of [Block] that each uses.
const (
	TextBlock     BlockType = "text"        // Text
	ThinkingBlock BlockType = "thinking"    // Text and Signature, or Raw where the provider hides it
	CallBlock     BlockType = "tool_use"    // ID, Name, Input, Malformed
	ResultBlock   BlockType = "tool_result" // ID, Content, IsError
	MediaBlock    BlockType = "media"       // MediaType, Data: an image or a PDF
	ToolRefBlock  BlockType = "tool_ref"    // Name: makes a deferred tool known to the model
	OpaqueBlock   BlockType = "opaque"      // Raw: something of the provider's own, replayed to it as is
)

// Block is one piece of a message.
type Block struct {
	Type      BlockType `json:"type"`
	Text      string    `json:"text,omitempty"`
	Signature string    `json:"signature,omitempty"`

	ID   string `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
	// Input is always a JSON object. Where the model sent anything else,
	// Input is {} and Malformed holds the start of what it sent.
	Input     json.RawMessage `json:"input,omitempty"`
	Malformed string          `json:"malformed,omitempty"`

	Content []Block `json:"content,omitempty"`
	IsError bool    `json:"is_error,omitempty"`

	MediaType string `json:"media_type,omitempty"`
	Data      []byte `json:"data,omitempty"`

	Raw json.RawMessage `json:"raw,omitempty"`
}

// Text returns a text block. Bytes that are not UTF-8 are replaced here, so
// that the block reads the same before and after a trip through JSON.
func Text(s string) Block {
	return Block{Type: TextBlock, Text: strings.ToValidUTF8(s, "\uFFFD")}
}

// Media returns a block holding an image or a PDF.
func Media(mediaType string, data []byte) Block {
	return Block{Type: MediaBlock, MediaType: mediaType, Data: data}
}

// JoinText joins the text blocks among blocks, one to a line.
func JoinText(blocks []Block) string {
	var parts []string
	for _, b := range blocks {
		if b.Type == TextBlock {
			parts = append(parts, b.Text)
		}
	}
	return strings.Join(parts, "\n")
}

// StopReason says why a reply ended. Reasons not listed here mean [EndTurn].
type StopReason string

// The stop reasons that call for an action of their own.
const (
	EndTurn    StopReason = "end_turn"
	ToolUse    StopReason = "tool_use"
	Paused     StopReason = "pause_turn"
	Compacted  StopReason = "compaction"
	MaxTokens  StopReason = "max_tokens"
	WindowFull StopReason = "model_context_window_exceeded"
	Refusal    StopReason = "refusal"
)

// CutOff reports whether the reply's last block may be incomplete.
func (r StopReason) CutOff() bool { return r == MaxTokens || r == WindowFull }

// Unfinished reports whether the model has more to say when asked again.
func (r StopReason) Unfinished() bool { return r.CutOff() || r == Paused || r == Compacted }

// Usage counts the tokens of a request and its reply. The four do not overlap.
type Usage struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
}

// Prompt is the size of the whole request, cached or not.
func (u Usage) Prompt() int { return u.Input + u.CacheRead + u.CacheWrite }

// Plus returns the sum of u and v.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Output + v.Output, u.CacheRead + v.CacheRead, u.CacheWrite + v.CacheWrite}
}
