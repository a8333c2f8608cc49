package transcript

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"rein/internal/clip"
	"rein/internal/front/tui/text"
	"rein/internal/tool/file"
	"rein/llm"
)

// replies are the shapes that a long reply can have: what it starts with, and its lines.
var replies = []struct {
	name        string
	kind        llm.BlockType
	start, line string
}{
	{"list", llm.TextBlock, "", "- a **point** about `code`, 和一些中文\n"},
	{"code", llm.TextBlock, "```go\n", "\tn += f(x) // 累加\n"},
	{"table", llm.TextBlock, "|a|b|\n|-|-|\n", "| 加法 | fast |\n"},
	{"thinking", llm.ThinkingBlock, "", "1. a step in a long thought\n"},
	{"one-line", llm.TextBlock, "", "words that never come to the end of a line "},
}

// framesAfter returns a function that takes one more line of a reply that has so many, and makes a frame.
func framesAfter(reply, lines int) func() {
	r, t := replies[reply], new(Transcript)
	t.Delta(llm.Delta{Type: r.kind, Text: r.start + strings.Repeat(r.line, lines)})
	return func() {
		t.Delta(llm.Delta{Type: r.kind, Text: r.line})
		t.Refresh(100)
		t.View(30)
	}
}

func TestAFrameDoesNoMoreWorkInALongTranscript(t *testing.T) {
	for i, r := range replies {
		short, long := testing.AllocsPerRun(200, framesAfter(i, 200)), testing.AllocsPerRun(200, framesAfter(i, 10_000))
		if long > short*1.25 {
			t.Errorf("%s: %.0f allocations after 10,000 lines, and %.0f after 200", r.name, long, short)
		}
	}
}

func BenchmarkFrame(b *testing.B) {
	for i, r := range replies {
		for _, lines := range []int{100, 10_000} {
			b.Run(fmt.Sprintf("%s/%d", r.name, lines), func(b *testing.B) {
				var frame func()
				for n := 0; b.Loop(); n++ {
					if n%200 == 0 { // or the transcript would not stay that size
						b.StopTimer()
						frame = framesAfter(i, lines)
						frame()
						b.StartTimer()
					}
					frame()
				}
			})
		}
	}
}

func TestDiffNumbersItsLines(t *testing.T) {
	diff := "--- a\n+++ a\n@@ -9,2 +9,2 @@\n same\n--- old\n+++ new\n@@ -20 +20,0 @@\n-gone\n"
	got := text.Join(stat(diff))
	for _, l := range Diff(file.Detail{Diff: diff}, 40) {
		got += "\n" + text.Join(l.Margin) + l.String()
	}
	if want := "  +1 -2\n   9   same\n  10 - -- old\n  10 + ++ new\n   ⋮\n  20 - gone"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestOnlyNarrationIsDim(t *testing.T) {
	for style, calls := range map[text.Style][]llm.Block{text.Plain: nil, text.Dim: {{Type: llm.CallBlock}}} {
		var tr Transcript
		tr.Delta(llm.Delta{Type: llm.TextBlock, Text: "one\ntwo"})
		tr.Refresh(40)
		tr.View(5)
		tr.Reply(&llm.Message{Content: append([]llm.Block{llm.Text("one\ntwo")}, calls...)})
		for i, line := range tr.Unprinted() {
			if got, want := line.Spans[len(line.Spans)-1], style.Of([]string{"one", "two"}[i]); !reflect.DeepEqual(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	}
}

func FuzzPatch(f *testing.F) {
	f.Add("diff --git a/中.go b/中.go\n@@ -1,2 +99999 @@\n-a /*\n+\x1b[2J\n\\ No newline\n@@ - + @@\n b", uint8(0))
	f.Fuzz(func(t *testing.T, patch string, width uint8) {
		for _, line := range Patch(patch)(12+int(width), true) {
			if shown := text.Join(line.Margin) + line.String(); clip.Inert(shown) != shown {
				t.Errorf("%q is live", shown)
			}
		}
	})
}
