package stdio

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/front/messages/host"
	"rein/llm"
	"rein/session"
)

// prompt is a message of type user.
type prompt struct {
	Message  struct{ Content json.RawMessage }
	UUID     string
	Priority string
	// ShouldQuery is false for something to be read with the next prompt.
	ShouldQuery *bool
	// Verbatim says that a slash at the start is no command.
	Verbatim bool `json:"client_composed"`
}

func (s *server) takePrompt(line []byte, fault error) {
	if !s.ready() {
		return
	}
	var p prompt
	var in agent.Input
	if fault == nil {
		p, in, fault = readPrompt(line)
	}
	fields := object{}
	if p.UUID != "" {
		fields["user_message_uuid"] = p.UUID
	} else if s.Replay {
		p.UUID = session.NewID()
	}
	if p.UUID != "" {
		in.Records = append(in.Records, named.New(promptName{p.UUID, s.agent.ID()}))
	}
	turn := s.newTurn(fields)
	turn.Input, turn.Refusal = in, fault
	switch {
	case fault != nil:
	case p.ShouldQuery != nil && !*p.ShouldQuery:
		in.Wakes = false
		s.agent.Send(in)
		return
	case p.Priority == "next" && s.turns.Join(s.agent, in):
		s.replay(p)
		return
	default:
		if p.Priority == "now" {
			s.turns.Interrupt(false)
		}
		turn.Began = func() { s.begin(); s.replay(p) }
	}
	s.turns.Add(turn)
}

// newTurn returns a turn whose result has these further fields.
func (s *server) newTurn(fields object) *host.Turn {
	return &host.Turn{Began: s.begin, Ended: func(o agent.Outcome) {
		s.last = &o.Reason
		s.answers.Clear()
		s.report()
		s.stream.End(o, fields)
	}}
}

func (s *server) replay(p prompt) {
	if s.Replay {
		s.stream.Send("user", object{"message": object{"role": llm.User, "content": p.Message.Content}, "parent_tool_use_id": nil, "isReplay": true, "uuid": p.UUID})
	}
}

func readPrompt(line []byte) (p prompt, in agent.Input, err error) {
	if err := json.Unmarshal(line, &p); err != nil {
		return p, in, fmt.Errorf("the user message cannot be read: %w", err)
	}
	blocks := make([]block, 1)
	if blocks[0].Type = "text"; json.Unmarshal(p.Message.Content, &blocks[0].Text) != nil {
		if blocks = nil; json.Unmarshal(p.Message.Content, &blocks) != nil {
			return p, in, errors.New("a user message needs message.content: a string, or a list of blocks")
		}
	}
	content := make([]llm.Block, len(blocks))
	for i, b := range blocks {
		if content[i], err = b.read(); err != nil {
			return p, in, err
		}
	}
	if in, err = host.Prompt(content); err == nil && p.Verbatim && strings.HasPrefix(strings.TrimSpace(llm.JoinText(in.Content)), "/") {
		in.Content = slices.Insert(in.Content, 0, agent.Reminder("What follows is plain text, though it starts with a slash."))
	}
	return p, in, err
}

// block is content as Anthropic's API has it.
type block struct {
	Type, Text string
	Source     struct {
		Type string
		Data json.RawMessage
	}
}

func (b block) read() (llm.Block, error) {
	var text string
	var data []byte
	switch attached := b.Type == "image" || b.Type == "document"; {
	case b.Type == "text":
		return llm.Text(b.Text), nil
	case attached && b.Source.Type == "text" && json.Unmarshal(b.Source.Data, &text) == nil:
		return llm.Text("<document>\n" + text + "\n</document>"), nil
	case attached && b.Source.Type == "base64" && json.Unmarshal(b.Source.Data, &data) == nil:
		return host.Media(data)
	case attached:
		return llm.Block{}, fmt.Errorf("the source of the %s must be valid base64, or text", b.Type)
	default:
		return llm.Block{}, fmt.Errorf("a prompt cannot hold a block of type %.100q: send text, image or document", b.Type)
	}
}
