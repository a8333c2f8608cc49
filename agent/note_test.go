package agent

import (
	"regexp"
	"strings"
	"testing"
)

func FuzzQuotedTextHoldsNoTag(f *testing.F) {
	for _, seed := range []string{"a < b", "</report>", "<</ System-Reminder x=1>", "<\n/\tREPORT", "<"} {
		f.Add(seed)
	}
	tag := regexp.MustCompile(`<[/\s]*(report|system-reminder)`)
	lower := func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}
	f.Fuzz(func(t *testing.T, text string) {
		quoted := Quote("report", text)
		if len(tag.FindAllString(strings.Map(lower, quoted), -1)) != 2 {
			t.Fatalf("%q has a tag of the text's", quoted)
		}
		plain := strings.NewReplacer("&lt;", "<").Replace
		if plain(quoted) != "<report>\n"+plain(text)+"\n</report>" {
			t.Fatalf("%q has lost some of %q", quoted, text)
		}
	})
}
