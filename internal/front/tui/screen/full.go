package screen

import (
	"fmt"
	"slices"

	"github.com/charmbracelet/x/ansi"
)

// Full draws f, which has a line for each row, on the alternate screen. It
// writes only the rows that differ.
func (t *Terminal) Full(f Frame) {
	t.begin(true)
	rows := t.encode(f)
	if len(t.full) != len(rows) {
		t.full = make([]string, len(rows))
	}
	t.scrollTowards(rows)
	// A terminal may take a character for wider than we do. Then it loses the end of a row, and no more.
	t.out.WriteString(ansi.ResetModeAutoWrap)
	for y, row := range rows {
		if row != t.full[y] {
			t.out.WriteString(ansi.CursorPosition(1, y+1) + row)
		}
	}
	t.full = rows
	t.out.WriteString(ansi.SetModeAutoWrap + ansi.CursorPosition(f.X+1, max(f.Y, 0)+1))
	t.end(f)
}

// scrollTowards has the terminal move the top of the screen up, if that saves
// drawing. While text arrives, it saves nearly all.
func (t *Terminal) scrollTowards(rows []string) {
	best, by, bottom := 0, 0, 0
	for shift := 1; shift < len(rows)/2; shift++ {
		saved := 0
		for y := 0; y+shift < len(rows) && rows[y] == t.full[y+shift]; y++ {
			if rows[y] != t.full[y] {
				saved += len(rows[y])
			}
			if saved > best {
				best, by, bottom = saved, shift, y+shift+1
			}
		}
	}
	if best > t.Width {
		fmt.Fprintf(&t.out, "\x1b[1;%dr\x1b[H\x1b[%dM\x1b[r", bottom, by) // within these rows, delete the first
		t.full = slices.Concat(t.full[by:bottom], make([]string, by), t.full[bottom:])
	}
}
