package messages

import (
	"cmp"

	"rein/llm"
	"rein/session"
)

// draft is a reply that is still arriving. Whatever the provider, it goes out as
// the events of Anthropic's stream.
type draft struct {
	id     string        // empty between replies
	blocks int           // that have been closed
	open   llm.BlockType // or empty
	said   bool          // some text has gone out
}

func (s *Stream) event(kind string, fields Object) {
	fields["type"] = kind
	s.write("stream_event", Object{"event": fields, "parent_tool_use_id": nil})
}

func (s *Stream) startDraft() {
	if s.draft.id != "" {
		return
	}
	s.introduce()
	s.draft = draft{id: "msg_" + session.NewID()}
	s.event("message_start", Object{"message": Object{
		"id": s.draft.id, "type": "message", "role": llm.Assistant, "model": s.agent.Model().Info().ID,
		"content": []any{}, "stop_reason": nil, "stop_sequence": nil, "usage": llm.Usage{},
	}})
}

func (s *Stream) extendDraft(d llm.Delta) {
	if s.startDraft(); s.draft.open != d.Type {
		s.openBlock(llm.Block{Type: d.Type})
	}
	s.draft.said = s.draft.said || d.Type == llm.TextBlock
	s.delta(Object{"type": d.Type + "_delta", string(d.Type): d.Text})
}

func (s *Stream) openBlock(empty llm.Block) {
	s.closeBlock()
	s.draft.open = empty.Type
	s.event("content_block_start", Object{"index": s.draft.blocks, "content_block": blockJSON(empty)})
}

func (s *Stream) delta(d Object) {
	s.event("content_block_delta", Object{"index": s.draft.blocks, "delta": d})
}

func (s *Stream) closeBlock() {
	if s.draft.open != "" {
		s.event("content_block_stop", Object{"index": s.draft.blocks})
		s.draft.open, s.draft.blocks = "", s.draft.blocks+1
	}
}

// completeDraft adds what came in no delta, and returns the id that the reply goes by.
func (s *Stream) completeDraft(reply *llm.Message) string {
	if s.startDraft(); !s.draft.said && reply.Text() != "" {
		s.extendDraft(llm.Delta{Type: llm.TextBlock, Text: reply.Text()})
	}
	for _, call := range reply.Calls() {
		s.openBlock(llm.Block{Type: llm.CallBlock, ID: call.ID, Name: call.Name, Input: []byte("{}")})
		s.delta(Object{"type": "input_json_delta", "partial_json": string(call.Input)})
	}
	s.closeBlock()
	return s.draft.id
}

func (s *Stream) endDraft(reply *llm.Message) {
	s.event("message_delta", Object{"delta": Object{"stop_reason": cmp.Or(reply.Stop, llm.EndTurn), "stop_sequence": nil}, "usage": reply.Usage})
	s.dropDraft()
}

// dropDraft ends the events of a reply. One that has had no message_delta is void.
func (s *Stream) dropDraft() {
	if s.draft.id != "" {
		s.closeBlock()
		s.event("message_stop", Object{})
		s.draft = draft{}
	}
}
