package llmtest

import (
	"cmp"
	"fmt"

	"rein/internal/jsonx"
	"rein/llm"
)

// chatStream writes the chunks of Chat Completions.
type chatStream struct {
	*stream
	request *Request
	reply   Reply
}

var finishReasons = map[llm.StopReason]string{llm.ToolUse: "tool_calls", llm.MaxTokens: "length", llm.WindowFull: "length", llm.Refusal: "content_filter"}

func writeChat(out *stream, r *Request, reply Reply) {
	s := chatStream{out, r, reply}
	fmt.Fprint(s.w, ": a comment, to keep the connection alive\n\n")
	s.delta(object{"role": "assistant", "content": ""})
	s.thinking()
	for piece := range s.pieces(reply.Text, reply.Deltas) {
		s.delta(object{"content": piece})
	}
	for i, call := range reply.Calls {
		s.call(i, call)
	}
	if s.fail(reply.Fault, func() { s.data(openAIError(Reply{Status: 500, Text: "Overloaded"})) }) {
		return
	}
	end := object{"index": 0, "delta": object{}, "finish_reason": cmp.Or(finishReasons[reply.Stop], "stop")}
	if reply.Stop == "" && len(reply.Calls) > 0 {
		end["finish_reason"] = "tool_calls"
	}
	if reply.Detail != "" {
		s.delta(object{"refusal": reply.Detail})
	}
	if reply.has(HiddenError) {
		end["native_finish_reason"] = "network_error"
	}
	if !reply.has(NoFinishReason) {
		s.chunk([]object{end}, nil)
	}
	if u := s.usage(r, reply); r.Has("include_usage") && !reply.has(NoUsage) {
		s.chunk([]object{}, object{
			"prompt_tokens": u.Prompt(), "completion_tokens": u.Output, "total_tokens": u.Prompt() + u.Output,
			"prompt_tokens_details": object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
		})
	}
	fmt.Fprint(s.w, "data: [DONE]\n\n")
}

func (s chatStream) data(v object) { fmt.Fprintf(s.w, "data: %s\n", jsonx.Line(v)) }

func (s chatStream) chunk(choices []object, usage any) {
	s.data(object{
		"id": fmt.Sprint("chatcmpl-", s.serial), "object": "chat.completion.chunk", "created": 1, "model": s.request.Model,
		"choices": choices, "usage": usage,
	})
}

func (s chatStream) delta(d object) {
	s.chunk([]object{{"index": 0, "delta": d, "finish_reason": nil}}, nil)
}

func (s chatStream) thinking() {
	thought := s.reply.Thinking
	if thought == "" {
		return
	}
	if s.reply.has(ThinkTags) {
		for _, piece := range []string{"<th", "ink>" + thought + "</thi", "nk>\n", "\n"} {
			s.delta(object{"content": piece})
		}
		return
	}
	detail := func(name, value string) []object {
		return []object{{"type": "reasoning.text", "index": 0, "format": "anthropic-claude-v1", name: value}}
	}
	for piece := range s.pieces(thought, 2) {
		switch {
		case s.reply.has(ReasoningDetails):
			s.delta(object{"reasoning": piece, "reasoning_details": detail("text", piece)})
		case s.reply.has(ReasoningField):
			s.delta(object{"reasoning": piece})
		default:
			s.delta(object{"reasoning_content": piece})
		}
	}
	if s.reply.has(ReasoningDetails) {
		s.delta(object{"reasoning_details": detail("signature", sign(thought))})
	}
}

func (s chatStream) call(i int, call Call) {
	function := object{"name": call.Name, "arguments": ""}
	head := object{"id": cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", s.serial, i)), "type": "function", "function": function}
	if i == 0 && isGemini(s.request.Model) {
		head["extra_content"] = object{"google": object{"thought_signature": sign(call.Name)}}
	}
	switch {
	case s.reply.has(NoCallIDs):
		delete(head, "id")
	case s.reply.has(NumericCallIDs):
		head["id"] = i
	}
	if s.reply.has(NoIndex) {
		function["arguments"] = call.arguments()
		s.delta(object{"tool_calls": []object{head}})
		return
	}
	if s.reply.has(SharedIndex) {
		i = 0
	}
	head["index"] = i
	s.delta(object{"tool_calls": []object{head}})
	arguments := []rune(call.arguments())
	if fault := s.reply.Fault; fault != "" && fault != EndAfterBlock { // nothing else marks the end of a call
		arguments = arguments[:len(arguments)/2]
	}
	for piece := range s.pieces(string(arguments), 2) {
		s.delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}})
	}
}
