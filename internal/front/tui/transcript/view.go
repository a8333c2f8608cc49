package transcript

import (
	"cmp"
	"slices"
	"strings"

	"rein/internal/front/tui/text"
)

// place is a line of an entry. Unlike a line's number in the whole, it needs
// nothing above it to be laid out, and it outlasts a change of width.
type place struct{ entry, line int }

func (p place) compare(q place) int { return cmp.Or(p.entry-q.entry, p.line-q.line) }

// view is the part of the transcript that is on the screen.
type view struct {
	top      place
	scrolled bool    // top stays where it is as more arrives
	shown    []place // for each row
	height   int
	selection
}

type selection struct{ from, to point }

type point struct {
	place
	column int
}

// move returns the place so many lines after p, or as near as there is one.
func (t *Transcript) move(p place, by int) place {
	for p.line += by; p.line < 0 && p.entry > 0; {
		p.entry--
		p.line += len(t.lines(p.entry))
	}
	for p.line = max(p.line, 0); p.entry < len(t.entries) && p.line >= len(t.lines(p.entry)); p.entry++ {
		p.line -= len(t.lines(p.entry))
	}
	return p
}

// View returns what fills so many rows.
func (t *Transcript) View(height int) []text.Line {
	t.top.line = min(t.top.line, max(0, len(t.lines(t.top.entry))-1)) // its entry may have shrunk
	if last := t.move(place{len(t.entries), len(t.live)}, -height); !t.scrolled || t.top.compare(last) >= 0 {
		t.top, t.scrolled = last, false
	}
	rows := make([]text.Line, height)
	t.shown, t.height = t.shown[:0], height
	for y, p := 0, t.move(t.top, 0); y < height && p.line < len(t.lines(p.entry)); y, p = y+1, t.move(p, 1) {
		rows[y], t.shown = t.lines(p.entry)[p.line], append(t.shown, p)
		if from, to, ok := t.selected(p, rows[y]); ok {
			spans := rows[y].Spans
			rows[y].Spans = slices.Concat(text.Cut(spans, 0, from), text.Restyle(text.Cut(spans, from, to), text.Reverse), text.Cut(spans, to, t.width))
		}
	}
	return rows
}

// Scroll moves the view down by so many lines. At the end it follows what arrives.
func (t *Transcript) Scroll(by int) { t.top, t.scrolled = t.move(t.top, by), true }

// Page scrolls by so many screens.
func (t *Transcript) Page(by int) { t.Scroll(by * max(1, t.height-2)) }

// ToStart moves the view to the first line.
func (t *Transcript) ToStart() { t.top, t.scrolled = place{}, true }

// Follow moves the view to the end.
func (t *Transcript) Follow() { t.scrolled = false }

// Height is that of the last view.
func (t *Transcript) Height() int { return t.height }

// Scrolled reports whether there is more below the view.
func (t *Transcript) Scrolled() bool { return t.scrolled }

func (t *Transcript) at(x, y int) point {
	if len(t.shown) == 0 {
		return point{}
	}
	if y >= len(t.shown) {
		x, y = t.width, len(t.shown)-1
	}
	return point{t.shown[max(y, 0)], x}
}

// Press starts a selection at a cell of the view.
func (t *Transcript) Press(x, y int) { t.selection = selection{t.at(x, y), t.at(x, y)} }

// Drag extends the selection, and scrolls at the edges.
func (t *Transcript) Drag(x, y int) {
	if t.to = t.at(x, y); y <= 0 {
		t.Scroll(-1)
	} else if y >= t.height {
		t.Scroll(1)
	}
}

// Release returns the selected text as it was written: with no margins, and no
// line breaks but its own. A click that selects nothing expands or folds its block.
func (t *Transcript) Release() string {
	if t.from == t.to {
		if t.from.entry < len(t.entries) {
			t.entries[t.from.entry].toggled = !t.entries[t.from.entry].toggled
		}
		return ""
	}
	var b strings.Builder
	first, last := t.ordered()
	for p := t.move(first.place, 0); p.compare(last.place) <= 0 && p.line < len(t.lines(p.entry)); p = t.move(p, 1) {
		line := t.lines(p.entry)[p.line]
		from, to, _ := t.selected(p, line)
		b.WriteString(text.Join(text.Cut(line.Spans, from, to)))
		if line.Wrapped {
			b.WriteString(line.Gap)
		} else {
			b.WriteByte('\n')
		}
	}
	return strings.TrimRight(b.String(), " \n")
}

// Deselect drops the selection.
func (t *Transcript) Deselect() { t.selection = selection{} }

func (s selection) ordered() (first, last point) {
	if cmp.Or(s.from.compare(s.to.place), s.from.column-s.to.column) > 0 {
		return s.to, s.from
	}
	return s.from, s.to
}

// selected returns the columns of a line's text that are in the selection.
func (t *Transcript) selected(p place, line text.Line) (from, to int, ok bool) {
	first, last := t.ordered()
	if first == last || p.compare(first.place) < 0 || p.compare(last.place) > 0 {
		return 0, 0, false
	}
	margin := text.Width(line.Margin...)
	if to = t.width; p == last.place {
		to = last.column + 1 - margin
	}
	if p == first.place {
		from = first.column - margin
	}
	return from, to, true
}
