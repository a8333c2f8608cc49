package tui

import (
	"slices"
	"strings"

	"rein/internal/front/tui/text"
)

var keyHelp = [][2]string{
	{"enter", "Send; during a run, steer at the next step"},
	{"tab", "During a run, queue for after it"},
	{"shift+enter", `New line; also ctrl+j, or \ and enter`},
	{"esc", "Interrupt, or pause the team; twice while idle, rewind"},
	{"↑ ↓ ctrl+r", "What waits to be sent, and the history"},
	{"shift+tab", "Next mode"},
	{"ctrl+o", "Expand what is folded"},
	{"pgup pgdn", "Scroll; drag the mouse to copy"},
	{"ctrl+g", "Write in your editor"},
	{"ctrl+v", "Paste an image"},
	{"@file", "Attach a file"},
	{"!command", "Run it, and let the model see"},
	{"ctrl+d", "Leave"},
}

// help fits in 24 rows, by leaving what each command does to the menu, where there is one.
func (u *ui) help(string) {
	var (
		rows  [][2]string
		names []string
	)
	for _, c := range commands() {
		rows, names = append(rows, [2]string{"/" + c.name, c.about}), append(names, c.name)
	}
	if _, hasMenu := u.display.(*drawn); hasMenu {
		rows = [][2]string{{"/", "Say what each command does: " + strings.Join(names, ", ")}}
	}
	rows = slices.Concat(rows, [][2]string{{}}, keyHelp)
	u.transcript.Add(func(width int, _ bool) (lines []text.Line) {
		const column = 16
		for _, row := range rows {
			name := []text.Span{text.Accent.Of("  " + row[0]), text.Spaces(column - 2 - text.Columns(row[0]))}
			lines = append(lines, text.Hang(text.Wrap(width-column, text.Plain.Of(row[1])), name, []text.Span{text.Spaces(column)})...)
		}
		return lines
	})
}
