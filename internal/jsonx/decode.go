package jsonx

import (
	"bytes"
	"encoding/json"
	"errors"

	quick "github.com/segmentio/encoding/json"
)

// maxDepth is the nesting that encoding/json stops at.
const maxDepth = 10_000

var errTooDeep = errors.New("not JSON, or nested more than 10,000 deep")

// Decode is [json.Unmarshal] for what rein wrote itself and reads in bulk. It is
// several times as fast, and its errors say less.
func Decode(data []byte, v any) error {
	// The quick decoder has no limit on nesting, and would run out of stack.
	if len(data) > maxDepth && bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > maxDepth && !json.Valid(data) {
		return errTooDeep
	}
	return quick.Unmarshal(data, v)
}
