package acp

import (
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"pgregory.net/rapid"

	"rein/internal/proptest"
)

// With enough context there is one hunk, whose two texts are the two versions.
func TestDiffsGiveBackBothVersions(t *testing.T) {
	version := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "\n", "\n", "@@ ", "-", "+", `\`, " "}), 0, 20), func(parts []string) string { return strings.Join(parts, "") })
	proptest.Check(t, func(t *rapid.T) {
		before, after := version.Draw(t, "before"), version.Draw(t, "after")
		unified, err := udiff.ToUnified("f", "f", before, udiff.Lines(before, after), 100)
		got := diffs("f", unified, false)
		if err != nil || before != after && (len(got) != 1 || got[0]["oldText"] != before || got[0]["newText"] != after) {
			t.Fatalf("%q gives %q, %v", unified, got, err)
		}
	})
}

func FuzzVerbatim(f *testing.F) {
	f.Add("a\n````\n@@ -1 +1 @@\n\\\n\n-")
	f.Fuzz(func(t *testing.T, s string) {
		diffs("f", s, false) // a diff may be cut anywhere
		fenced := verbatim(s)["content"].(object)["text"].(string)
		if fence, _, _ := strings.Cut(fenced, "\n"); strings.Contains(s, fence) {
			t.Fatalf("the text can close its fence: %q", fenced)
		}
	})
}
