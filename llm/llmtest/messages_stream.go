package llmtest

import (
	"cmp"
	"fmt"

	"rein/llm"
)

func (s *stream) startBlock(block any) {
	s.closeBlock()
	s.event("content_block_start", object{"index": s.blocks, "content_block": block})
	s.blocks++
}

func (s *stream) closeBlock() {
	if s.blocks > 0 {
		s.event("content_block_stop", object{"index": s.blocks - 1})
	}
}

// deltas sends text in n pieces or so.
func (s *stream) deltas(kind, field, text string, n int) {
	for piece := range s.pieces(text, n) {
		s.event("content_block_delta", object{"index": s.blocks - 1, "delta": object{"type": kind, field: piece}})
	}
}

func writeMessages(s *stream, r *Request, reply Reply) {
	opening := s.usage(r, reply)
	opening.Output = min(opening.Output, 1)
	s.event("message_start", object{"message": object{
		"id": fmt.Sprint("msg_", s.serial), "type": "message", "role": "assistant", "model": r.Model,
		"content": []any{}, "stop_reason": nil, "stop_sequence": nil, "usage": opening,
	}})
	s.event("ping", object{})
	s.content(r, reply)
	if reply.Fault == "" || reply.Fault == EndAfterBlock {
		s.closeBlock()
	}
	if s.fail(reply.Fault, func() { s.event("error", messagesError(Reply{Status: 529, Text: "Overloaded"})) }) {
		return
	}

	end := object{"stop_reason": cmp.Or(reply.Stop, llm.EndTurn), "stop_sequence": nil}
	if reply.Stop == "" && len(reply.Calls) > 0 {
		end["stop_reason"] = llm.ToolUse
	}
	if reply.Detail != "" {
		end["stop_details"] = object{"type": "refusal", "category": nil, "explanation": reply.Detail}
	}
	s.event("message_delta", object{"delta": end, "usage": object{"output_tokens": s.usage(r, reply).Output}})
	s.event("message_stop", object{})
}

func (s *stream) content(r *Request, reply Reply) {
	if reply.Thinking != "" {
		s.startBlock(object{"type": "thinking", "thinking": "", "signature": ""})
		s.deltas("thinking_delta", "thinking", reply.Thinking, 2)
		if !reply.Unsigned {
			s.deltas("signature_delta", "signature", r.signature, 1)
		}
	}
	for _, block := range reply.Blocks {
		s.startBlock(block)
	}
	if reply.Text != "" {
		s.startBlock(object{"type": "text", "text": ""})
		s.deltas("text_delta", "text", reply.Text, max(1, reply.Deltas))
	}
	for i, call := range reply.Calls {
		id := cmp.Or(call.ID, fmt.Sprintf("toolu_%d_%d", s.serial, i))
		s.startBlock(object{"type": "tool_use", "id": id, "name": call.Name, "input": object{}})
		s.deltas("input_json_delta", "partial_json", call.arguments(), 2)
	}
}

var errorTypes = map[int]string{
	400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 403: "permission_error",
	404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error",
}

func messagesError(r Reply) object {
	detail := object{"type": cmp.Or(errorTypes[r.Status], "api_error"), "message": r.Text}
	if r.Code != "" {
		detail["details"] = object{"error_code": r.Code}
	}
	return object{"type": "error", "error": detail}
}
