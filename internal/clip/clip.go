// Package clip shortens text without splitting a character, and makes it safe
// to show.
package clip

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Head returns the start of s, at most n bytes of it.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for back := 0; n > 0 && back < utf8.UTFMax-1 && !utf8.RuneStart(s[n]); back++ {
		n--
	}
	return s[:n]
}

// Tail returns the end of s, at most n bytes of it.
func Tail(s string, n int) string {
	if len(s) <= n {
		return s
	}
	s = s[len(s)-n:]
	for skipped := 0; s != "" && skipped < utf8.UTFMax-1 && !utf8.RuneStart(s[0]); skipped++ {
		s = s[1:]
	}
	return s
}

// Ends returns about n bytes from the two ends of s, with a line between them
// that says how much is left out and, unless it is empty, why.
func Ends(s string, n int, why string) string {
	if len(s) <= n {
		return s
	}
	head, tail := Head(s, n/2), Tail(s, n/2)
	if why != "" {
		why = ": " + why
	}
	return fmt.Sprintf("%s\n[%d bytes left out%s]\n%s", head, len(s)-len(head)-len(tail), why, tail)
}

// Line returns s on one line, with an ellipsis in place of what is past n bytes.
func Line(s string, n int) string {
	var line strings.Builder
	for word := range strings.FieldsSeq(s) {
		if line.Len() > 0 {
			line.WriteByte(' ')
		}
		if line.WriteString(Head(word, n+utf8.UTFMax)); line.Len() > n {
			return Head(line.String(), n) + "…"
		}
	}
	return line.String()
}
