package openai

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/tidwall/gjson"

	"rein/internal/jsonx"
	"rein/llm"
	"rein/llm/internal/wire"
)

// responses is the Responses API.
type responses struct {
	info llm.Info
	Config
}

// encode lays out the body from pieces that are each encoded once.
func (r responses) encode(req llm.Request) wire.Body {
	settings := jsonx.Encode(r.settingsFor(req))
	body := make(wire.Body, 0, len(req.Messages)+4)
	body.Add(settings[:len(settings)-1])
	if req.Prompt != nil {
		body.Add(req.Prompt.Wire.Get("responses", func() []byte { return encodeInstructions(req.Prompt) }))
	}
	body.AddString(`,"input":[`)
	first := len(body)
	for _, m := range req.Messages {
		if items := m.Wire.Get("responses", func() []byte { return encodeItems(m) }); len(items) > 0 {
			body.Add(items)
		}
	}
	if len(body) > first {
		body[first] = body[first][len(comma):]
	}
	body.AddString("]}")
	return body
}

// settingsFor asks for no account of the reasoning in words, which an
// organisation that OpenAI has not verified is refused. Body can ask for it.
func (r responses) settingsFor(req llm.Request) object {
	s := r.settings(r.info)
	s["store"] = false
	if req.MaxTokens > 0 {
		const smallest = 16
		s["max_output_tokens"] = max(req.MaxTokens, smallest)
	}
	if len(r.info.Efforts) > 0 { // a model that does not reason refuses this
		s["include"] = []string{"reasoning.encrypted_content"}
	}
	if req.Search != nil {
		tool := object{"type": "web_search"}
		if len(req.Search.Allowed) > 0 {
			tool["filters"] = object{"allowed_domains": req.Search.Allowed}
		}
		s["tools"], s["include"] = []object{tool}, []string{"web_search_call.action.sources"}
	}
	if req.Effort != "" {
		reasoning := object{}
		given, _ := s["reasoning"].(object)
		maps.Copy(reasoning, given)
		reasoning["effort"], s["reasoning"] = r.info.Effort(req.Effort), reasoning
	}
	return s
}

// encodeInstructions returns the members that the prompt makes, each after a comma.
func encodeInstructions(p *llm.Prompt) (out []byte) {
	type tool struct {
		Type string `json:"type"`
		function
		Strict bool `json:"strict"` // would make every optional parameter a required one
	}
	var tools []tool
	for _, t := range p.Tools {
		tools = append(tools, tool{Type: "function", function: function{t.Name, t.Description, t.Schema}})
	}
	if len(tools) > 0 {
		out = fmt.Appendf(out, `,"tools":%s`, jsonx.Encode(tools))
	}
	if system := p.System(); system != "" {
		out = fmt.Appendf(out, `,"instructions":%s`, jsonx.Encode(system))
	}
	// Requests with one key go to one cache.
	return fmt.Appendf(out, `,"prompt_cache_key":"rein-%s"`, wire.Digest(out))
}

// encodeItems returns the input items of a message, each after a comma.
func encodeItems(m *llm.Message) (items []byte) {
	if m.Role == llm.Assistant {
		return encodeOutput(m.Content)
	}
	for _, b := range m.Content {
		if b.Type != llm.ResultBlock {
			continue
		}
		var output any = resultText(b)
		if len(mediaIn(b.Content)) > 0 {
			output = inputParts(b.Content)
		}
		items = appendItem(items, object{"type": "function_call_output", "call_id": callID(b.ID), "output": output})
	}
	if parts := inputParts(m.Content); len(parts) > 0 {
		items = appendItem(items, object{"type": "message", "role": "user", "content": parts})
	}
	return items
}

func inputParts(blocks []llm.Block) (parts []object) {
	for _, b := range blocks {
		switch {
		case b.Type == llm.TextBlock && strings.TrimSpace(b.Text) != "":
			parts = append(parts, object{"type": "input_text", "text": b.Text})
		case b.Type == llm.MediaBlock && b.MediaType == pdf:
			parts = append(parts, object{"type": "input_file", "filename": "document.pdf", "file_data": dataURL(b)})
		case b.Type == llm.MediaBlock:
			parts = append(parts, object{"type": "input_image", "detail": "auto", "image_url": dataURL(b)})
		}
	}
	return parts
}

// encodeOutput gives the model's own items back, as [responsesReply] kept them.
func encodeOutput(blocks []llm.Block) (items []byte) {
	whole := 0 // the API refuses reasoning without the item that it led to
	for _, b := range blocks {
		var item object
		switch {
		case b.Type == llm.ThinkingBlock && b.Raw != nil:
			items = appendItem(items, b.Raw)
			continue
		case b.Type == llm.OpaqueBlock:
			items = appendItem(items, b.Raw)
		case b.Type == llm.CallBlock:
			item = object{"type": "function_call", "call_id": callID(b.ID), "name": b.Name, "arguments": string(b.Input)}
		case b.Type == llm.TextBlock && b.Raw != nil:
			part := object{"type": "output_text", "text": b.Text, "annotations": []any{}}
			item = object{"type": "message", "role": "assistant", "status": "completed", "content": []object{part}}
		case b.Type == llm.TextBlock:
			item = object{"type": "message", "role": "assistant", "content": cmp.Or(b.Text, "(no reply)")}
		default:
			continue
		}
		if item != nil {
			for name, value := range gjson.ParseBytes(b.Raw).Map() {
				item[name] = value.Str
			}
			items = appendItem(items, item)
		}
		whole = len(items)
	}
	return items[:whole]
}

// callID shortens another vendor's id to the most that the API takes.
func callID(id string) string {
	if len(id) <= 64 {
		return id
	}
	return "call_" + wire.Digest([]byte(id))
}
