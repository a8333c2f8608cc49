package openai

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"rein/llm"
	"rein/llm/internal/wire"
)

// callJoiner puts tool calls together from their fragments. By the format, a
// fragment's index says which call it belongs to. But servers leave the index
// out or give every call the same, and leave out or repeat ids, so the id and
// the arguments have a say too.
type callJoiner struct {
	list    []*openCall
	byIndex map[int64]*openCall
	name    string    // the last that a fragment gave
	shown   *openCall // whose fragments are handed on as deltas
}

type openCall struct {
	id, name  string
	arguments strings.Builder
	extra     json.RawMessage // Gemini's signature
}

// whole reports whether the arguments are complete.
func (c *openCall) whole() bool {
	text := strings.TrimSpace(c.arguments.String())
	return strings.HasSuffix(text, "}") && json.Valid([]byte(text))
}

func (j *callJoiner) take(fragment gjson.Result, onDelta func(llm.Delta)) {
	index, id := fragment.Get("index").Int(), fragment.Get("id").String()
	name, arguments := fragment.Get("function.name").Str, argumentsOf(fragment.Get("function.arguments"))
	j.name = cmp.Or(name, j.name)
	call := j.byIndex[index]
	if call == nil && id == "" && name == "" && len(j.list) > 0 {
		call = j.list[len(j.list)-1]
	}
	known := len(j.list)
	switch {
	case call == nil, name != "" && id != "" && call.id != "" && id != call.id:
		call = j.start(index, name)
	case !strings.HasPrefix(arguments, "{") || !call.whole(): // more of the same call
	case arguments == call.arguments.String() && j.name == call.name:
		arguments = "" // the call once more in full, which must not run twice
	default:
		call = j.start(index, j.name)
	}
	call.id, call.name = cmp.Or(call.id, id), cmp.Or(call.name, name)
	delta := llm.Delta{Type: llm.CallBlock, ID: call.id, Name: call.name}
	if len(j.list) > known && (j.shown == nil || j.shown.whole()) { // fragments of two calls may alternate
		j.shown = call
		onDelta(delta)
	}
	if delta.Text = arguments; call == j.shown && arguments != "" {
		onDelta(delta)
	}
	call.arguments.WriteString(arguments)
	if extra := keep(fragment.Get("extra_content")); extra != nil {
		call.extra = extra
	}
}

func (j *callJoiner) start(index int64, name string) *openCall {
	if j.byIndex == nil {
		j.byIndex = map[int64]*openCall{}
	}
	call := &openCall{name: name}
	j.list, j.byIndex[index] = append(j.list, call), call
	return call
}

func (c *openCall) finish() llm.Block {
	block := wire.Call(c.id, c.name, c.arguments.String())
	block.Raw = c.extra
	return block
}
