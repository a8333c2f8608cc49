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

// maxNesting leaves room below the 10,000 levels that package json reads.
const maxNesting = 1000

// Valid reports whether data is JSON that is not nested too deeply to be put
// inside a record and read back.
func Valid(data []byte) bool {
	depth, inString := 0, false
	for i := 0; i < len(data) && depth <= maxNesting; i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth <= maxNesting && json.Valid(data)
}
