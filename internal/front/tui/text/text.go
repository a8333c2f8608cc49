// Package text is styled text, measured in a terminal's columns.
//
// A [Span] can only be made by [Style.Of], which makes its text inert. So
// nothing that is drawn can act on the terminal.
package text

import (
	"slices"
	"strings"

	"github.com/clipperhouse/displaywidth"

	"rein/internal/clip"
)

// Style is a set of looks, named for what they mean. A [Palette] gives them colours.
type Style uint16

// The styles, which combine with |.
const (
	Bold Style = 1 << iota
	Dim
	Italic
	Underline
	Strike
	Reverse

	Accent
	Good
	Bad
	Warn
	Keyword
	Name

	// The backgrounds.
	Shade
	Added
	Removed

	Plain Style = 0
)

// Span is text in one style.
type Span struct {
	text  string
	style Style
}

// Of returns text in the style s.
func (s Style) Of(text string) Span { return Span{clip.Inert(text), s} }

// Line is one row of the screen.
type Line struct {
	// Margin is decoration, which a copy leaves out.
	Margin, Spans []Span
	// Fill is the background of the whole row.
	Fill Style
	// Wrapped says that the next row goes on from this one, after Gap.
	Wrapped bool
	Gap     string
}

// Row returns a line of spans.
func Row(spans ...Span) Line { return Line{Spans: spans} }

// String returns the line's text, without its margin.
func (l Line) String() string { return Join(l.Spans) }

// Width is how many columns the line takes.
func (l Line) Width() int { return Width(l.Margin...) + Width(l.Spans...) }

// Join returns the text of spans.
func Join(spans []Span) string {
	var b strings.Builder
	for _, s := range spans {
		b.WriteString(s.text)
	}
	return b.String()
}

// tab is what is drawn for one. The text keeps it, so a copy has it too.
const tab = "    "

// Columns is how many columns s takes.
func Columns(s string) int { return displaywidth.String(s) + len(tab)*strings.Count(s, "\t") }

// Width is how many columns spans take.
func Width(spans ...Span) (n int) {
	for _, s := range spans {
		n += Columns(s.text)
	}
	return n
}

// Spaces returns n blank columns.
func Spaces(n int) Span { return Span{text: strings.Repeat(" ", max(n, 0))} }

// Restyle returns spans with a style added to each.
func Restyle(spans []Span, style Style) []Span {
	spans = slices.Clone(spans)
	for i := range spans {
		spans[i].style |= style
	}
	return spans
}

// Cut returns the characters of spans that start in the columns from, up to to.
func Cut(spans []Span, from, to int) []Span {
	cells, column := cellsOf(spans), 0
	return spansOf(spans, slices.DeleteFunc(cells, func(c cell) bool {
		column += c.width
		return column-c.width < from || column-c.width >= to
	}))
}

// Fit returns spans, ending in an ellipsis if they are wider than width.
func Fit(width int, spans ...Span) []Span {
	if Width(spans...) <= width {
		return spans
	}
	cells, n := cellsOf(spans), 0
	for used := 0; n < len(cells) && used+cells[n].width < width; n++ {
		used += cells[n].width
	}
	return append(spansOf(spans, cells[:n]), Dim.Of("…"))
}

// Spread returns a row with left at one end and right, if it fits, at the other.
func Spread(width int, left, right []Span) Line {
	gap := width - Width(left...) - Width(right...)
	if gap < 2 {
		return Row(Fit(width, left...)...)
	}
	return Row(slices.Concat(left, []Span{Spaces(gap)}, right)...)
}

// Hang puts first in the margin of the first line, and rest in that of the others.
func Hang(lines []Line, first, rest []Span) []Line {
	for i := range lines {
		lines[i].Margin, first = slices.Concat(first, lines[i].Margin), rest
	}
	return lines
}

// Filled gives lines a background.
func Filled(lines []Line, fill Style) []Line {
	for i := range lines {
		lines[i].Fill = fill
	}
	return lines
}
