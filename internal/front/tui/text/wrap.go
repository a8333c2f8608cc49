package text

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
)

// cell is one character as a reader sees it, and where it is among some spans.
type cell struct {
	text               string
	span, start, width int
}

func cellsOf(spans []Span) []cell {
	size := 0
	for _, s := range spans {
		size += utf8.RuneCountInString(s.text)
	}
	cells := make([]cell, 0, size)
	for i, s := range spans {
		start := 0
		for g := displaywidth.StringGraphemes(s.text); g.Next(); start += len(g.Value()) {
			c := cell{g.Value(), i, start, g.Width()}
			if c.text == "\t" {
				c.width = len(tab)
			}
			cells = append(cells, c)
		}
	}
	return cells
}

// spansOf puts neighbouring cells of source together again.
func spansOf(source []Span, cells []cell) (spans []Span) {
	first := 0
	for i, c := range cells {
		if i+1 == len(cells) || cells[i+1].span != c.span {
			spans = append(spans, Span{source[c.span].text[cells[first].start : c.start+len(c.text)], source[c.span].style})
			first = i + 1
		}
	}
	return spans
}

// Wrap lays prose out in rows of at most width columns. It gives at least one.
func Wrap(width int, spans ...Span) []Line { return layOut(width, spans, true) }

// Chop is [Wrap] for code: it fills each row, and drops no space.
func Chop(width int, spans ...Span) []Line { return layOut(width, spans, false) }

func layOut(width int, spans []Span, atWords bool) (lines []Line) {
	if Width(spans...) <= width && !slices.ContainsFunc(spans, func(s Span) bool { return strings.Contains(s.text, "\n") }) {
		return []Line{{Spans: spans}}
	}
	for cells := cellsOf(spans); ; {
		end, used := 0, 0
		for end < len(cells) && cells[end].text != "\n" && (end == 0 || used+cells[end].width <= width) {
			used += cells[end].width
			end++
		}
		if end == len(cells) {
			return append(lines, Line{Spans: spansOf(spans, cells)})
		}
		line, next := Line{}, end+1
		if cells[end].text != "\n" {
			if next = end; atWords {
				end, next = wordBreak(cells, end)
			}
			line.Wrapped, line.Gap = true, strings.Repeat(" ", next-end)
		}
		line.Spans = spansOf(spans, cells[:end])
		lines, cells = append(lines, line), cells[next:]
	}
}

// Chinese and Japanese break between any two characters, except before or after these.
const (
	neverFirst = "，。、；：？！）】》」』〉〕”’…·,.;:?!)]}"
	neverLast  = "（【《「『〈〔“‘([{"
)

// wordBreak finds the last good place to end a row that is full at cells[full].
// What is between end and next is spaces.
func wordBreak(cells []cell, full int) (end, next int) {
	for end = full; end > 0; end-- {
		before, after := cells[end-1], cells[end]
		wide := before.width == 2 || after.width == 2
		if before.text != " " && (after.text == " " || wide && !strings.Contains(neverFirst, after.text) && !strings.Contains(neverLast, before.text)) {
			for next = end; next < len(cells) && cells[next].text == " "; {
				next++
			}
			return end, next
		}
	}
	return full, full
}
