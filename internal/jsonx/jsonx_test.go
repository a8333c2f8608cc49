package jsonx

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestValidCountsOnlyRealNesting(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	for text, want := range map[string]bool{nested(1000): true, nested(1001): false, `"\"` + nested(2000) + `"`: true, `["\\",` + nested(1000) + `]`: false} {
		if Valid([]byte(text)) != want {
			t.Errorf("%.20s… of %d bytes: want %v", text, len(text), want)
		}
	}
}

func FuzzValid(f *testing.F) {
	f.Add([]byte(`{"a":["\"]",{}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, want := Valid(data), json.Valid(data); got != want && (got || len(data) <= 2*maxNesting) {
			t.Errorf("got %v", got)
		}
	})
}
