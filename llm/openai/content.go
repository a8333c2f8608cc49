package openai

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"rein/internal/jsonx"
	"rein/llm"
)

type object = map[string]any

var comma = []byte(",")

// dataURL is how both APIs take media.
func dataURL(b llm.Block) string {
	return "data:" + b.MediaType + ";base64," + base64.StdEncoding.EncodeToString(b.Data)
}

const pdf = "application/pdf"

// resultText is the text of a tool's result. Neither API has a flag for errors.
func resultText(b llm.Block) string {
	text := llm.JoinText(b.Content)
	if b.IsError {
		return "Error: " + text
	}
	return cmp.Or(text, "(no output)")
}

func mediaIn(blocks []llm.Block) (media []llm.Block) {
	for _, b := range blocks {
		if b.Type == llm.MediaBlock {
			media = append(media, b)
		}
	}
	return media
}

// appendItem adds v to a list whose every item comes after a comma.
func appendItem(list []byte, v any) []byte { return append(append(list, ','), jsonx.Encode(v)...) }

// keep returns a server's JSON value in a form that can be logged and sent
// back, or nil if there is none.
func keep(value gjson.Result) json.RawMessage {
	raw := json.RawMessage(strings.ToValidUTF8(value.Raw, "\uFFFD"))
	if value.Type == gjson.Null || !jsonx.Valid(raw) {
		return nil
	}
	return jsonx.Encode(raw)
}

// argumentsOf returns a call's arguments, which some servers send as an object and not as text.
func argumentsOf(value gjson.Result) string {
	if value.IsObject() {
		return value.Raw
	}
	return value.Str
}
