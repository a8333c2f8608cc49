package tui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"rein/internal/front/tui/text"
	"rein/internal/front/tui/transcript"
)

func (u *ui) cost(string) {
	table := "| Model | Tokens in | Cached | Tokens out | Cost |\n|-|-:|-:|-:|-:|\n"
	for _, model := range slices.Sorted(maps.Keys(u.spent)) {
		s := u.spent[model]
		table += fmt.Sprintf("| %s | %d | %d%% | %d | %s |\n", model, s.Usage.Prompt(), 100*s.Usage.CacheRead/max(1, s.Usage.Prompt()), s.Usage.Output, dollars(s.USD))
	}
	if len(u.spent) == 0 {
		u.say("Nothing has been spent in this session.")
	} else {
		u.transcript.Add(transcript.Markdown(table))
	}
	if len(u.children) > 0 {
		u.transcript.Add(spendByChild(u.children))
	}
}

const costRows = 10

// spendByChild lists the children that have spent most so far, or all if it is expanded.
func spendByChild(children []*child) transcript.Block {
	type row struct {
		name string
		usd  *float64
	}
	var rows []row
	for _, c := range children {
		rows = append(rows, row{c.Name, c.spent.USD()})
	}
	unknown := new(0.0)
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(*cmp.Or(b.usd, unknown), *cmp.Or(a.usd, unknown)) })
	return func(width int, expanded bool) []text.Line {
		lines := transcript.Notice("Of that, by "+count(len(rows), "other agent")+":")(width, false)
		for i, r := range rows {
			if i == costRows && !expanded {
				return append(lines, transcript.More(len(rows)-i, width))
			}
			lines = append(lines, transcript.WithSpend(width, dollars(r.usd), text.Plain.Of("  "+r.name)))
		}
		return lines
	}
}
