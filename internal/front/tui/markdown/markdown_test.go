package markdown

import (
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rein/internal/front/tui/text"
	"rein/internal/proptest"
)

func TestInline(t *testing.T) {
	plain, bold, italic := text.Plain.Of, text.Bold.Of, text.Italic.Of
	for source, want := range map[string][]text.Span{
		"这是**重要的（结论）**说明":   {plain("这是"), bold("重要的（结论）"), plain("说明")},
		`他说**"好"**就走`:       {plain("他说"), bold(`"好"`), plain("就走")},
		"**a/**, *b*/*c*":   {bold("a/"), plain(", "), italic("b"), plain("/"), italic("c")},
		"*a **b***":         {italic("a "), (text.Italic | text.Bold).Of("b")},
		"``a`*b*`` ~~c~~":   {text.Accent.Of("a`*b*"), plain(" "), text.Strike.Of("c")},
		"[*a*](https://b/)": {(text.Underline | text.Italic).Of("a"), text.Dim.Of(" (https://b/)")},
	} {
		if got := inline(source, text.Plain); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", source, got, want)
		}
	}
	for _, literal := range []string{"snake_case_name", "2 * 3 * 4", "a[0] and `b", "~/a and ~/b", "**open", `C:\dir`, "<T> &amp;",
		"pkg/__init__.py", "__name__", "x**2 + y**2", "2*3*4", "src/*.go, lib/*.py", "src/**/*.go"} {
		if got := text.Join(inline(literal, text.Plain)); got != literal {
			t.Errorf("%s became %s", literal, got)
		}
	}
}

func TestBlocks(t *testing.T) {
	for _, c := range []struct{ source, want string }{
		{"\n# A\r\n\r\n\r\nb\n## C", "A\n\nb\n\nC"},
		{"- one two three four five\n  - in\n10. x\n- [x] y", "• one two three four\n  five\n  ◦ in\n10. x\n✓ y"},
		{"> - one two three four five", "│ • one two three\n│   four five"},
		{"1. a\n   ```py\n   # b\n\n    *c*\n   ```\nd", "1. a\n   # b\n   \n    *c*\nd"},
		{"````\n```\n````\n    __a__", "```\n    __a__"},
		{"a | 名\n-|-:\n`x\\|y` | 1 | 2", "╭─────┬───────╮\n│ a   │    名 │\n├─────┼───────┤\n│ x|y │ 1 | 2 │\n╰─────┴───────╯"},
		{"|a|b|c|\n|-|-|-|\n|longer|than|fits|", "a: longer\nb: than\nc: fits"},
		{"1. ```sh\n   ls *a*\n   ```\n2. **b**", "1. \n   ls *a*\n2. b"},
		{"> ```c\n> *a*\n>\n>  # b\n> ```\n> *c*", "│ *a*\n│ \n│  # b\n│ c"},
		{"> ```\n> a\n*b*", "│ a\nb"},
		{"|a|b|\n|-|-|\n|`x|y`|`|", "╭─────┬────╮\n│ a   │ b  │\n├─────┼────┤\n│ x|y │ `  │\n╰─────┴────╯"},
		{"| a |\n|   |", "| a |\n|   |"},
		{"| no table\nhere", "| no table\nhere"},
	} {
		var got []string
		for _, l := range Render(c.source, 20) {
			got = append(got, text.Join(l.Margin)+l.String())
		}
		if got := strings.Join(got, "\n"); got != c.want {
			t.Errorf("%q gave\n%s\nwant\n%s", c.source, got, c.want)
		}
	}
}

func TestALongTableIsLetGoAndKeepsItsColumns(t *testing.T) {
	source := "|a|b|\n|-|-|\n" + strings.Repeat("|1|2|\n", 3*heldRows) + "|wider|2|\n"
	if nodes := new(Stream).Write(source); len(nodes) != 3 {
		t.Errorf("%d nodes are final", len(nodes))
	}
	lines := Render(source, 40)
	for _, l := range lines {
		if l.Width() != lines[0].Width() {
			t.Fatalf("%q is out of line", l)
		}
	}
}

// check holds a document to the same lines, however it arrives, and to the width.
func check(t interface{ Fatalf(string, ...any) }, source string, piece, width int) {
	var s Stream
	var nodes []Node
	for rest := source; rest != ""; rest = rest[min(piece, len(rest)):] {
		nodes = append(nodes, s.Write(rest[:min(piece, len(rest))])...)
		s.Rest()
	}
	var got []text.Line
	for _, node := range append(nodes, s.Rest()...) {
		got = append(got, node(width)...)
	}
	if want := Render(source, width); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	for _, l := range got {
		if l.Width() > width {
			t.Fatalf("%q is wider than %d", l, width)
		}
	}
}

func TestStreamingChangesNothing(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"\n", "\n", "\n```go\n", "\n|a|b|\n|-|-|\n", "|", "- ", "  ", "> ", "# ", "1. ", "**", "_", "`", "[", "](", ")", "word ", "中文", "/*", `"`, "\t"})
	proptest.Check(t, func(t *rapid.T) {
		check(t, strings.Join(rapid.SliceOfN(pieces, 10, 80).Draw(t, "pieces"), ""), rapid.IntRange(1, 9).Draw(t, "piece"), rapid.IntRange(12, 40).Draw(t, "width"))
	})
}

func FuzzStream(f *testing.F) {
	f.Add("# a\n- **b** [c](d)\n```rust\nlet x = 'a'; /* y\n```\n|a|b|\n|:-:|-|\n|1|2|", uint8(3))
	f.Fuzz(func(t *testing.T, source string, piece uint8) { check(t, source, 1+int(piece), 30) })
}

func TestAWideHeadDoesNotMultiplyItsRows(t *testing.T) {
	if n := len(Render(strings.Repeat("|a", 1000)+"\n|-|\n"+strings.Repeat("|\n", 100), 80)); n > 200 {
		t.Errorf("102 lines became %d", n)
	}
}
