package syntax

import (
	"reflect"
	"testing"

	"rein/internal/front/tui/text"
)

func TestHighlighting(t *testing.T) {
	plain, keyword, quoted, comment := text.Plain.Of, text.Keyword.Of, text.Good.Of, text.Dim.Of
	for name, lines := range map[string][][]text.Span{
		"dir/Main.GO": {
			{keyword("return"), plain(" "), text.Name.Of("f"), plain("("), quoted(`"a\"//"`), plain(", "), text.Warn.Of("1.5"), plain(") "), comment("/* if")},
			{comment("for */"), plain(" format")},
		},
		"python":  {{quoted(`"""if`)}, {quoted(`# """`), plain(" "), comment("# if")}},
		"rs":      {{plain("&'a T, &'b U, "), quoted("'c'")}},
		"sh":      {{plain("echo $# it's")}},
		"yaml":    {{text.Name.Of("run-on"), plain(": if")}},
		"unknown": {{plain("if 1")}},
	} {
		h := For(name)
		for _, want := range lines {
			if got := h.Line(text.Join(want)); !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %v, want %v", name, got, want)
			}
		}
	}
}

func FuzzLine(f *testing.F) {
	f.Add(uint8(0), "a := `b` /* 'c' */ \"\\")
	f.Fuzz(func(t *testing.T, language uint8, line string) {
		line = text.Join([]text.Span{text.Plain.Of(line)})
		h := Highlighter{language: &languages[int(language)%len(languages)]}
		for range 2 { // the second starts in what the first left open
			if got := text.Join(h.Line(line)); got != line {
				t.Fatalf("%q became %q", line, got)
			}
		}
	})
}
