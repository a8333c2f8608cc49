package tui

import (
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
	words      agent.Choice
	answer     func(agent.Answer)
	questionID string
	// refuse, if not nil, lets whoever asked go on when there will be no answer.
	refuse func()
	asker  *child // nil unless one asks
	holds  bool   // news does not wake the agent while it is open
	// unread holds back each choice but the harmless, until the end of the body has been in view.
	unread   bool
	harmless []string

	shown   time.Time
	chosen  bool // the user has turned to it from the draft
	at      int
	picked  []string
	writing bool
	field   editor.Editor

	laidOut []text.Line // the body, at this width
	width   int
	// The view shows room rows of so many, from top on.
	rows, top, room int
}

func yesOrNo(yes, no string) []agent.Choice {
	return []agent.Choice{{Key: "yes", Label: yes}, {Key: "no", Label: no}}
}

func saidYes(a agent.Answer) bool { return slices.Contains(a.Keys, "yes") }

func (u *ui) ask(p *panel) { p.shown, u.panels = time.Now(), append(u.panels, p) }

// askFirst puts up a panel that the user has called for, before those that wait.
func (u *ui) askFirst(p *panel) {
	for _, other := range u.panels {
		other.chosen = other.writing
	}
	p.shown, p.holds = time.Now(), true
	u.panels = slices.Insert(u.panels, 0, p)
}

// asked reports whether an agent waits for the answer.
func (p *panel) asked() bool { return p.refuse != nil }

// dismiss takes some panels away unanswered. Words that were begun in them go to the draft.
func (u *ui) dismiss(gone func(*panel) bool) {
	for _, p := range u.panels {
		if gone(p) && p.refuse != nil {
			p.refuse()
		}
		if gone(p) && p.field.Text() != "" {
			u.draft.Set(strings.TrimPrefix(u.draft.Text()+"\n"+p.field.Unfold(p.field.Text()), "\n"))
		}
	}
	u.remove(gone)
}

func anyPanel(*panel) bool { return true }

func holding(p *panel) bool { return p.holds }

// remove takes some panels away. One that comes up in their place is new to the user.
func (u *ui) remove(gone func(*panel) bool) {
	first := len(u.panels) > 0 && gone(u.panels[0])
	if u.panels = slices.DeleteFunc(u.panels, gone); len(u.panels) > 0 && first {
		u.panels[0].shown = time.Now()
	}
}

// guard is how long a panel must have been up, and the user's hands still,
// before a key can be meant for it.
const guard = 500 * time.Millisecond

// unseen is how long the panel is still too new for the user to have noticed it.
func (p *panel) unseen() time.Duration { return guard - time.Since(p.shown) }

func (u *ui) untilArmed() time.Duration {
	return max(u.panels[0].unseen(), guard-time.Since(u.lastKeyAt))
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
	case k.name == "tab" && len(u.menu.items) == 0 && p.unseen() <= 0: // an earlier one was meant to queue the draft
		p.chosen = !p.chosen
	case !u.armed():
		return false
	case k.name == "esc" && (u.job == nil || !p.asked() || u.watched != nil):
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
	case p.heldBack(i):
		u.hint = readOn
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
	u.remove(func(other *panel) bool { return other == p })
	p.answer(a)
}

// scroll reports whether the body is too long to show at once.
func (p *panel) scroll(by int) bool {
	p.top = max(0, min(p.top+by, p.rows-p.room))
	p.unread = p.unread && (p.rows == 0 || p.top+p.room < p.rows)
	return p.rows > p.room
}

const readOn = "read to the end before a yes: pgdn"

// heldBack reports whether a choice would approve what has not been shown.
func (p *panel) heldBack(i int) bool {
	return p.unread && p.rows > p.room && i < len(p.choices) && !slices.Contains(p.harmless, p.choices[i].Key)
}
