package text

import (
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"rein/internal/clip"
	"rein/internal/proptest"
)

func TestWrappingFitsAndLosesNothing(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		pieces := rapid.SampledFrom([]string{"a", "word", " ", "  ", "\n", "\t", "中", "，", "（", "✅", "👨‍👩‍👧", "e\u0301", "\x1b[2J"})
		var spans []Span
		source := ""
		for i, piece := range rapid.SliceOf(pieces).Draw(t, "pieces") {
			spans, source = append(spans, Style(i%3).Of(piece)), source+piece
		}
		width := rapid.IntRange(4, 20).Draw(t, "width")
		for _, lines := range [][]Line{Wrap(width, spans...), Chop(width, spans...)} {
			got := ""
			for _, l := range lines {
				if got += l.String() + l.Gap; !l.Wrapped {
					got += "\n"
				}
				drawn := NewPalette(func(string) string { return "" }).Encode(l)
				if w := ansi.StringWidth(drawn); w > width || w != l.Width() || strings.Contains(drawn, "\x1b[2J") {
					t.Fatalf("%q takes %d columns, and says %d", drawn, w, l.Width())
				}
			}
			if want := clip.Inert(source) + "\n"; got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
		if fitted := Fit(width, spans...); Width(fitted...) > width {
			t.Fatalf("%q is too wide", Join(fitted))
		}
	})
}

func TestChinesePunctuationStaysWithItsWord(t *testing.T) {
	var got []string
	for _, l := range Wrap(8, Plain.Of("一二三四，五（六七）八")) {
		got = append(got, l.String())
	}
	if want := []string{"一二三", "四，五", "（六七）", "八"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
