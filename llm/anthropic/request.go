package anthropic

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rein/internal/jsonx"
	"rein/llm"
	"rein/llm/internal/wire"
)

// dialect is the form of a request: for a Claude model, or for another.
type dialect string

const (
	claude dialect = "anthropic"
	plain  dialect = "anthropic-plain"
	// reasoned is plain, with thinking before all calls.
	reasoned dialect = "anthropic-reasoned"
)

// encoder makes one model's requests.
type encoder struct {
	info    llm.Info
	dialect dialect
	more    map[string]any
}

func newEncoder(info llm.Info, c Config) encoder {
	switch {
	case info.Family == llm.Claude:
		return encoder{info, claude, c.Body}
	case c.NeedsThinking:
		return encoder{info, reasoned, c.Body}
	default:
		return encoder{info, plain, c.Body}
	}
}

const cacheMark = `,"cache_control":{"type":"ephemeral"}}`

var (
	comma     = []byte(",")
	closeTurn = []byte("]},")
	openTurn  = map[llm.Role][]byte{
		llm.User:      []byte(`{"role":"user","content":[`),
		llm.Assistant: []byte(`{"role":"assistant","content":[`),
	}
)

// encode lays out the body from pieces that are each encoded once.
func (e encoder) encode(req llm.Request) wire.Body {
	d, settings := e.dialect, jsonx.Encode(e.settingsFor(req))
	body := make(wire.Body, 0, 3*len(req.Messages)+8)
	body.Add(settings[:len(settings)-1])
	if req.Prompt != nil {
		body.Add(req.Prompt.Wire.Get(string(d), func() []byte { return d.encodePrompt(req.Prompt) }))
	}
	body.AddString(`,"messages":[`)

	// Neighbouring messages of one role go as one turn: not every server joins
	// them itself, and results must all be in the turn after their calls.
	var role llm.Role
	var userTurnEnds []int
	for _, m := range req.Messages {
		blocks := m.Wire.Get(string(d), func() []byte { return d.encodeContent(m.Content) })
		switch {
		case len(blocks) == 0:
			continue
		case m.Role == role:
			body.Add(comma, blocks)
		case role == "":
			body.Add(openTurn[m.Role], blocks)
		default:
			body.Add(closeTurn, openTurn[m.Role], blocks)
		}
		if m.Role == llm.User {
			if role == llm.User {
				userTurnEnds = userTurnEnds[:len(userTurnEnds)-1]
			}
			userTurnEnds = append(userTurnEnds, len(body)-1)
		}
		role = m.Role
	}
	body.AddString("]}]}")

	// One mark stores this request. The other sits where the last request's
	// did, so that it is found however many blocks this step has added.
	if d == claude {
		for _, i := range slices.Backward(userTurnEnds[max(0, len(userTurnEnds)-2):]) {
			body[i] = body[i][:len(body[i])-1]
			body = slices.Insert(body, i+1, []byte(cacheMark))
		}
	}
	return body
}

type thinking struct {
	Type    string `json:"type"`
	Display string `json:"display,omitempty"`
	Budget  int    `json:"budget_tokens,omitempty"`
}

type searchTool struct {
	Type    string   `json:"type"`
	Name    string   `json:"name"`
	MaxUses int      `json:"max_uses"`
	Allowed []string `json:"allowed_domains,omitempty"`
	Blocked []string `json:"blocked_domains,omitempty"`
}

// thinkingBudgets stands in for effort on the models that take none.
var thinkingBudgets = map[string]int{"low": 2_000, "": 8_000, "medium": 8_000, "high": 16_000, "xhigh": 24_000, "max": 32_000}

func (e encoder) settingsFor(req llm.Request) map[string]any {
	// Thinking counts towards the limit, so it is generous where the model is known.
	limit := cmp.Or(req.MaxTokens, min(cmp.Or(e.info.MaxOutput, 32_000), 64_000))
	s := map[string]any{}
	maps.Copy(s, e.more)
	s["model"], s["stream"], s["max_tokens"] = e.info.ID, true, limit
	if search := req.Search; search != nil {
		tool := searchTool{Type: "web_search_20250305", Name: "web_search", MaxUses: 3, Allowed: search.Allowed}
		if len(search.Allowed) == 0 { // the API refuses both lists together
			tool.Blocked = search.Blocked
		}
		s["tools"] = []searchTool{tool}
	}
	if req.Effort != "" && (e.info.Thinking == llm.AdaptiveThinking || len(e.info.Efforts) > 0) {
		s["output_config"] = map[string]string{"effort": e.info.Effort(req.Effort)}
	}
	switch e.info.Thinking {
	case llm.AdaptiveThinking:
		// Unless asked for, the text is left out, and with it what the model says between calls.
		s["thinking"] = thinking{Type: "adaptive", Display: "summarized"}
	case llm.BudgetThinking:
		const smallest = 1024
		if budget := min(thinkingBudgets[req.Effort], limit/2); budget >= smallest {
			s["thinking"] = thinking{Type: "enabled", Budget: budget}
		}
	case llm.NoThinking:
	}
	return s
}

// encodePrompt returns the tools and system members, each after a comma.
func (d dialect) encodePrompt(p *llm.Prompt) []byte {
	var out []byte
	if len(p.Tools) > 0 {
		out = append(append(out, `,"tools":`...), jsonx.Encode(p.Tools)...)
	}
	switch system := p.System(); {
	case system == "":
	case d == claude:
		out = fmt.Appendf(out, `,"system":[{"type":"text","text":%s%s]`, jsonx.Encode(system), cacheMark)
	default:
		out = fmt.Appendf(out, `,"system":%s`, jsonx.Encode(system))
	}
	return out
}

// encodeContent returns the blocks that the server will take, between commas.
func (d dialect) encodeContent(content []llm.Block) []byte {
	var encoded [][]byte
	isCall := func(b llm.Block) bool { return b.Type == llm.CallBlock }
	isThought := func(b llm.Block) bool { return b.Type == llm.ThinkingBlock && b.Text != "" }
	if d == reasoned && slices.ContainsFunc(content, isCall) && !slices.ContainsFunc(content, isThought) {
		// The model did not think, or a new epoch has dropped its thinking.
		encoded = append(encoded, jsonx.Encode(d.block(llm.Block{Type: llm.ThinkingBlock, Text: " "})))
	}
	endsInThinking := false
	for _, b := range content {
		if v := d.block(b); v != nil {
			encoded, endsInThinking = append(encoded, jsonx.Encode(v)), b.Type == llm.ThinkingBlock
		}
	}
	if endsInThinking { // which the API refuses, and dropping it would break the later signatures
		encoded = append(encoded, jsonx.Encode(d.block(llm.Text("(no reply)"))))
	}
	return bytes.Join(encoded, comma)
}

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	Thinking  *string         `json:"thinking,omitempty"`
	Signature *string         `json:"signature,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	CallID    string          `json:"tool_use_id,omitempty"`
	ToolName  string          `json:"tool_name,omitempty"`
	Content   []any           `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Source    *source         `json:"source,omitempty"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// block returns the wire form of b, or nil if the server would refuse it.
func (d dialect) block(b llm.Block) any {
	switch {
	case b.Raw != nil && (b.Type == llm.ThinkingBlock || b.Type == llm.OpaqueBlock):
		return b.Raw
	case b.Type == llm.TextBlock && strings.TrimSpace(b.Text) != "":
		return block{Type: "text", Text: b.Text}
	// Other vendors sign nothing, yet want their reasoning back.
	case b.Type == llm.ThinkingBlock && (b.Signature != "" || d != claude && b.Text != ""):
		return block{Type: "thinking", Thinking: &b.Text, Signature: &b.Signature}
	case b.Type == llm.CallBlock:
		return block{Type: "tool_use", ID: d.callID(b.ID), Name: b.Name, Input: b.Input}
	case b.Type == llm.ResultBlock:
		return d.result(b)
	case b.Type == llm.ToolRefBlock:
		return block{Type: "tool_reference", ToolName: b.Name}
	case b.Type == llm.MediaBlock && b.MediaType == "application/pdf":
		return block{Type: "document", Source: &source{"base64", b.MediaType, b.Data}}
	case b.Type == llm.MediaBlock:
		return block{Type: "image", Source: &source{"base64", b.MediaType, b.Data}}
	default:
		return nil
	}
}

func (d dialect) result(b llm.Block) block {
	result := block{Type: "tool_result", CallID: d.callID(b.ID), IsError: b.IsError}
	for _, part := range b.Content {
		if v := d.block(part); v != nil && (!b.IsError || part.Type == llm.TextBlock) { // errors are text only
			result.Content = append(result.Content, v)
		}
	}
	if result.Content == nil {
		result.Content = []any{d.block(llm.Text("(no output)"))}
	}
	return result
}

// callID makes another vendor's id, such as functions.Read:0, fit Anthropic's
// pattern. Those vendors themselves want theirs back unaltered.
func (d dialect) callID(id string) string {
	unfit := func(r rune) bool {
		return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	}
	if d != claude || !strings.ContainsFunc(id, unfit) {
		return id
	}
	return "call_" + wire.Digest([]byte(id))
}
