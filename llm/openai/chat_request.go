package openai

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"strings"

	"rein/internal/jsonx"
	"rein/llm"
	"rein/llm/internal/wire"
)

// chat is the Chat Completions API.
type chat struct {
	info llm.Info
	Config
	dialect string
}

func newChat(info llm.Info, c Config) *chat { return &chat{info, c, fmt.Sprint("chat", c.Quirks)} }

// encode lays out the body from pieces that are each encoded once.
func (c *chat) encode(req llm.Request) wire.Body {
	settings := jsonx.Encode(c.settingsFor(req))
	body := make(wire.Body, 0, 2*len(req.Messages)+8)
	body.Add(settings[:len(settings)-1])
	prompt := cmp.Or(req.Prompt, new(llm.Prompt))
	body.Add(prompt.Wire.Get("chat", func() []byte { return encodeChatPrompt(prompt) }))

	// All that the user's side says between two replies goes as one message,
	// after the results: many chat templates demand that the roles alternate,
	// and nothing may come between a call and its result.
	first := len(body)
	var turn userTurn
	for _, m := range req.Messages {
		p := unpack(m.Wire.Get(c.dialect, func() []byte { return c.encodeMessage(m).pack() }))
		if len(p.messages) > 0 {
			if m.Role == llm.Assistant {
				turn.flush(&body)
			}
			body.Add(p.messages)
		}
		turn.add(p)
	}
	turn.flush(&body)
	if len(body) > first && bytes.HasSuffix(body[first-1], []byte("[")) { // there is no system message
		body[first] = body[first][1:]
	}
	body.AddString("]}")
	return body
}

func (c *chat) settingsFor(req llm.Request) object {
	s := c.settings(c.info)
	s["stream_options"] = object{"include_usage": true}
	// Several servers' own limit is too low for a model that thinks.
	if limit := cmp.Or(req.MaxTokens, min(c.info.MaxOutput, 64_000)); limit > 0 && c.MaxCompletionTokens {
		s["max_completion_tokens"] = limit
	} else if limit > 0 {
		s["max_tokens"] = limit
	}
	if req.Effort != "" {
		s["reasoning_effort"] = c.info.Effort(req.Effort)
	}
	if c.AskToCache && strings.Contains(c.info.ID, "claude") {
		s["cache_control"] = object{"type": "ephemeral"}
	}
	return s
}

// encodeChatPrompt returns the tools, and the list of messages up to the end of its one system message.
func encodeChatPrompt(p *llm.Prompt) (out []byte) {
	var tools []object
	for _, t := range p.Tools {
		tools = append(tools, object{"type": "function", "function": function{t.Name, t.Description, t.Schema}})
	}
	if len(tools) > 0 {
		out = fmt.Appendf(out, `,"tools":%s`, jsonx.Encode(tools))
	}
	out = append(out, `,"messages":[`...)
	if system := p.System(); system != "" {
		out = append(out, jsonx.Encode(object{"role": "system", "content": system})...)
	}
	return out
}

// function is a struct, since some models read its members in the order given.
type function struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Parameters  any    `json:"parameters"`
}

// pieces is the wire form of one [llm.Message].
type pieces struct {
	messages []byte // the model's or the tools', each after a comma
	text     []byte // for the user's turn: the inside of a JSON string
	media    []byte // for the user's turn: content parts, each after a comma
}

// pack joins the pieces, since an [llm.Encoding] keeps one slice.
func (p pieces) pack() []byte {
	sizes := binary.BigEndian.AppendUint32(nil, uint32(len(p.messages)))
	sizes = binary.BigEndian.AppendUint32(sizes, uint32(len(p.messages)+len(p.text)))
	return bytes.Join([][]byte{sizes, p.messages, p.text, p.media}, nil)
}

func unpack(packed []byte) pieces {
	text, media, rest := binary.BigEndian.Uint32(packed), binary.BigEndian.Uint32(packed[4:]), packed[8:]
	return pieces{rest[:text], rest[text:media], rest[media:]}
}

// userTurn gathers one user message.
type userTurn struct{ text, media wire.Body }

func (t *userTurn) add(p pieces) {
	if len(p.text) > 0 {
		if len(t.text) > 0 {
			t.text.AddString(`\n\n`)
		}
		t.text.Add(p.text)
	}
	if len(p.media) > 0 {
		t.media.Add(p.media)
	}
}

// flush adds the message, if there is one, to body. Text alone goes as a
// string, the only form that every server takes.
func (t *userTurn) flush(body *wire.Body) {
	switch {
	case len(t.media) > 0:
		body.AddString(`,{"role":"user","content":[{"type":"text","text":"`)
		body.Add(t.text...)
		body.AddString(`"}`)
		body.Add(t.media...)
		body.AddString(`]}`)
	case len(t.text) > 0:
		body.AddString(`,{"role":"user","content":"`)
		body.Add(t.text...)
		body.AddString(`"}`)
	}
	t.text, t.media = t.text[:0], t.media[:0]
}

func (c *chat) encodeMessage(m *llm.Message) (p pieces) {
	if m.Role == llm.Assistant {
		if reply := c.reply(m); reply != nil {
			p.messages = appendItem(nil, reply)
		}
		return p
	}
	var said []string
	for _, b := range m.Content {
		media := mediaIn([]llm.Block{b})
		switch {
		case b.Type == llm.TextBlock && strings.TrimSpace(b.Text) != "":
			said = append(said, b.Text)
		case b.Type == llm.ResultBlock:
			text := resultText(b)
			if media = mediaIn(b.Content); len(media) > 0 { // which a tool's message cannot hold
				text = cmp.Or(llm.JoinText(b.Content), "See the attachment in the next user message.")
				said = append(said, "Attached: the result of call "+b.ID+".")
			}
			p.messages = appendItem(p.messages, object{"role": "tool", "tool_call_id": b.ID, "content": text})
		}
		for _, b := range media {
			p.media = appendItem(p.media, chatMedia(b))
		}
	}
	if len(said) == 0 && len(p.media) > 0 {
		said = []string{"Attached:"}
	}
	quoted := jsonx.Encode(strings.Join(said, "\n\n"))
	p.text = quoted[1 : len(quoted)-1]
	return p
}

func chatMedia(b llm.Block) object {
	if b.MediaType == pdf {
		return object{"type": "file", "file": object{"filename": "document.pdf", "file_data": dataURL(b)}}
	}
	return object{"type": "image_url", "image_url": object{"url": dataURL(b)}}
}

// reply returns one of the model's own messages, or nil if it is empty. Its
// reasoning goes back in the place where it came, which Signature names.
func (c *chat) reply(m *llm.Message) object {
	if len(m.Content) == 0 {
		return nil
	}
	out, text, calls := object{"role": "assistant", "content": nil}, m.Text(), c.calls(m)
	if len(calls) > 0 {
		out["tool_calls"] = calls
	} else if strings.TrimSpace(text) == "" {
		text = "(no reply)"
	}
	if c.NeedsReasoning {
		out[inReasoningContent] = " " // for a message that had none, or lost it to a new epoch; "" is refused
	}
	for _, b := range m.Content {
		switch {
		case b.Type != llm.ThinkingBlock:
		case b.Raw != nil:
			out["reasoning_details"] = b.Raw
		case b.Signature == inTags:
			text = thinkOpen + b.Text + thinkClose + "\n\n" + text
		case b.Signature == inReasoningContent || b.Signature == inReasoning:
			out[b.Signature] = b.Text
		}
	}
	if strings.TrimSpace(text) != "" {
		out["content"] = text
	}
	return out
}

func (c *chat) calls(m *llm.Message) (calls []object) {
	for i, b := range m.Calls() {
		call := object{"id": b.ID, "type": "function", "function": object{"name": b.Name, "arguments": string(b.Input)}}
		if b.Raw != nil {
			call["extra_content"] = b.Raw
		} else if i == 0 && c.NeedsSignature { // Google's stand-in for calls that its model did not make
			call["extra_content"] = object{"google": object{"thought_signature": "skip_thought_signature_validator"}}
		}
		calls = append(calls, call)
	}
	return calls
}
