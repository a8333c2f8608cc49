package editor

import (
	"strings"

	"rein/internal/clip"
	"rein/internal/front/tui/text"
)

// View returns at most height rows around the caret, and where in them it is.
// The caret may take one column more than width.
func (e *Editor) View(width, height int) (lines []text.Line, x, y int) {
	e.width = width
	lines, _, x, y = e.layOut()
	top := max(0, min(y-height/2, len(lines)-height))
	return lines[top:min(len(lines), top+height)], x, y - top
}

// near returns the part of the text that can be in view, so that a key costs no
// more in a long one. Its start moves seldom, and is that of a line unless the
// line is very long, so the rows break where they did.
func (e *Editor) near() (from, to int) {
	step := 32 * max(e.width, 32) // more bytes than a view holds
	from = len(clip.Head(e.text, max(0, e.caret/step-1)*step))
	before := clip.Tail(e.text[:from], step)
	if i := strings.LastIndexByte(before, '\n'); i >= 0 || len(before) == from {
		from -= len(before) - i - 1
	}
	return from, len(clip.Head(e.text, e.caret+step))
}

// layOut returns the rows near the caret, and where in the text each starts.
func (e *Editor) layOut() (lines []text.Line, starts []int, x, y int) {
	start, end := e.near()
	lines = text.Wrap(max(e.width, 2), text.Plain.Of(e.text[start:end]))
	for i, line := range lines {
		if starts = append(starts, start); start <= e.caret {
			y = i
		}
		if start += len(line.String()) + len(line.Gap); !line.Wrapped {
			start++
		}
	}
	return lines, starts, min(e.width, text.Columns(e.text[starts[y]:e.caret])), y
}

// MoveRow moves the caret down, or up for -1, and reports whether there was such a row.
func (e *Editor) MoveRow(by int) bool {
	lines, starts, x, y := e.layOut()
	if y += by; y < 0 || y >= len(lines) {
		return false
	}
	if lines[y].Wrapped && lines[y].Gap == "" { // its end is the start of the next
		x = min(x, lines[y].Width()-2)
	}
	e.caret = e.outsideFolds(starts[y] + len(text.Join(text.Cut(lines[y].Spans, 0, x))))
	return true
}
