package wire

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"hash/fnv"
	"strconv"
	"strings"

	"rein/internal/clip"
	"rein/internal/jsonx"
	"rein/llm"
)

// Call returns the block for a tool call whose arguments arrived as text. The
// history stays valid whatever the model wrote: the call gets an id if it has
// none, and its input is always an object.
func Call(id, name, arguments string) llm.Block {
	if id == "" {
		id = newCallID()
	}
	call := llm.Block{Type: llm.CallBlock, ID: id, Name: name, Input: json.RawMessage("{}")}
	if name == "" {
		call.Name = "unnamed"
	}
	arguments = strings.TrimSpace(strings.ToValidUTF8(arguments, "\uFFFD"))
	var compact bytes.Buffer
	switch {
	case arguments == "":
	case arguments[0] == '{' && jsonx.Valid([]byte(arguments)) && json.Compact(&compact, []byte(arguments)) == nil:
		call.Input = compact.Bytes()
	default:
		call.Malformed = clip.Head(arguments, 200)
	}
	return call
}

// newCallID returns an id that every provider accepts.
func newCallID() string { return "call_" + rand.Text() }

// Digest returns a short name for data, of letters and digits only.
func Digest(data []byte) string {
	hash := fnv.New64a()
	hash.Write(data)
	return strconv.FormatUint(hash.Sum64(), 16)
}
