package textfile

import (
	"strings"
	"testing"
)

func FuzzImports(f *testing.F) {
	f.Add("See @a.md, `@b`\n\n    @c\n- @d\\ e")
	f.Fuzz(func(t *testing.T, markdown string) {
		if paths := mentions(markdown); len(paths) > strings.Count(markdown, "@") {
			t.Fatalf("%q", paths)
		}
		if fenced := "~~~~\n" + strings.ReplaceAll(markdown, "~", "") + "\n~~~~\n"; mentions(fenced) != nil {
			t.Fatalf("%q imports %q", fenced, mentions(fenced))
		}
	})
}

func FuzzWithoutComments(f *testing.F) {
	f.Add("a\n<!-- b\n```\n--> c\n```\n<!-- d -->\n```\n<!-- e")
	f.Fuzz(func(t *testing.T, markdown string) {
		if got := WithoutComments(markdown); len(got) > len(markdown) || !strings.Contains(markdown, "-->") && got != markdown {
			t.Fatalf("%q gives %q", markdown, got)
		}
	})
}
