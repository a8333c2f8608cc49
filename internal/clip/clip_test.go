package clip

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"rein/internal/proptest"
)

func TestClippingSplitsNoCharacter(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		s, n := rapid.String().Draw(t, "s"), rapid.IntRange(0, 20).Draw(t, "n")
		head, tail, line := Head(s, n), Tail(s, n), Line(s, n)
		if !strings.HasPrefix(s, head) || !strings.HasSuffix(s, tail) || !utf8.ValidString(head+" "+tail+" "+line) ||
			max(len(head), len(tail), len(line)-len("…")) > n || min(len(head), len(tail)) < min(len(s), n-3) {
			t.Fatalf("%q %q %q", head, tail, line)
		}
		if strings.ContainsFunc(Inert(s), func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Fatalf("%q", Inert(s))
		}
	})
}
