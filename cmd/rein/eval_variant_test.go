package main

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// FuzzEvalWords quotes a text in each of the shell's three ways, and must get it back.
func FuzzEvalWords(f *testing.F) {
	f.Add(`{"a": ["it's $x \n", 1]} #好`)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = evalWords(text) // whatever it makes of that
		if text == "" || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return
		}
		line := `'` + strings.ReplaceAll(text, `'`, `'\''`) + `' "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`").Replace(text) +
			`" \` + strings.Join(strings.Split(text, ""), `\`)
		if words, err := evalWords(line); err != nil || !slices.Equal(words, []string{text, text, text}) {
			t.Errorf("%s gave %q, %v", line, words, err)
		}
	})
}
