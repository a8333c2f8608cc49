package anthropic

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"
	"github.com/tidwall/gjson"

	"rein/internal/jsonx"
	"rein/llm"
	"rein/llm/internal/wire"
)

// replyBuilder folds stream events into a message, in time linear in their size.
type replyBuilder struct {
	message *llm.Message
	onDelta func(llm.Delta)
	blocks  []*openBlock
	byIndex map[int64]*openBlock
	stopped bool // message_stop has come
}

// openBlock is a content block: what it started as, and its deltas so far.
type openBlock struct {
	start                  gjson.Result
	text, signature, input strings.Builder
	call                   llm.Delta // zero unless it is a call of one of our tools
	closed                 bool
}

func (b *openBlock) kind() string { return b.start.Get("type").Str }

// take folds in one event. It returns false if that is an error.
func (r *replyBuilder) take(e ssestream.Event) bool {
	event := gjson.ParseBytes(e.Data)
	kind := e.Type
	if kind == "" || kind == "message" { // servers that do not name their events
		kind = event.Get("type").Str
	}
	switch kind {
	case "content_block_delta":
		if b := r.byIndex[event.Get("index").Int()]; b != nil {
			r.extend(b, event.Get("delta"))
		}
	case "content_block_start":
		b := &openBlock{start: event.Get("content_block")}
		if r.byIndex == nil {
			r.byIndex = map[int64]*openBlock{}
		}
		r.blocks, r.byIndex[event.Get("index").Int()] = append(r.blocks, b), b
		if b.kind() == "tool_use" {
			b.call = llm.Delta{Type: llm.CallBlock, ID: b.start.Get("id").String(), Name: b.start.Get("name").Str}
			r.addInput(b, "")
		}
		r.addText(b, llm.TextBlock, b.start.Get("text").Str)
		r.addText(b, llm.ThinkingBlock, b.start.Get("thinking").Str)
	case "content_block_stop":
		if b := r.byIndex[event.Get("index").Int()]; b != nil {
			b.closed = true
		}
	case "message_start":
		r.message.ID = event.Get("message.id").Str
		r.count(event.Get("message.usage"))
	case "message_delta":
		r.message.Stop = cmp.Or(llm.StopReason(event.Get("delta.stop_reason").Str), r.message.Stop)
		details := event.Get("delta.stop_details")
		r.message.StopDetail = strings.Trim(details.Get("category").Str+": "+details.Get("explanation").Str, ": ")
		r.count(event.Get("usage"))
	case "message_stop":
		r.stopped = true
	case "error":
		return false
	case "":
		return !event.Get("error").Exists()
	}
	return true
}

func (r *replyBuilder) extend(b *openBlock, delta gjson.Result) {
	switch delta.Get("type").Str {
	case "text_delta":
		r.addText(b, llm.TextBlock, delta.Get("text").Str)
	case "thinking_delta":
		r.addText(b, llm.ThinkingBlock, delta.Get("thinking").Str)
	case "signature_delta":
		b.signature.WriteString(delta.Get("signature").Str)
	case "input_json_delta":
		if piece := delta.Get("partial_json").Str; piece != "" {
			r.addInput(b, piece)
		}
	}
}

func (r *replyBuilder) addText(b *openBlock, kind llm.BlockType, text string) {
	b.text.WriteString(text)
	if text != "" && r.onDelta != nil {
		r.onDelta(llm.Delta{Type: kind, Text: text})
	}
}

func (r *replyBuilder) addInput(b *openBlock, piece string) {
	b.input.WriteString(piece)
	if b.call.Text = piece; b.call.Type != "" && r.onDelta != nil {
		r.onDelta(b.call)
	}
}

// count takes in a usage report. Each is a running total, and a later one may
// leave out, or zero, what has not changed. But some vendors learn only at the
// end that the whole input was cached, and then a zero beside that counts.
func (r *replyBuilder) count(report gjson.Result) {
	u := &r.message.Usage
	for name, field := range map[string]*int{
		"input_tokens": &u.Input, "output_tokens": &u.Output,
		"cache_read_input_tokens": &u.CacheRead, "cache_creation_input_tokens": &u.CacheWrite,
	} {
		if n := report.Get(name).Int(); n > 0 {
			*field = int(n)
		}
	}
	if report.Get("input_tokens").Raw == "0" && int(report.Get("cache_read_input_tokens").Int()) == u.Input {
		u.Input = 0
	}
}

// usable reports whether a stream that ended without message_stop has lost
// nothing that matters: it gave its stop reason, or ends in a whole call.
func (r *replyBuilder) usable() bool {
	if r.message.Stop != "" {
		return true
	}
	if len(r.blocks) == 0 {
		return false
	}
	last := r.blocks[len(r.blocks)-1]
	// A call that was cut before its first delta is closed and empty, too.
	return last.closed && last.kind() == "tool_use" && json.Valid([]byte(last.input.String()))
}

func (r *replyBuilder) finish() *llm.Message {
	m := r.message
	for _, b := range r.blocks {
		if block, ok := b.finish(); ok {
			m.Content = append(m.Content, block)
		}
	}
	return m
}

func (b *openBlock) finish() (block llm.Block, ok bool) {
	text := llm.Text(b.text.String())
	switch b.kind() {
	case "text":
		return text, text.Text != ""
	case "thinking":
		return llm.Block{Type: llm.ThinkingBlock, Text: text.Text, Signature: cmp.Or(b.signature.String(), b.start.Get("signature").Str)}, true
	case "tool_use":
		return wire.Call(b.start.Get("id").String(), b.start.Get("name").Str, cmp.Or(b.input.String(), b.start.Get("input").Raw)), true
	}
	var fields map[string]json.RawMessage
	if raw := []byte(strings.ToValidUTF8(b.start.Raw, "\uFFFD")); !jsonx.Valid(raw) || json.Unmarshal(raw, &fields) != nil || b.kind() == "" {
		return block, false
	}
	if b.input.Len() > 0 { // a call to one of the server's own tools
		fields["input"] = wire.Call("", "", b.input.String()).Input
	}
	block = llm.Block{Type: llm.OpaqueBlock, Raw: jsonx.Encode(fields)}
	if b.kind() == "redacted_thinking" {
		block.Type = llm.ThinkingBlock
	}
	return block, true
}
