package tui

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"rein/internal/handle"
	"rein/internal/window/skill"
)

// menu offers ways to finish the /command or the @file before the caret.
type menu struct {
	list
	word string // what it would replace, or ""
	// source is found when the word is begun, and is nil until that is done.
	source *[]item
}

const menuRows = 8

// complete brings the menu up to date with the draft.
func (u *ui) complete() {
	before, word := u.draft.Before(), ""
	switch at := strings.LastIndexByte(before, '@'); {
	case u.history.Browsing(&u.draft):
	case strings.HasPrefix(before, "/") && !strings.ContainsFunc(u.draft.Text(), unicode.IsSpace):
		word = before
	case at >= 0 && startsMention(before[:at]) && !strings.ContainsFunc(before[at:], unicode.IsSpace):
		word = before[at:]
	}
	m := &u.menu
	if word == m.word {
		return
	}
	if word == "" || m.word == "" || word[0] != m.word[0] {
		*m = menu{}
	}
	if m.word = word; word != "" && m.source == nil {
		m.source = new([]item)
		u.findCompletions(word[0], m.source)
	}
	m.rank()
}

func (u *ui) findCompletions(kind byte, source *[]item) {
	a, cfg := u.agent, u.cfg
	if kind == '/' {
		for _, c := range commands() {
			*source = append(*source, item{label: "/" + c.name, hint: c.hint, detail: c.about})
		}
	}
	find := func(slow func() []item) {
		u.background(func() func() {
			items := slow()
			return func() {
				if *source = append(*source, items...); u.menu.source == source && len(items) > 0 {
					u.menu.rank()
				}
			}
		})
	}
	if life := u.life; kind == '/' && a != nil {
		find(func() (items []item) {
			for _, server := range mcpServers(life, a) {
				for _, p := range server.Prompts {
					items = append(items, item{label: "/" + p.Name, hint: p.Hint, detail: p.Description})
				}
			}
			return items
		})
	}
	find(func() (items []item) {
		if kind == '/' {
			for _, s := range skill.List(cfg) {
				if c, _ := findCommand("/" + s.Name); c == nil && s.ForUser && s.Problem == nil {
					items = append(items, item{label: "/" + s.Name, hint: s.Hint, detail: s.Description})
				}
			}
		} else if a != nil {
			for _, path := range handle.Of(a).Files(u.ctx) {
				items = append(items, item{label: path})
			}
		}
		return items
	})
}

func (m *menu) rank() {
	if m.list = (list{}); m.word == "" {
		return
	}
	type match struct{ index, cost int }
	var matches []match
	query := strings.ToLower(m.word[1:])
	for i, it := range *m.source {
		// Enter runs a command, so only one that starts as typed will do.
		if name := strings.ToLower(it.label); m.word[0] == '/' && strings.HasPrefix(name[1:], query) {
			matches = append(matches, match{i, min(1, len(name)-len(m.word))})
		} else if cost, ok := fuzzy(name, query); ok && m.word[0] == '@' {
			matches = append(matches, match{i, cost})
		}
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Or(a.cost-b.cost, a.index-b.index) })
	for _, match := range matches[:min(len(matches), 200)] {
		m.items = append(m.items, (*m.source)[match.index])
	}
}

// fuzzy reports whether path has the characters of query in order, and at what
// cost: least in one piece in the file's name, most when they are far apart.
func fuzzy(path, query string) (cost int, ok bool) {
	name := path[strings.LastIndexByte(path, '/')+1:]
	switch {
	case strings.HasPrefix(name, query) || path == query:
		return len(path), true
	case strings.Contains(path, query):
		return 1000 + len(path), true
	}
	rest, gaps := path, 0
	for _, r := range query {
		i := strings.IndexRune(rest, r)
		if i < 0 {
			return 0, false
		}
		rest, gaps = rest[i+len(string(r)):], gaps+min(i, 1)
	}
	return 2000 + 100*gaps + len(path), true
}

// menuKey reports whether the key was the menu's.
func (u *ui) menuKey(k key) bool {
	m := &u.menu
	if len(m.items) == 0 {
		return false
	}
	switch label := m.items[m.at].label; {
	case k.step() != 0:
		m.move(k.step())
	case k.name == "esc":
		m.items = nil
	case k.name != "tab" && k.name != "enter", k.name == "enter" && m.word == "@"+label:
		return false
	case m.word[0] == '@':
		u.draft.Complete(len(m.word), mention(label))
	default:
		u.draft.Set(label + " ")
		return k.name == "tab" // Enter goes on to send it
	}
	return true
}
