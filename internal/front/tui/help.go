package tui

import (
	"slices"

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

func (u *ui) help(string) {
	var rows [][2]string
	for _, c := range commands() {
		rows = append(rows, [2]string{"/" + c.name, c.about})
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
