package llmtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"rein/internal/jsonx"
	"rein/llm"
)

// stream writes server-sent events.
type stream struct {
	w      http.ResponseWriter
	gone   <-chan struct{}
	serial int // of the request, to keep ids unique
	blocks int // started so far
	size   int // of the content sent
}

func (s *stream) event(kind string, fields object) {
	fields["type"] = kind
	fmt.Fprintf(s.w, "event: %s\ndata: %s\n", kind, jsonx.Line(fields))
}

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
	s.size += len(text)
	runes := []rune(text)
	for piece := range slices.Chunk(runes, max(1, (len(runes)+n-1)/n)) {
		s.event("content_block_delta", object{"index": s.blocks - 1, "delta": object{"type": kind, field: string(piece)}})
	}
}

func writeMessages(s *stream, r *Request, reply Reply) {
	usage := *cmp.Or(reply.Usage, &r.Usage)
	opening := usage
	opening.Output = min(usage.Output, 1)
	s.w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	s.event("message_start", object{"message": object{
		"id": fmt.Sprint("msg_", s.serial), "type": "message", "role": "assistant", "model": r.Model,
		"content": []any{}, "stop_reason": nil, "stop_sequence": nil, "usage": opening,
	}})
	s.event("ping", object{})
	s.content(r, reply)
	if reply.Fault != "" {
		s.fail(reply.Fault)
		return
	}
	s.closeBlock()

	end := object{"stop_reason": cmp.Or(reply.Stop, llm.EndTurn), "stop_sequence": nil}
	if reply.Stop == "" && len(reply.Calls) > 0 {
		end["stop_reason"] = llm.ToolUse
	}
	if reply.Detail != "" {
		end["stop_details"] = object{"type": "refusal", "category": nil, "explanation": reply.Detail}
	}
	if reply.Usage == nil {
		usage.Output = s.size/bytesPerToken + 1
	}
	s.event("message_delta", object{"delta": end, "usage": object{"output_tokens": usage.Output}})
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
		if call.Raw == "" && call.Input != nil {
			call.Raw = string(jsonx.Encode(call.Input))
		}
		s.deltas("input_json_delta", "partial_json", call.Raw, 2)
	}
}

func (s *stream) fail(fault Fault) {
	switch fault {
	case EndEarly:
	case EndAfterBlock:
		s.closeBlock()
	case ErrorEvent:
		s.event("error", errorBody(Reply{Status: 529, Text: "Overloaded"}))
	case Drop:
		s.w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	case Stall:
		s.w.(http.Flusher).Flush()
		<-s.gone
	}
}
