package tui

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"unicode"

	"rein"
	"rein/internal/handle"
)

// menu offers ways to finish the /command or the @file before the caret.
type menu struct {
	list
	word string // what it would replace, or ""
	// source is found when the word is begun, and grows as that is done.
	source *[]completion
	stop   context.CancelFunc // ends the finding
}

type completion struct {
	label, hint, detail string
	lower               string // the label, as it is searched
}

func newCompletion(label, hint, detail string) completion {
	return completion{label, hint, detail, strings.ToLower(label)}
}

const (
	menuRows = 8
	// menuItems is how many of the best matches are on offer.
	menuItems = 200
)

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
		if m.stop != nil {
			m.stop()
		}
		*m = menu{}
	}
	if m.word = word; word != "" && m.source == nil {
		u.findCompletions(word[0])
	}
	m.rank()
}

func (u *ui) findCompletions(kind byte) {
	a, source := u.agent, new([]completion)
	if u.menu.source = source; kind == '/' {
		for _, c := range commands() {
			*source = append(*source, newCompletion("/"+c.name, c.hint, c.about))
		}
	}
	if a == nil {
		return
	}
	var ctx context.Context
	ctx, u.menu.stop = context.WithCancel(u.life)
	finders := []func(context.Context, *rein.Agent) []completion{fileCompletions}
	if kind == '/' {
		finders = append(finders[:0], skillCompletions, promptCompletions)
	}
	for _, find := range finders {
		u.background(func() func() {
			found := find(ctx, a)
			return func() {
				if *source = append(*source, found...); u.menu.source == source && len(found) > 0 {
					u.menu.rank()
				}
			}
		})
	}
}

func fileCompletions(ctx context.Context, a *rein.Agent) []completion {
	paths := handle.Of(a).Files(ctx)
	found := make([]completion, len(paths))
	for i, path := range paths {
		found[i] = newCompletion(path, "", "")
	}
	return found
}

func skillCompletions(_ context.Context, a *rein.Agent) (found []completion) {
	for _, s := range handle.Of(a).Commands() {
		if c, _ := findCommand("/" + s.Name); c == nil {
			found = append(found, newCompletion("/"+s.Name, s.Hint, s.Description))
		}
	}
	return found
}

func promptCompletions(ctx context.Context, a *rein.Agent) (found []completion) {
	for _, server := range mcpServers(ctx, a) {
		for _, p := range server.Prompts {
			found = append(found, newCompletion("/"+p.Name, p.Hint, p.Description))
		}
	}
	return found
}

// rank keeps only the best matches so far, so it sorts no more than twice what it offers.
func (m *menu) rank() {
	if m.list = (list{}); m.word == "" {
		return
	}
	type match struct{ index, cost int }
	var best []match
	worst, query := math.MaxInt, strings.ToLower(m.word[1:])
	trim := func() {
		if slices.SortFunc(best, func(a, b match) int { return cmp.Or(a.cost-b.cost, a.index-b.index) }); len(best) > menuItems {
			best, worst = best[:menuItems], best[menuItems-1].cost
		}
	}
	costOf := fuzzy
	if m.word[0] == '/' {
		costOf = commandCost
	}
	for i, c := range *m.source {
		if cost, ok := costOf(c.lower, query); ok && cost < worst {
			if best = append(best, match{i, cost}); len(best) == 2*menuItems {
				trim()
			}
		}
	}
	trim()
	for _, match := range best {
		c := (*m.source)[match.index]
		m.items = append(m.items, item{label: c.label, hint: c.hint, detail: c.detail})
	}
}

// commandCost takes only a command that starts as typed, since Enter runs it. The very one comes first.
func commandCost(command, query string) (cost int, ok bool) {
	rest, ok := strings.CutPrefix(command[1:], query)
	return min(1, len(rest)), ok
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
