package textfile

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestFrontMatterAsPeopleWriteIt(t *testing.T) {
	for text, want := range map[string]string{
		"---\nvalue: a, b\n---\nbody":                                "[a b] body",
		"\n--- \nValue:\n  - a\n  - b\n---\nbody":                    "[a b] body",
		"---\nvalue: Use when: x\nother: [a] [b]\n---\n":             "[Use when: x] ",
		"---\nvalue: **/*.{c,h}, Bash(a, b)\n---\nbody":              "[**/*.{c,h} Bash(a, b)] body",
		"---\nvalue:\n  - *.go\nother: |\n  a: b: c\n---\n":          "[*.go] ",
		"---\nvalue: one\n  when: two\nother: x\n---\n":              "[one when: two] ",
		"---\nvalue: |\n  a\n  ---\n  - b: c: d\nother: a: b\n---\n": "[a\n---\n- b: c: d] ",
		"---\nA rule, then prose: no more.\n":                        "[] ---\nA rule, then prose: no more.\n",
		"---\na: 1\nvalue:\u00a0b\n---\n":                            "[b] ",
		"title\n---\nvalue: a\n---\n":                                "[] title\n---\nvalue: a\n---\n",
	} {
		fields, body, err := FrontMatter(text)
		if got := fmt.Sprint(fields.List("value"), " ", body); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestFrontMatterErrorsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"\n---\na: 1\n\tb\n---\n":                     "line 4:",
		"---\na: b: c\nno colon\nd: 1\n---\n":         "line 3:",
		"---\na: 1\nb: 2\na: 3\n---\n":                "line 4:",
		"---\na: 1\nb: \x1b[1m\nc: 2\n\x1b: 3\n---\n": "line 5:",
		"\n---\na: 1\nbody\n":                         "line 2: the front matter is never closed",
	} {
		if _, _, err := FrontMatter(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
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

func FuzzWords(f *testing.F) {
	f.Add("Read, Bash (git add *)\tEdit(a,b) )(")
	f.Fuzz(func(t *testing.T, list string) {
		bare := func(text string) string { return strings.Join(strings.Fields(strings.ReplaceAll(text, ",", "")), "") }
		if words := Words(list); utf8.ValidString(list) && (slices.Contains(words, "") || bare(strings.Join(words, "")) != bare(list)) {
			t.Errorf("%q gives %q", list, words)
		}
	})
}
