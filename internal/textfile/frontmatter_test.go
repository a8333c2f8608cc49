package textfile

import (
	"fmt"
	"strings"
	"testing"
)

func TestFrontMatterAsPeopleWriteIt(t *testing.T) {
	for text, want := range map[string]string{
		"---\nvalue: a, b\n---\nbody":                       "[a b] body",
		"\n--- \nValue:\n  - a\n  - b\n---\nbody":           "[a b] body",
		"---\nvalue: Use when: x\nother: [a] [b]\n---\n":    "[Use when: x] ",
		"---\nvalue: **/*.{c,h}, Bash(a, b)\n---\nbody":     "[**/*.{c,h} Bash(a, b)] body",
		"---\nvalue:\n  - *.go\nother: |\n  a: b: c\n---\n": "[*.go] ",
		"title\n---\nvalue: a\n---\n":                       "[] title\n---\nvalue: a\n---\n",
	} {
		fields, body, err := FrontMatter(text)
		if got := fmt.Sprint(fields.List("value"), " ", body); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
	if _, _, err := FrontMatter("\n---\na: 1\n\tb\n---\n"); err == nil || !strings.Contains(err.Error(), "4") {
		t.Errorf("got %v, want an error on line 4", err)
	}
}

func FuzzFrontMatter(f *testing.F) {
	f.Add("---\na: *b, {c\n- : x\n---\nbody")
	f.Fuzz(func(t *testing.T, text string) {
		fields, body, _ := FrontMatter(text)
		for key := range fields {
			fields.List(key)
		}
		if !strings.HasSuffix(text, body) {
			t.Fatalf("the body %q is not the end of the text", body)
		}
	})
}
