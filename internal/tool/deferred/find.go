package deferred

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"rein/agent"
)

const (
	// A search gives the schemas of so many tools, and the names of so many more.
	usuallyFound, mostFound = 5, 20
	mostNamed               = 50
	// patience is how long, from the first on, searches wait for late tools
	// that they may not need. After that, each waits for a moment.
	patience, moment = 3 * time.Second, 250 * time.Millisecond
)

// finding is the outcome of a search.
type finding struct {
	found, more []*agent.Tool
	missing     []string      // asked for by name
	absent      []*agent.Tool // see [agent.Absent]
}

// find returns the tools that a query names, or the hidden ones that match its words best.
func (s *searcher) find(ctx context.Context, a *agent.Agent, in searchInput, hidden func(*agent.Tool) bool) finding {
	if list, ok := strings.CutPrefix(strings.TrimSpace(in.Query), "select:"); ok {
		return byName(ctx, a, list)
	}
	words := strings.Fields(strings.ToLower(in.Query))
	soon, cancel := context.WithTimeout(ctx, max(moment, patience-time.Since(s.firstSearch())))
	defer cancel()
	look := func(ctx context.Context) finding {
		return byWords(slices.Concat(a.Tools(), a.Late(ctx, "")), words, hidden)
	}
	f := look(soon)
	if soon.Err() != nil {
		for _, t := range f.absent {
			if isNamed(t.Name, words) {
				a.Find(ctx, t.Name) // waits for that one alone
			}
		}
		if f = look(agent.NoWait()); len(f.found) == 0 {
			f = look(ctx)
		}
	}
	n := min(len(f.found), mostFound, cmp.Or(max(in.Most, 0), usuallyFound))
	f.found, f.more = f.found[:n], f.found[n:min(len(f.found), n+mostNamed)]
	return f
}

func byName(ctx context.Context, a *agent.Agent, list string) (f finding) {
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		if i := slices.IndexFunc(a.Tools(), func(t *agent.Tool) bool { return strings.EqualFold(t.Name, name) }); i >= 0 && a.Tool(name) == nil {
			name = a.Tools()[i].Name
		}
		switch t := a.Find(ctx, name); {
		case t == nil:
			f.missing = append(f.missing, name)
		case t.IsAbsent():
			f.missing, f.absent = append(f.missing, name), append(f.absent, t)
		case !slices.Contains(f.found, t):
			f.found = append(f.found, t)
		}
	}
	return f
}

func byWords(tools []*agent.Tool, words []string, hidden func(*agent.Tool) bool) (f finding) {
	scores := map[*agent.Tool]int{}
	for _, t := range tools {
		if t.IsAbsent() {
			f.absent = append(f.absent, t)
		} else if scores[t] = 3*mentions(t.Name, words) + mentions(t.Description, words); scores[t] > 0 && hidden(t) {
			f.found = append(f.found, t)
		}
	}
	slices.SortStableFunc(f.found, func(a, b *agent.Tool) int { return scores[b] - scores[a] })
	return f
}

// isNamed reports whether a word names an absent tool's server, or a whole part
// of its name: "sea" names "mcp__sea-data__", and "a" does not.
func isNamed(start string, words []string) bool {
	start = strings.ToLower(start)
	own := strings.Trim(strings.TrimPrefix(start, "mcp__"), "_")
	parts := strings.FieldsFunc(own, func(r rune) bool { return r == '_' || r == '-' })
	return slices.ContainsFunc(words, func(word string) bool {
		return word != "mcp" && slices.Contains(parts, word) || word == own || strings.HasPrefix(word+"__", start)
	})
}

// mentions counts the words, which are in lower case, that text holds.
func mentions(text string, words []string) (n int) {
	text = strings.ToLower(text)
	for _, word := range words {
		if strings.Contains(text, word) {
			n++
		}
	}
	return n
}

// remarks returns lines, each after a newline, on what else there is or is not.
func (f finding) remarks() string {
	lines := []string{""}
	if len(f.more) > 0 {
		lines = append(lines, "More that match, which select: loads: "+names(f.more)+".")
	}
	for _, t := range f.absent {
		lines = append(lines, t.Description)
	}
	return strings.Join(slices.Compact(lines), "\n")
}
