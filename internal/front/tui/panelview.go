package tui

import (
	"fmt"
	"slices"
	"strings"

	"rein/internal/front/tui/text"
)

// view lays the panel out in at most height rows. The title and the choices
// always show, and the body scrolls in what is left.
func (p *panel) view(width, height int, armed bool) (v part) {
	width -= 2
	if p.width != width && p.body != nil {
		p.width, p.laidOut = width, p.body(width, true)
	}
	title := text.Wrap(width, text.Bold.Of(p.title))
	body, choices := p.laidOut, p.viewChoices(width, armed, true)
	if len(title) > max(2, height/3) { // the rest of a long one scrolls
		title, body = title[:1], slices.Concat(title[1:], body)
	}
	v.add(title...)
	// Long choices must not crowd out what they are about, so their full text scrolls with it.
	if n := len(choices); n > height/2 && n+len(body)+len(v.lines)+2 > height {
		body, choices = slices.Concat(body, []text.Line{{}}, p.viewChoices(width, false, true)), p.viewChoices(width, armed, false)
	}
	below := part{lines: choices}
	if p.writing {
		field := fieldView(&p.field, width-4, 4, "")
		field.indent(text.Spaces(4))
		below.join(field)
	}
	if p.rows, p.room = len(body), max(1, height-len(v.lines)-len(below.lines)-2); p.rows > p.room {
		p.room = max(1, p.room-1)
	}
	if long := p.scroll(0); p.rows > 0 {
		v.add(text.Line{})
		v.add(body[p.top:min(p.rows, p.top+p.room)]...)
		if long {
			v.add(text.Row(text.Fit(width, text.Warn.Of(fmt.Sprintf("lines %d-%d of %d · pgup, pgdn", p.top+1, p.top+p.room, p.rows)))...))
		}
	}
	v.add(text.Line{})
	v.join(below)
	v.indent(text.Warn.Of("┃ "))
	return v
}

// viewChoices gives each choice all the rows that it needs, or one.
func (p *panel) viewChoices(width int, armed, whole bool) (lines []text.Line) {
	for i, c := range p.options() {
		mark, number, style := "  ", text.Accent, text.Plain
		switch {
		case !armed:
			number, style = text.Dim, text.Dim
		case i == p.at:
			mark, style = "› ", text.Accent|text.Bold
		}
		margin := []text.Span{style.Of(mark), number.Of(fmt.Sprint(i+1, " "))}
		if p.many && i < len(p.choices) {
			margin = append(margin, style.Of(map[bool]string{true: "[x] ", false: "[ ] "}[slices.Contains(p.picked, c.Key)]))
		}
		hang := text.Width(margin...)
		spans := []text.Span{style.Of(c.Label), text.Dim.Of(strings.TrimRight("  "+c.Detail, " "))}
		if !whole {
			spans = text.Fit(width-hang, style.Of(strings.Join(strings.Fields(c.Label), " ")))
		}
		lines = append(lines, text.Hang(text.Wrap(width-hang, spans...), margin, []text.Span{text.Spaces(hang)})...)
	}
	return lines
}

// keys says how to answer.
func (p *panel) keys(armed, drafting bool) string {
	switch {
	case p.writing:
		return "enter sends · esc goes back"
	case !armed && drafting && p.unseen() <= 0:
		return "tab turns to the question"
	case !armed:
		return ""
	case p.unread && p.rows > p.room:
		return "a yes waits for the end · pgdn"
	case p.many:
		return fmt.Sprintf("1-%d picks · enter answers", len(p.choices))
	default:
		return fmt.Sprintf("1-%d answers · esc cancels", len(p.options()))
	}
}
