package telemetry

import (
	"bytes"
	"encoding/json"

	"rein/internal/clip"
	"rein/internal/jsonx"
	"rein/internal/secret"
	"rein/llm"
)

// This file is the content of spans, which is sent only if the user asks for it.

// maxText bounds each text in a span, in bytes.
const maxText = 32 << 10

func (t *tracer) clean(text string) string {
	return clip.Ends(secret.Redact(text, t.keys()), maxText, "")
}

type object = map[string]any

// describeInput gives what is new since the model's last reply. The whole
// history in each span would make a run cost the square of its length.
func (t *tracer) describeInput(s *span, request llm.Request) {
	first := len(request.Messages)
	for first > 0 && request.Messages[first-1].Role != llm.Assistant {
		first--
	}
	s.set("gen_ai.input.messages", t.messages(request.Messages[first:]))
	if first == 0 && request.Prompt != nil {
		s.set("gen_ai.system_instructions", string(jsonx.Encode([]object{{"type": "text", "content": t.clean(request.Prompt.System())}})))
	}
}

func (t *tracer) messages(messages []*llm.Message) string {
	list := []object{}
	for _, m := range messages {
		message, parts := object{"role": m.Role}, []object{}
		for _, b := range m.Content {
			switch b.Type {
			case llm.TextBlock:
				parts = append(parts, object{"type": "text", "content": t.clean(b.Text)})
			case llm.ThinkingBlock:
				parts = append(parts, object{"type": "reasoning", "content": t.clean(b.Text)})
			case llm.CallBlock:
				parts = append(parts, object{"type": "tool_call", "id": b.ID, "name": b.Name, "arguments": t.arguments(b.Input)})
			case llm.ResultBlock:
				message["role"] = "tool"
				parts = append(parts, object{"type": "tool_call_response", "id": b.ID, "response": t.clean(llm.JoinText(b.Content))})
			}
		}
		if message["parts"] = parts; m.Role == llm.Assistant {
			message["finish_reason"] = m.Stop
		}
		list = append(list, message)
	}
	return string(jsonx.Encode(list))
}

// arguments cleans each string in a call's input. JSON's escapes would hide a key.
func (t *tracer) arguments(input json.RawMessage) json.RawMessage {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(input))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // it is null if the reply broke off inside it
	return jsonx.Encode(t.cleanValue("", value))
}

func (t *tracer) cleanValue(name string, value any) any {
	switch v := value.(type) {
	case string:
		return t.clean(secret.RedactNamed(name, v))
	case []any:
		for i := range v {
			v[i] = t.cleanValue(name, v[i])
		}
	case object:
		clean := make(object, len(v))
		for name, member := range v {
			clean[t.clean(name)] = t.cleanValue(name, member)
		}
		return clean
	}
	return value
}
