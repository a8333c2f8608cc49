package transcript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/front/tui/text"
)

// Subject says what a call is about. For some tools, that is more than what rules go by.
func Subject(c agent.CallStarted, dir string) string {
	subject := c.Subject(dir)
	var in struct{ Name, Description, Message string }
	switch {
	case subject == "{}":
		return ""
	case c.Tool != "Agent" && c.Tool != "SendMessage" || json.Unmarshal(c.Input, &in) != nil:
		return subject
	case c.Tool == "SendMessage":
		return subject + ": " + in.Message
	case in.Name != "":
		return in.Name + ": " + in.Description
	case subject == "general-purpose":
		return cmp.Or(in.Description, subject)
	default:
		return in.Description + " (" + subject + ")"
	}
}

// Annotation is the line of a subagent, under the call that waits for it.
type Annotation struct {
	Doing, Spent string
	Works        bool
}

// Delegations returns the ids of the running calls that wait for a subagent.
func (t *Transcript) Delegations() (ids []string) {
	for _, c := range t.running {
		if c.Tool == "Agent" {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// Annotate sets the line under a running call.
func (t *Transcript) Annotate(id string, a Annotation) {
	if i := t.find(id); i >= 0 {
		t.running[i].child = a
	}
}

const liveCalls = 6

// inView returns the running calls to show. Of too many, subagents that have
// ended or not begun give way first.
func (t *Transcript) inView() []*call {
	if len(t.running) <= liveCalls || t.expanded {
		return t.running
	}
	var active, others []*call
	for _, c := range t.running {
		if c.Tool != "Agent" || c.child.Works {
			active = append(active, c)
		} else {
			others = append(others, c)
		}
	}
	return slices.Concat(active, others)[:liveCalls-1]
}

// More stands for so many rows that are left out.
func More(n, width int) text.Line {
	return text.Row(text.Fit(width, text.Dim.Of(fmt.Sprintf("  and %d more", n)))...)
}

// WithSpend is one row, which ends in a spend however long the rest is.
func WithSpend(width int, spent string, spans ...text.Span) text.Line {
	end := text.Dim.Of(" · " + spent)
	return text.Row(append(text.Fit(width-text.Width(end), spans...), end)...)
}

// News adds something that the agent was told, of which the first line shows until it is expanded.
func (t *Transcript) News(n agent.News) {
	line, rest, _ := strings.Cut(strings.TrimSpace(n.Text), "\n")
	var outcome text.Span
	if n.Outcome != "" {
		line, outcome, rest = n.About, text.Dim.Of(": "+n.Outcome+"."), n.Text
	} else if n.About != "" {
		line = n.About + ": " + line
	}
	mark := text.Accent.Of("← ")
	t.add(entry{apart: !t.brief, block: func(width int, expanded bool) []text.Line {
		if expanded {
			return append(Marked(width, mark, text.Dim.Of(line), outcome), tail(rest, text.Dim, 0, width, true)...)
		}
		// The line gives way before the outcome does.
		spans := text.Fit(max(8, width-2-text.Width(outcome)), text.Dim.Of(clip.Line(line, 4*width)))
		return Marked(width, mark, text.Fit(width-2, append(spans, outcome)...)...)
	}})
	t.brief = true
}
