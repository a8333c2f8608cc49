package mcp

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"rein/internal/jsonx"
)

// keepExact turns the structured content in a message into a string of its
// JSON. The SDK would decode its numbers as floats, and so round long ids.
// The message may be a line of an event stream.
func keepExact(message []byte) []byte {
	data := gjson.GetBytes(message, "result.structuredContent")
	var compact bytes.Buffer
	if data.Type != gjson.JSON && data.Type != gjson.Number || json.Compact(&compact, []byte(data.Raw)) != nil {
		return message
	}
	return slices.Concat(message[:data.Index], jsonx.Encode(compact.String()), message[data.Index+len(data.Raw):])
}

// addStructured adds a result's data, unless the text says it all, as it
// should. With an image, the data is likely to be that image again.
func (r *rendering) addStructured(data any) {
	if data == nil || len(r.images) > 0 {
		return
	}
	text, exact := data.(string)
	if !exact {
		text = string(jsonx.Encode(data))
	}
	if slices.Contains(r.texts, text) {
		return
	}
	said := map[json.Token]bool{}
	for _, shown := range r.texts {
		for _, atom := range append(atoms(shown), shown) {
			said[atom] = true
		}
	}
	all := atoms(text)
	if len(all) > 1 && strings.HasPrefix(text, "{") {
		all = all[1:] // the key may be mere wrapping, as in {"result": …}
	}
	if len(all) == 0 || slices.ContainsFunc(all, func(atom json.Token) bool { return !said[atom] }) {
		r.say(text)
	}
}

// atoms returns the keys and the plain values of text, as far as it is JSON.
func atoms(text string) (all []json.Token) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return all
		}
		if _, bracket := token.(json.Delim); !bracket {
			all = append(all, token)
		}
	}
}
