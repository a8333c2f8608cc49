package mcp

import (
	"encoding/json"
	"slices"
	"testing"
)

func FuzzKeepExact(f *testing.F) {
	f.Add(`{"id":1,"result":{"content":[], "structuredContent": {"a": [1e999, "\""]} ,"isError":true}}`)
	f.Fuzz(func(t *testing.T, message string) {
		got := keepExact([]byte(message))
		if json.Valid([]byte(message)) && !json.Valid(got) {
			t.Errorf("%s gives %s", message, got)
		}
	})
}

func TestStructuredContentIsLeftOutOnlyIfTheTextSaysIt(t *testing.T) {
	for _, c := range []struct {
		texts []string
		data  string
		shown bool
	}{
		{[]string{`{"a": "\u00e9", "b": [1]}`}, `{"b":[1],"a":"é"}`, false},
		{[]string{"some words"}, `{"result":"some words"}`, false},
		{[]string{`{"id": 1}`, `{"id": 2}`}, `{"result":[{"id":1},{"id":2}]}`, false},
		{[]string{"The ticket has been made."}, `{"id":7}`, true},
		{nil, `{"found":[]}`, true},
	} {
		r := &rendering{texts: c.texts}
		if r.addStructured(c.data); slices.Contains(r.texts, c.data) != c.shown {
			t.Errorf("%s after %q gives %q", c.data, c.texts, r.texts)
		}
	}
}
