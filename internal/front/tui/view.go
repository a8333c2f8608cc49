package tui

import (
	"fmt"
	"slices"
	"strings"

	"rein/internal/clip"
	"rein/internal/front/tui/editor"
	"rein/internal/front/tui/screen"
	"rein/internal/front/tui/text"
)

// drawn is the display for a terminal that can move its cursor.
type drawn struct {
	*ui
	inline bool
}

func (d *drawn) take() error { return d.term.Take() }

func (d *drawn) release(last bool) {
	var lines []text.Line
	defer func() { d.term.Release(lines) }() // also if it was the transcript that panicked
	if last {
		d.transcript.Expand(false)
		d.transcript.Settle()
		d.transcript.Refresh(d.term.Width)
		lines = d.transcript.Unprinted()
	}
}

func (d *drawn) alert(why string) {
	if !d.term.Focused {
		d.term.Alert(why)
	}
}

func (d *drawn) draw() {
	width, height := max(d.term.Width, 12), d.term.Height
	shown := d.shown()
	shown.Refresh(width)
	bottom := d.bottom(width, height)
	var v part
	room := max(0, height-len(bottom.lines))
	rows := shown.View(room)
	// The terminal's own scrollback can be neither expanded nor paged through from here.
	if !d.inline || d.watched != nil || shown.Expanded() || shown.Scrolled() {
		v.add(rows...)
		v.join(bottom)
		d.term.Full(v.frame(height))
		return
	}
	live := d.transcript.Live()
	v.add(live[max(0, len(live)-room):]...)
	v.join(bottom)
	d.term.Inline(d.transcript.Unprinted(), v.frame(height))
}

// bottom is all that is below the transcript.
func (u *ui) bottom(width, height int) (v part) {
	foot := u.composer(width, max(1, min(12, height/3)))
	room := height - len(foot.lines) - 2
	v.add(text.Line{})
	switch {
	case u.picker != nil:
		v.join(u.picker.view(width, room))
	case len(u.panels) > 0:
		queue := u.viewQueue(width)
		v.join(u.panels[0].view(width, room-len(queue), u.armed()))
		v.add(queue...)
		v.add(u.menu.view(width, max(1, min(menuRows, room-len(v.lines))))...)
	default:
		v.add(u.activity(width)...)
		v.add(u.viewCrew(width, min(crewRows, room/3))...)
		v.add(viewTodos(u.liveTasks(), width, min(todoRows, room/4))...)
		v.add(viewTodos(u.todos, width, min(todoRows, room/3))...)
		v.add(u.viewQueue(width)...)
		v.add(u.menu.view(width, max(1, min(menuRows, room-len(v.lines))))...)
	}
	if v.caret != nil || u.picker == nil && len(u.panels) > 0 && u.armed() {
		foot.caret = nil
	}
	v.join(foot)
	return v
}

// composer is the field that takes keys, between two rules, and the status line.
func (u *ui) composer(width, rows int) (v part) {
	style, mark := text.Dim, "› "
	field := fieldView(&u.draft, width-2, rows, u.placeholder())
	switch {
	case u.picker != nil:
		field, mark = fieldView(&u.picker.search, width-2, 1, "Type to search"), "/ "
	case strings.HasPrefix(u.draft.Text(), "!"):
		style = text.Keyword
	}
	text.Hang(field.lines, []text.Span{(text.Accent | text.Bold).Of(mark)}, []text.Span{text.Spaces(2)})
	field.caret.x += 2
	v.add(rule(width, style, u.keysNow()))
	v.join(field)
	v.add(rule(width, style, ""), u.status(width))
	return v
}

func (u *ui) placeholder() string {
	if u.watched != nil {
		if _, ok := u.teammate(u.watched.child); ok {
			return "Write to " + u.watched.child.Name
		}
	}
	if len(u.prompts) > 0 || len(u.panels) > 0 || u.job != nil {
		return ""
	}
	return "Ask anything. / commands  @ files  ! shell"
}

const newsWaits = "news waits for your next message"

// keysNow says what the keys do, where that is not plain.
func (u *ui) keysNow() string {
	switch {
	case u.hint != "":
		return u.hint
	case u.picker != nil:
		return "enter picks · esc closes"
	case len(u.panels) > 1:
		return strings.TrimSuffix(fmt.Sprint(len(u.panels)-1, " more · ", u.panels[0].keys(u.armed(), u.draft.Text() != "")), " · ")
	case len(u.panels) > 0:
		return u.panels[0].keys(u.armed(), u.draft.Text() != "")
	case u.shown().Scrolled():
		return "more below · ctrl+end"
	case u.watched != nil:
		return "esc goes back · " + u.watched.child.Name
	case u.transcript.Expanded():
		return "expanded · ctrl+o folds"
	case u.job != nil && u.draft.Text() != "":
		return "enter steers · tab queues for after"
	case u.job != nil && len(u.sent)+len(u.queued) > 0:
		return "↑ edits what waits"
	case u.unheard:
		return newsWaits
	case u.job == nil && u.teamWorks():
		return "esc pauses the team · /agents"
	default:
		return ""
	}
}

// rule is a line across the screen, with a note near its end.
func rule(width int, style text.Style, note string) text.Line {
	if note == "" {
		return text.Row(style.Of(strings.Repeat("─", width)))
	}
	spans := text.Fit(width-4, text.Dim.Of(" "+clip.Line(note, 4*width)+" "))
	return text.Row(slices.Concat([]text.Span{style.Of(strings.Repeat("─", width-2-text.Width(spans...)))}, spans, []text.Span{style.Of("──")})...)
}

func fieldView(e *editor.Editor, width, rows int, placeholder string) part {
	lines, x, y := e.View(width-1, rows)
	if e.Text() == "" {
		lines[0] = text.Row(text.Fit(width, text.Dim.Of(placeholder))...)
	}
	return part{lines, &caret{x, y}}
}

// part is some rows of the screen, one of which may have the caret.
type part struct {
	lines []text.Line
	caret *caret
}

type caret struct{ x, y int }

func (p *part) add(lines ...text.Line) { p.lines = append(p.lines, lines...) }

func (p *part) join(below part) {
	if below.caret != nil {
		p.caret = &caret{below.caret.x, below.caret.y + len(p.lines)}
	}
	p.add(below.lines...)
}

func (p *part) indent(margin ...text.Span) {
	if text.Hang(p.lines, margin, margin); p.caret != nil {
		p.caret.x += text.Width(margin...)
	}
}

// frame keeps the last rows, if there are too many.
func (p *part) frame(height int) screen.Frame {
	cut := max(0, len(p.lines)-height)
	if p.caret == nil {
		return screen.Frame{Lines: p.lines[cut:], Y: -1}
	}
	return screen.Frame{Lines: p.lines[cut:], X: p.caret.x, Y: p.caret.y - cut}
}
