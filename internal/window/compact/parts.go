package compact

import (
	"slices"
	"strings"

	"rein/llm"
	"rein/session"
)

// Sizes here err on the high side, since it is the window's edge that matters:
// code and Chinese take about three bytes a token, where [llm.Estimate] takes four.
const (
	bytesPerToken = 3
	blockOverhead = 8 // tokens
)

func blockTokens(blocks []llm.Block) int {
	return llm.Estimate(blocks)*4/bytesPerToken + len(blocks)*blockOverhead
}

func messageTokens(messages []*llm.Message) (tokens int) {
	for _, m := range messages {
		tokens += blockTokens(m.Content)
	}
	return tokens
}

// Part is one share of a window.
type Part struct {
	Group  string `json:"group"`
	Name   string `json:"name"`
	Tokens int    `json:"tokens"`
}

// Parts estimates what a window is made of.
func Parts(w session.Window) (parts []Part) {
	add := func(group, name string, tokens int) {
		if i := slices.IndexFunc(parts, func(p Part) bool { return p.Group == group && p.Name == name }); i >= 0 {
			parts[i].Tokens += tokens
		} else {
			parts = append(parts, Part{group, name, tokens})
		}
	}
	for _, s := range w.Epoch.Prompt.Sections {
		add("system prompt", s.Name, len(s.Text)/bytesPerToken)
	}
	for _, t := range w.Epoch.Prompt.Tools {
		if !t.Deferred {
			add("tools", t.Name, blockOverhead+(len(t.Description)+len(t.Schema))/bytesPerToken)
		}
	}
	toolOf := map[string]string{}
	for i, m := range w.Messages {
		for j, b := range m.Content {
			switch tokens := blockTokens(m.Content[j : j+1]); {
			case i < len(w.Epoch.Lead):
				add("conversation", "kept at compaction", tokens)
			case b.Type == llm.CallBlock:
				toolOf[b.ID] = b.Name
				add("conversation", "calls", tokens)
			case b.Type == llm.ResultBlock:
				add("results", toolOf[b.ID], tokens)
			case b.Type == llm.ThinkingBlock:
				add("conversation", "thinking", tokens)
			case m.Role == llm.Assistant:
				add("conversation", "replies", tokens)
			case strings.HasPrefix(b.Text, "<system-reminder>"):
				add("conversation", "notes from rein", tokens)
			default:
				add("conversation", "your messages", tokens)
			}
		}
	}
	return parts
}

// Report says how a session's window stands.
type Report struct {
	Limits
	Tokens int `json:"tokens"`
	// Counted says that Tokens rests on the server's own count.
	Counted     bool   `json:"counted"`
	Compactions int    `json:"compactions"`
	Parts       []Part `json:"parts"`
}

// Measure reads the log at path. The parts are scaled to add up to the server's count.
func Measure(path string) (report Report, err error) {
	var w session.Window
	var g gauge
	for r, err := range session.Read(path) {
		if err != nil {
			return report, err
		}
		w.Apply(r)
		g.observe(r)
		if r.Epoch != nil && r.Epoch.Drop > 0 {
			report.Compactions++
		}
	}
	if w.Epoch == nil {
		return report, nil
	}
	report.Limits, report.Parts, report.Counted = g.logged, Parts(w), !g.stale
	estimate := total(report.Parts)
	for i := 0; i < len(report.Parts) && report.Counted; i++ {
		report.Parts[i].Tokens = report.Parts[i].Tokens * g.counted / max(estimate, 1)
	}
	if report.Tokens = estimate; report.Counted {
		report.Tokens = g.counted
	}
	return report, nil
}

func total(parts []Part) (tokens int) {
	for _, p := range parts {
		tokens += p.Tokens
	}
	return tokens
}
