package tui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"rein/agent"
	"rein/internal/front/tui/editor"
	"rein/internal/front/tui/text"
	"rein/internal/front/tui/transcript"
)

// panel is a question to the user: an approval, a plan, trust, or the model's own.
type panel struct {
	title   string
	body    transcript.Block // may be nil
	choices []agent.Choice
	many    bool
	// words, if it has a label, is a last choice, which takes the user's own words.
	words  agent.Choice
	answer func(agent.Answer)
	callID string // of the call that waits for it

	shown   time.Time
	chosen  bool // the user has turned to it from the draft
	at      int
	picked  []string
	writing bool
	field   editor.Editor

	lines            []text.Line // the body, laid out
	width, top, room int
}

func yesOrNo(yes, no string) []agent.Choice {
	return []agent.Choice{{Key: "yes", Label: yes}, {Key: "no", Label: no}}
}

func saidYes(a agent.Answer) bool { return slices.Contains(a.Keys, "yes") }

func (u *ui) ask(p *panel) {
	p.shown = time.Now()
	if u.panels = append(u.panels, p); p.callID != "" {
		u.display.alert("rein asks: " + p.title)
	}
}

// guard is how long a panel must have been up, and the user's hands still,
// before a key can be meant for it.
const guard = 500 * time.Millisecond

func (u *ui) untilArmed() time.Duration {
	return guard - min(time.Since(u.panels[0].shown), time.Since(u.lastKeyAt))
}

// armed reports whether keys answer the panel. Until then they go to the draft.
func (u *ui) armed() bool {
	return u.panels[0].chosen || u.draft.Text() == "" && u.untilArmed() <= 0
}

func (p *panel) options() []agent.Choice {
	if p.words.Label == "" {
		return p.choices
	}
	return append(slices.Clip(p.choices), p.words)
}

// panelKey reports whether the key was the panel's. A letter never is: it starts a draft.
func (u *ui) panelKey(k key) bool {
	p := u.panels[0]
	n, _ := strconv.Atoi(k.text) // 0 is no choice
	switch {
	case p.writing:
		return u.wordsKey(p, k)
	case k.name == "pgup" || k.name == "pgdown":
		return p.scroll(map[string]int{"pgup": -1, "pgdown": 1}[k.name] * max(1, p.room-1))
	case k.name == "tab" && len(u.menu.items) == 0:
		p.chosen = !p.chosen
	case !u.armed():
		return false
	case k.name == "esc" && u.job == nil:
		u.answer(agent.Answer{})
	case k.step() != 0:
		p.at = (p.at + k.step() + len(p.options())) % len(p.options())
	case k.name == "enter" && p.many && p.at < len(p.choices) && len(p.picked) > 0:
		u.answer(agent.Answer{Keys: p.picked})
	case k.name == "enter", k.text == " " && p.many:
		u.choose(p.at)
	case !k.pasted && 0 < n && n <= len(p.options()):
		u.choose(n - 1)
	default:
		p.chosen = false
		return false
	}
	return true
}

func (u *ui) choose(i int) {
	p := u.panels[0]
	switch p.at = i; {
	case i == len(p.choices):
		p.writing, p.chosen = true, true
	case !p.many:
		u.answer(agent.Answer{Keys: []string{p.choices[i].Key}})
	case slices.Contains(p.picked, p.choices[i].Key):
		p.picked = slices.DeleteFunc(p.picked, func(key string) bool { return key == p.choices[i].Key })
	default:
		p.picked = append(p.picked, p.choices[i].Key)
	}
}

func (u *ui) wordsKey(p *panel, k key) bool {
	switch k.name {
	case "ctrl+c", "ctrl+z":
		return false
	case "esc":
		p.writing = false
	case "enter":
		u.answer(p.inWords(p.field.Unfold(p.field.Text())))
	default:
		k.edit(&p.field)
	}
	return true
}

func (p *panel) inWords(words string) agent.Answer {
	if p.words.Key == "" {
		return agent.Answer{Keys: p.picked, Text: words}
	}
	return agent.Answer{Keys: []string{p.words.Key}, Text: words}
}

func (u *ui) answer(a agent.Answer) {
	p := u.panels[0]
	if u.panels = u.panels[1:]; len(u.panels) > 0 {
		u.panels[0].shown = time.Now()
	}
	p.answer(a)
}

// scroll reports whether the body is too long to show at once.
func (p *panel) scroll(by int) bool {
	p.top = max(0, min(p.top+by, len(p.lines)-p.room))
	return len(p.lines) > p.room
}

// view lays the panel out in at most height rows. The choices come first, and
// the body gets what is left.
func (p *panel) view(width, height int, armed bool) part {
	width -= 2
	if p.width != width && p.body != nil {
		p.width, p.lines = width, p.body(width, true)
	}
	var v part
	v.add(text.Wrap(width, text.Bold.Of(p.title))...)
	choices := p.viewChoices(width, armed)
	if p.room = max(1, height-len(v.lines)-len(choices.lines)-2); len(p.lines) > p.room {
		p.room = max(1, p.room-1)
	}
	if len(p.lines) > 0 {
		long := p.scroll(0)
		v.add(text.Line{})
		v.add(p.lines[p.top:min(len(p.lines), p.top+p.room)]...)
		if long {
			v.add(text.Row(text.Fit(width, text.Warn.Of(fmt.Sprintf("lines %d-%d of %d · pgup, pgdn", p.top+1, p.top+p.room, len(p.lines))))...))
		}
	}
	v.add(text.Line{})
	v.join(choices)
	v.indent(text.Warn.Of("┃ "))
	return v
}

func (p *panel) viewChoices(width int, armed bool) (v part) {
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
		spans := []text.Span{style.Of(c.Label)}
		if detail, _, long := strings.Cut(c.Detail, "\n"); long && i == p.at {
			spans = append(spans, text.Dim.Of("  "+c.Detail))
		} else if detail != "" {
			spans = append(spans, text.Dim.Of("  "+detail))
		}
		hang := text.Width(margin...)
		v.add(text.Hang(text.Wrap(width-hang, spans...), margin, []text.Span{text.Spaces(hang)})...)
	}
	if p.writing {
		field := fieldView(&p.field, width-4, 4, "")
		field.indent(text.Spaces(4))
		v.join(field)
	}
	return v
}

// keys says how to answer.
func (p *panel) keys(armed bool) string {
	switch {
	case p.writing:
		return "enter sends · esc goes back"
	case !armed:
		return "tab turns to the question"
	case p.many:
		return fmt.Sprintf("1-%d picks · enter answers", len(p.choices))
	default:
		return fmt.Sprintf("1-%d answers · esc stops", len(p.options()))
	}
}
