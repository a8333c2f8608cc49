package prompt

import (
	"strings"
	"testing"
)

func FuzzImports(f *testing.F) {
	f.Add("See @a.md, `@b`\n\n    @c\n- @d\\ e")
	f.Fuzz(func(t *testing.T, markdown string) {
		if paths := imports(markdown); len(paths) > strings.Count(markdown, "@") {
			t.Fatalf("%q", paths)
		}
		if fenced := "~~~~\n" + strings.ReplaceAll(markdown, "~", "") + "\n~~~~\n"; imports(fenced) != nil {
			t.Fatalf("%q imports %q", fenced, imports(fenced))
		}
	})
}
