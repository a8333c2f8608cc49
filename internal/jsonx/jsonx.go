// Package jsonx encodes JSON the one way that rein writes it: compact, and
// with <, > and & left alone, since people and hooks grep it.
package jsonx

import (
	"bytes"
	"encoding/json"
)

// Encode returns v as JSON. It is for values that are known to encode, and
// panics on any other.
func Encode(v any) []byte {
	line := Line(v)
	return line[:len(line)-1]
}

// Line is [Encode] with a newline at the end.
func Line(v any) []byte {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(err)
	}
	return buf.Bytes()
}
