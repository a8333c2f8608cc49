package anthropic

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"rein/internal/jsonx"
	"rein/llm"
	"rein/llm/internal/wire"
)

// dialect is the form of a request: for a Claude model, or plain.
type dialect string

const (
	claude dialect = "anthropic"
	plain  dialect = "anthropic-plain"
)

const cacheMark = `,"cache_control":{"type":"ephemeral"}}`

var (
	comma     = []byte(",")
	closeTurn = []byte("]},")
	openTurn  = map[llm.Role][]byte{
		llm.User:      []byte(`{"role":"user","content":[`),
		llm.Assistant: []byte(`{"role":"assistant","content":[`),
	}
)

// encodeRequest lays out the body from pieces that are each encoded once.
func encodeRequest(info llm.Info, req llm.Request) wire.Body {
	d := plain
	if info.Family == llm.Claude {
		d = claude
	}
	settings := jsonx.Encode(settingsFor(info, req))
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

type settings struct {
	Model     string `json:"model"`
	MaxTokens int    `json:"max_tokens"`
	Stream    bool   `json:"stream"`
	Thinking  struct {
		Type    string `json:"type"`
		Display string `json:"display,omitempty"`
		Budget  int    `json:"budget_tokens,omitempty"`
	} `json:"thinking,omitzero"`
	Output struct {
		Effort string `json:"effort"`
	} `json:"output_config,omitzero"`
	Tools []searchTool `json:"tools,omitempty"`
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

func settingsFor(info llm.Info, req llm.Request) settings {
	// Thinking counts towards the limit, so it is generous where the model is known.
	s := settings{Model: info.ID, Stream: true, MaxTokens: cmp.Or(req.MaxTokens, min(cmp.Or(info.MaxOutput, 32_000), 64_000))}
	if search := req.Search; search != nil {
		s.Tools = []searchTool{{Type: "web_search_20250305", Name: "web_search", MaxUses: 3, Allowed: search.Allowed}}
		if len(search.Allowed) == 0 { // the API refuses both lists together
			s.Tools[0].Blocked = search.Blocked
		}
	}
	switch info.Thinking {
	case llm.AdaptiveThinking:
		// Unless asked for, the text is left out, and with it what the model says between calls.
		s.Thinking.Type, s.Thinking.Display, s.Output.Effort = "adaptive", "summarized", req.Effort
	case llm.BudgetThinking:
		const smallest = 1024
		if budget := min(thinkingBudgets[req.Effort], s.MaxTokens/2); budget >= smallest {
			s.Thinking.Type, s.Thinking.Budget = "enabled", budget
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
	case b.Type == llm.ThinkingBlock && (b.Signature != "" || d == plain && b.Text != ""):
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
	if d == plain || !strings.ContainsFunc(id, unfit) {
		return id
	}
	return "call_" + wire.Digest([]byte(id))
}
