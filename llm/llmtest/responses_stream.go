package llmtest

import (
	"cmp"
	"fmt"
	"maps"

	"rein/llm"
)

// responsesStream writes the events of the Responses API.
type responsesStream struct {
	*stream
	request  *Request
	sequence int
	output   []object
	open     object // the item under way, as it will be when it is done
}

func writeResponses(out *stream, r *Request, reply Reply) {
	s := &responsesStream{stream: out, request: r, output: []object{}}
	s.report("response.created", object{"status": "in_progress"})
	s.content(reply)
	if reply.Fault == "" || reply.Fault == EndAfterBlock {
		s.closeItem()
	}
	if s.fail(reply.Fault, func() {
		s.report("response.failed", object{"status": "failed", "error": object{"code": "server_error", "message": "Overloaded"}})
	}) {
		return
	}
	u := s.usage(r, reply)
	end := object{"status": "completed", "usage": object{
		"input_tokens": u.Prompt(), "output_tokens": u.Output, "total_tokens": u.Prompt() + u.Output,
		"input_tokens_details":  object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
		"output_tokens_details": object{"reasoning_tokens": 0},
	}}
	switch {
	case reply.Stop.CutOff():
		end["status"], end["incomplete_details"] = "incomplete", object{"reason": "max_output_tokens"}
	case reply.Stop == llm.Refusal && reply.Detail == "":
		end["status"], end["incomplete_details"] = "incomplete", object{"reason": "content_filter"}
	}
	s.report(fmt.Sprint("response.", end["status"]), end)
}

func (s *responsesStream) send(kind string, fields object) {
	fields["sequence_number"] = s.sequence
	s.sequence++
	s.event(kind, fields)
}

func (s *responsesStream) report(kind string, response object) {
	maps.Copy(response, object{"id": fmt.Sprint("resp_", s.serial), "object": "response", "created_at": 1, "model": s.request.Model, "output": s.output})
	s.send(kind, object{"response": response})
}

// startItem announces an item, which gains the members of rest when it is done.
func (s *responsesStream) startItem(prefix string, item, rest object) {
	s.closeItem()
	item["id"] = fmt.Sprintf("%s_%d_%d", prefix, s.serial, len(s.output))
	s.send("response.output_item.added", object{"output_index": len(s.output), "item": item})
	maps.Copy(item, rest)
	s.open = item
}

func (s *responsesStream) closeItem() {
	if s.open != nil {
		s.send("response.output_item.done", object{"output_index": len(s.output), "item": s.open})
		s.output, s.open = append(s.output, s.open), nil
	}
}

func (s *responsesStream) itemDeltas(kind, text string, n int, more object) {
	for piece := range s.pieces(text, n) {
		fields := object{"item_id": s.open["id"], "output_index": len(s.output), "delta": piece}
		maps.Copy(fields, more)
		s.send("response."+kind+".delta", fields)
	}
}

func (s *responsesStream) content(reply Reply) {
	if reply.Thinking != "" {
		s.startItem("rs", object{"type": "reasoning", "summary": []object{}, "encrypted_content": "incomplete"},
			object{"summary": []object{{"type": "summary_text", "text": reply.Thinking}}})
		if s.open["encrypted_content"] = sign(s.request.Model + textOf(s.open["id"])); reply.Unsigned {
			delete(s.open, "encrypted_content")
		}
		s.itemDeltas("reasoning_summary_text", reply.Thinking, 2, object{"summary_index": 0})
	}
	if reply.Text != "" || reply.Detail != "" {
		part, phase := object{"type": "output_text", "text": reply.Text, "annotations": []object{}}, "final_answer"
		if reply.Detail != "" {
			part = object{"type": "refusal", "refusal": reply.Detail}
		}
		if len(reply.Calls) > 0 {
			phase = "commentary"
		}
		s.startItem("msg", object{"type": "message", "role": "assistant", "status": "in_progress", "phase": phase, "content": []object{}},
			object{"status": "completed", "content": []object{part}})
		s.itemDeltas("output_text", reply.Text, reply.Deltas, object{"content_index": 0, "logprobs": []object{}})
	}
	for i, call := range reply.Calls {
		id := cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", s.serial, i))
		s.startItem("fc", object{"type": "function_call", "call_id": id, "name": call.Name, "arguments": "", "status": "in_progress"},
			object{"status": "completed", "arguments": call.arguments()})
		s.itemDeltas("function_call_arguments", call.arguments(), 2, nil)
	}
}
