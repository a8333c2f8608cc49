package messages

import (
	"cmp"

	"rein/llm"
	"rein/session"
)

// draft is a reply that is still arriving. Whatever the provider, it goes out as
// the events of Anthropic's stream.
type draft struct {
	id     string         // empty between replies
	blocks int            // that have been closed
	open   llm.BlockType  // or empty
	said   bool           // some text has gone out
	calls  map[string]int // the index of each that has begun, by id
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
	s.draft = draft{id: "msg_" + session.NewID(), calls: map[string]int{}}
	s.event("message_start", Object{"message": Object{
		"id": s.draft.id, "type": "message", "role": llm.Assistant, "model": s.agent.Model().Info().ID,
		"content": []any{}, "stop_reason": nil, "stop_sequence": nil, "usage": llm.Usage{},
	}})
}

func (s *Stream) extendDraft(d llm.Delta) {
	if s.startDraft(); d.Type == llm.CallBlock {
		s.extendCall(d)
		return
	}
	if s.draft.open != d.Type {
		s.openBlock(llm.Block{Type: d.Type})
	}
	s.draft.said = s.draft.said || d.Type == llm.TextBlock
	s.delta(s.draft.blocks, Object{"type": d.Type + "_delta", string(d.Type): d.Text})
}

// extendCall finds the call's block by its id, since text may come between its pieces.
func (s *Stream) extendCall(d llm.Delta) {
	if _, begun := s.draft.calls[d.ID]; !begun {
		s.openBlock(llm.Block{Type: llm.CallBlock, ID: d.ID, Name: d.Name, Input: []byte("{}")})
		s.draft.calls[d.ID] = s.draft.blocks
	}
	s.delta(s.draft.calls[d.ID], Object{"type": "input_json_delta", "partial_json": d.Text})
}

func (s *Stream) openBlock(empty llm.Block) {
	s.closeBlock()
	s.draft.open = empty.Type
	s.event("content_block_start", Object{"index": s.draft.blocks, "content_block": blockJSON(empty)})
}

func (s *Stream) delta(index int, d Object) {
	s.event("content_block_delta", Object{"index": index, "delta": d})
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
		if _, begun := s.draft.calls[call.ID]; !begun {
			s.extendCall(llm.Delta{ID: call.ID, Name: call.Name, Text: string(call.Input)})
		}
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
