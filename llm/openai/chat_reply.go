package openai

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"rein/internal/jsonx"
	"rein/llm"
)

// The places in which servers put reasoning.
const (
	inReasoningContent = "reasoning_content"
	inReasoning        = "reasoning"
	inTags             = "tags"
)

// chatReply is the [replyBuilder] of Chat Completions.
type chatReply struct {
	message llm.Message
	onDelta func(llm.Delta)

	text, thinking, refusal strings.Builder
	thinkingPlace           string
	tags                    tagSplitter
	details                 reasoningDetails
	calls                   callJoiner
}

func (*chat) newReply(onDelta func(llm.Delta)) replyBuilder {
	return &chatReply{message: llm.Message{Role: llm.Assistant}, onDelta: onDelta}
}

func (r *chatReply) take(chunk gjson.Result) (state progress) {
	if strings.HasPrefix(chunk.Raw, "[DONE]") {
		// Some servers never give a reason. With no content either, the reply was lost.
		if r.message.Stop == "" && r.text.Len() == 0 && len(r.calls.list) == 0 {
			return failed
		}
		return complete
	}
	if chunk.IsArray() {
		chunk = chunk.Get("0")
	}
	for name, value := range chunk.ForEach {
		switch {
		case value.Type == gjson.Null:
		case name.Str == "error", name.Str == "choices" && !r.takeChoice(value.Get("0")):
			state = failed
		case name.Str == "usage":
			r.count(value)
		case name.Str == "id" && r.message.ID == "":
			r.message.ID = strings.Clone(value.Str)
		}
	}
	return state
}

// takeChoice returns false if the choice reports a failure.
func (r *chatReply) takeChoice(choice gjson.Result) (ok bool) {
	ok = true
	for name, value := range choice.ForEach {
		switch {
		case value.Type == gjson.Null:
		case name.Str == "delta":
			r.takeDelta(value)
		case name.Str == "usage": // where Kimi has it
			r.count(value)
		case name.Str == "error", strings.HasSuffix(name.Str, "finish_reason") && isFailure(value.Str):
			ok = false
		case name.Str == "finish_reason" && value.Str != "":
			r.message.Stop = cmp.Or(stopReasons[value.Str], llm.EndTurn)
		}
	}
	return ok
}

var stopReasons = map[string]llm.StopReason{
	"length": llm.MaxTokens, "model_context_window_exceeded": llm.WindowFull, "content_filter": llm.Refusal, "sensitive": llm.Refusal,
}

// isFailure reports whether a finish reason, the server's own or that of the
// provider behind a router, means that the reply broke off.
func isFailure(reason string) bool {
	reason = strings.ToLower(reason)
	return strings.HasSuffix(reason, "error") || strings.HasSuffix(reason, "malformed_function_call") || reason == "insufficient_system_resource" || reason == "abort"
}

// explain returns a failed event as an error, which some are in nothing but their finish reason.
func explain(event []byte) []byte {
	e := gjson.ParseBytes(event)
	for _, reason := range []string{e.Get("choices.0.native_finish_reason").Str, e.Get("choices.0.finish_reason").Str} {
		if isFailure(reason) && !e.Get("error").IsObject() && !e.Get("choices.0.error").IsObject() {
			return jsonx.Encode(object{"message": "the server broke off its reply: " + reason})
		}
	}
	if strings.HasPrefix(e.Raw, "[DONE]") {
		return jsonx.Encode(object{"message": "the server sent an empty reply"})
	}
	return event
}

func (r *chatReply) takeDelta(delta gjson.Result) {
	var content, thought string
	var fragments []gjson.Result
	for name, value := range delta.ForEach {
		switch name.Str {
		case "content":
			content = value.Str
			if value.IsArray() { // Mistral's parts
				for _, part := range value.Array() {
					content, thought = content+part.Get("text").Str, thought+part.Get("thinking.0.text").Str
				}
			}
		case inReasoningContent, inReasoning: // some servers fill both alike
			if value.Str != "" {
				thought, r.thinkingPlace = value.Str, cmp.Or(r.thinkingPlace, name.Str)
			}
		case "reasoning_details":
			r.details.take(value)
		case "refusal":
			r.refusal.WriteString(value.Str)
		case "tool_calls":
			fragments = value.Array()
		}
	}
	r.add(llm.ThinkingBlock, thought)
	r.tags.split(content, r.add)
	for _, fragment := range fragments {
		r.calls.take(fragment, r.onDelta)
	}
}

func (r *chatReply) add(kind llm.BlockType, text string) {
	if text == "" {
		return
	}
	if kind == llm.ThinkingBlock {
		r.thinking.WriteString(text)
	} else {
		r.text.WriteString(text)
	}
	r.onDelta(llm.Delta{Type: kind, Text: text})
}

func (r *chatReply) count(report gjson.Result) {
	input, output := report.Get("prompt_tokens"), report.Get("completion_tokens")
	u := readUsage(input, output, report.Get("prompt_tokens_details"))
	if u.CacheRead == 0 { // DeepSeek's name, and Kimi's
		u.CacheRead = min(u.Input, int(max(0, report.Get("prompt_cache_hit_tokens").Int(), report.Get("cached_tokens").Int())))
		u.Input -= u.CacheRead
	}
	// Gemini counts its thinking in the total only.
	u.Output = max(u.Output, int(report.Get("total_tokens").Int())-u.Prompt())
	if u.Prompt() > 0 || u.Output > 0 {
		r.message.Usage = u
	}
}

func (r *chatReply) usable() bool {
	calls := r.calls.list
	return r.message.Stop != "" || len(calls) > 0 && calls[len(calls)-1].whole()
}

func (r *chatReply) finish() *llm.Message {
	r.tags.flush(r.add)
	m := &r.message
	if details := r.details.finish(); details != nil || r.thinking.Len() > 0 {
		if r.tags.found {
			r.thinkingPlace = inTags
		}
		m.Content = append(m.Content, llm.Block{Type: llm.ThinkingBlock, Text: llm.Text(r.thinking.String()).Text, Signature: r.thinkingPlace, Raw: details})
	}
	if r.text.Len() > 0 {
		m.Content = append(m.Content, llm.Text(r.text.String()))
	}
	for _, call := range r.calls.list {
		m.Content = append(m.Content, call.finish())
	}
	if r.refusal.Len() > 0 {
		m.Stop, m.StopDetail = llm.Refusal, r.refusal.String()
	}
	if m.Stop == llm.EndTurn && len(r.calls.list) > 0 {
		m.Stop = llm.ToolUse
	}
	return m
}
