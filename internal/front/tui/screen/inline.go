package screen

import (
	"github.com/charmbracelet/x/ansi"

	"rein/internal/front/tui/text"
)

// live is the rows at the end of the normal screen that are still redrawn. All
// above them belongs to the terminal, and is never touched again.
type live struct {
	rows   []string
	widths []int
	x, y   int  // of the cursor
	stale  bool // the terminal may have changed them
	// reflows says that the terminal wraps its rows anew when it narrows, as most do.
	reflows bool
}

// above returns how many rows are above the cursor in a terminal of this width.
func (l *live) above(width int) int {
	if !l.reflows {
		return l.y
	}
	n := l.x / width
	for _, w := range l.widths[:l.y] {
		n += max(1, (w+width-1)/width)
	}
	return n
}

// Inline prints settled for good, and draws f below it, in place of the last
// frame. f must be no taller than the screen.
func (t *Terminal) Inline(settled []text.Line, f Frame) {
	t.begin(false)
	l, rows := &t.live, t.encode(f)
	t.out.WriteByte('\r')
	t.up(l.above(t.Width))
	if l.stale || len(settled) > 0 || len(rows) != len(l.rows) {
		// From the second column, since at the top left some terminals take this for clearing the screen.
		t.out.WriteString("\x1b[K\x1b[C\x1b[J\r")
		l.rows = make([]string, len(rows))
	}
	t.print(settled)
	t.out.WriteString(ansi.ResetModeAutoWrap)
	l.widths = l.widths[:0]
	for y, row := range rows {
		if y > 0 {
			t.out.WriteString("\r\n")
		}
		if row != l.rows[y] {
			t.out.WriteString(row)
		}
		l.widths = append(l.widths, f.Lines[y].Width())
	}
	l.rows, l.stale, l.x, l.y = rows, false, f.X, max(f.Y, 0)
	t.up(len(rows) - 1 - l.y)
	t.out.WriteString(ansi.SetModeAutoWrap + ansi.CursorHorizontalAbsolute(l.x+1))
	t.end(f)
}

// print leaves it to the terminal to wrap a long line of code, so that it copies as one.
func (t *Terminal) print(lines []text.Line) {
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		for lines[i].Wrapped && lines[i].Gap == "" && i+1 < len(lines) && text.Width(lines[i+1].Margin...) == 0 && lines[i].Width() == t.Width {
			i++
			line.Spans = append(line.Spans[:len(line.Spans):len(line.Spans)], lines[i].Spans...)
		}
		t.out.WriteString(t.Palette.Encode(line) + "\r\n")
	}
}

func (t *Terminal) up(rows int) {
	if rows > 0 {
		t.out.WriteString(ansi.CursorUp(rows))
	}
}
