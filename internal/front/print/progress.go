package print

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/front/messages"
	"rein/internal/window/plan"
	"rein/llm"
	"rein/session"
)

const lineWidth = 200 // in bytes

// progress tells a person what the model says on the way, which calls fail,
// and how the todo list changes.
func (p *printer) progress(r *session.Record, who string) {
	if stop, ok := agent.Stopped.Of(r); ok && who != "" && stop.Reason != agent.Completed && stop.Reason != agent.Interrupted {
		p.say("rein: %s%s", who, stop.Detail)
	}
	if list, ok := plan.Listed.Of(r); ok && p.Format == Text && who == "" {
		p.showTodos(list)
	}
	if p.Format != Text || r.Message == nil {
		return
	}
	working := len(r.Message.Calls()) > 0
	for _, b := range r.Message.Content {
		switch text := strings.TrimSpace(b.Text); {
		case b.IsError:
			p.say("%s  ✗ %s", who, ends(llm.JoinText(b.Content)))
		case who != "": // many at once would drown the main agent's words
		case b.Type == llm.ThinkingBlock && text != "": // some models narrate here
			p.say("· %s", clip.Line(text, lineWidth))
		case b.Type == llm.TextBlock && text != "" && working:
			p.say("%s", text)
		}
	}
}

// showTodos shows the items that are new or have a new status.
func (p *printer) showTodos(list plan.List) {
	for _, todo := range list {
		if !slices.ContainsFunc(p.todos, func(old plan.Todo) bool { return old.Content == todo.Content && old.Status == todo.Status }) {
			p.say("  %s", plan.List{todo})
		}
	}
	p.todos = list
}

// ends gives a failure's first line, which for most tools is the cause, and its
// last, which for a command is the status.
func ends(text string) string {
	text = strings.TrimSpace(text)
	first, _, many := strings.Cut(text, "\n")
	if !many {
		return clip.Line(text, 2*lineWidth)
	}
	return clip.Line(first, lineWidth) + " … " + clip.Line(text[strings.LastIndexByte(text, '\n')+1:], lineWidth)
}

func (p *printer) short(path string) string {
	if rel, err := filepath.Rel(p.agent.Dir(), path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

// closeWith says what the run took and, if it ended early, why, what was done
// and how to go on.
func (p *printer) closeWith(o agent.Outcome, tally messages.Tally) {
	if tally.Plan != "" {
		if p.Format == Text && tally.Plan != o.Answer {
			p.say("The plan:\n%s", tally.Plan)
		}
		p.say(`rein: the plan has not been carried out. To approve it: rein -p --resume %s --permission-mode sandbox "Carry out the plan."`, p.agent.ID())
	}
	if o.Reason != agent.Completed {
		p.say("rein: %s", o.Detail)
		if done := p.done(tally); done != "" {
			p.say("So far: %s.", done)
		}
		if o.Steps > 0 {
			p.say("To go on: rein -p --resume %s", p.agent.ID())
		}
	}
	if p.Format == Text && o.Steps > 0 {
		u, cost := tally.Spend.Usage(), "cost unknown"
		if usd := tally.Spend.USD(); usd != nil {
			cost = fmt.Sprintf("$%.4f", *usd)
		}
		p.say("%s, %v, %d tokens in (%d%% cached), %d out, %s", count(o.Steps, "step"),
			time.Since(tally.Began).Round(100*time.Millisecond), u.Prompt(), 100*u.CacheRead/max(1, u.Prompt()), u.Output, cost)
	}
}

func (p *printer) done(tally messages.Tally) string {
	var parts []string
	for _, tool := range slices.Sorted(maps.Keys(tally.Calls)) {
		parts = append(parts, count(tally.Calls[tool], tool+" call"))
	}
	var files []string
	for _, path := range slices.Sorted(maps.Keys(tally.Written)) {
		files = append(files, p.short(path))
	}
	if len(files) > 0 {
		parts = append(parts, "wrote "+clip.Line(strings.Join(files, ", "), 2*lineWidth))
	}
	return strings.Join(parts, "; ")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
