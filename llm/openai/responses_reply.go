package openai

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"rein/internal/jsonx"
	"rein/llm"
	"rein/llm/internal/wire"
)

// responsesReply is the [replyBuilder] of the Responses API. Deltas are only
// shown: each item comes again, whole, when it is done.
type responsesReply struct {
	message llm.Message
	onDelta func(llm.Delta)
	done    []gjson.Result
	// open is the kind of item that has begun and is not done, and text is its text so far.
	open string
	text strings.Builder
	call llm.Delta // the last that has begun
}

func (responses) newReply(onDelta func(llm.Delta)) replyBuilder {
	return &responsesReply{message: llm.Message{Role: llm.Assistant}, onDelta: onDelta}
}

func (r *responsesReply) take(event gjson.Result) progress {
	switch event.Get("type").Str {
	case "response.output_text.delta":
		text := event.Get("delta").Str
		r.text.WriteString(text)
		r.onDelta(llm.Delta{Type: llm.TextBlock, Text: text})
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		r.onDelta(llm.Delta{Type: llm.ThinkingBlock, Text: event.Get("delta").Str})
	case "response.reasoning_summary_part.added":
		if event.Get("summary_index").Int() > 0 {
			r.onDelta(llm.Delta{Type: llm.ThinkingBlock, Text: "\n\n"})
		}
	case "response.output_item.added":
		if r.open = event.Get("item.type").Str; r.open == "function_call" {
			r.call = llm.Delta{Type: llm.CallBlock, ID: event.Get("item.call_id").String(), Name: event.Get("item.name").Str}
			r.onDelta(r.call)
		}
	case "response.function_call_arguments.delta":
		if r.call.Text = event.Get("delta").Str; r.call.Text != "" && r.open == "function_call" {
			r.onDelta(r.call)
		}
	case "response.output_item.done":
		item := event.Get("item")
		if r.done, r.open = append(r.done, item), ""; item.Get("type").Str == "message" {
			r.text.Reset()
		}
	case "response.completed", "response.incomplete":
		r.end(event.Get("response"))
		return complete
	case "response.failed":
		r.count(event.Get("response.usage"))
		return failed
	case "error":
		return failed
	case "":
		if event.Get("error").Exists() {
			return failed
		}
	}
	return streaming
}

func (r *responsesReply) end(response gjson.Result) {
	r.message.ID, r.message.Stop = strings.Clone(response.Get("id").Str), llm.EndTurn
	r.count(response.Get("usage"))
	if output := response.Get("output").Array(); len(output) > len(r.done) { // one was cut off, or never announced
		r.done = output
		r.text.Reset()
	}
	switch reason := response.Get("incomplete_details.reason").Str; {
	case reason == "content_filter":
		r.message.Stop, r.message.StopDetail = llm.Refusal, reason
	case reason != "" || response.Get("status").Str == "incomplete":
		r.message.Stop = llm.MaxTokens
	}
}

func (r *responsesReply) count(report gjson.Result) {
	r.message.Usage = readUsage(report.Get("input_tokens"), report.Get("output_tokens"), report.Get("input_tokens_details"))
}

func (r *responsesReply) usable() bool {
	if r.open != "" || len(r.done) == 0 {
		return false
	}
	last := r.done[len(r.done)-1]
	return last.Get("type").Str == "function_call" && json.Valid([]byte(argumentsOf(last.Get("arguments"))))
}

func (r *responsesReply) finish() *llm.Message {
	m := &r.message
	for _, item := range r.done {
		r.addItem(item)
	}
	if r.text.Len() > 0 {
		m.Content = append(m.Content, llm.Text(r.text.String()))
	}
	if m.Stop == llm.EndTurn && len(m.Calls()) > 0 {
		m.Stop = llm.ToolUse
	}
	return m
}

// addItem makes a block of an output item. Raw keeps what must go back with it.
func (r *responsesReply) addItem(item gjson.Result) {
	var b llm.Block
	switch item.Get("type").Str {
	case "message":
		if refusal := joinAll(item, "content.#.refusal", "\n"); refusal != "" {
			r.message.Stop, r.message.StopDetail = llm.Refusal, refusal
		}
		if b = llm.Text(joinAll(item, "content.#.text", "")); b.Text == "" {
			return
		}
		b.Raw = pick(item, "id", "phase")
	case "function_call":
		b = wire.Call(item.Get("call_id").String(), item.Get("name").Str, argumentsOf(item.Get("arguments")))
		b.Raw = pick(item, "id")
	case "reasoning":
		inFull := joinAll(item, "content.#.text", "\n\n")
		b = llm.Text(cmp.Or(joinAll(item, "summary.#.text", "\n\n"), inFull))
		b.Type = llm.ThinkingBlock
		// An item with neither is only a reference to something stored, and nothing is.
		if inFull != "" || item.Get("encrypted_content").Str != "" {
			b.Raw = keep(item)
		}
	case "":
		return
	default:
		if b = (llm.Block{Type: llm.OpaqueBlock, Raw: keep(item)}); b.Raw == nil {
			return
		}
	}
	r.message.Content = append(r.message.Content, b)
}

func joinAll(item gjson.Result, path, separator string) string {
	var texts []string
	for _, text := range item.Get(path).Array() {
		texts = append(texts, text.Str)
	}
	return strings.Join(texts, separator)
}

// pick returns an object of those of the item's strings that it has, or nil.
func pick(item gjson.Result, names ...string) json.RawMessage {
	picked := map[string]string{}
	for _, name := range names {
		if value := item.Get(name).Str; value != "" {
			picked[name] = value
		}
	}
	if len(picked) == 0 {
		return nil
	}
	return jsonx.Encode(picked)
}
