package tui

import (
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/front/tui/text"
	"rein/internal/front/tui/transcript"
	"rein/internal/handle"
	"rein/internal/tool/file"
)

// put shows a question of a child's or, if that is nil, of the main agent's.
func (u *ui) put(asker *child, q agent.Question) {
	p := u.question(q)
	if p.asker = asker; asker != nil {
		p.title = asker.Name + " asks: " + p.title
	}
	u.ask(p)
	u.display.alert("rein asks: " + q.Title)
}

func (u *ui) withdraw(id agent.Withdrawn) {
	u.dismiss(func(p *panel) bool { return p.questionID == string(id) })
}

// question returns the panel for something that an agent asks.
func (u *ui) question(q agent.Question) *panel {
	a := u.agent
	p := &panel{title: q.Title, choices: slices.Clone(q.Choices), many: q.Many, questionID: q.ID, words: agent.Choice{Label: "Something else…"}}
	if n := len(p.choices) - 1; n >= 0 && q.Tool != "AskUserQuestion" { // the last is the no
		p.words, p.choices[n].Detail = agent.Choice{Key: p.choices[n].Key, Label: "No, and say why…"}, ""
		p.harmless, p.unread = []string{p.choices[n].Key}, true
	}
	switch change := handle.Of(a).Change(q); {
	case change.Path != "":
		p.body = changeBody(q.Detail, change)
	case q.Tool == "ExitPlanMode":
		p.body, p.harmless = transcript.Markdown(q.Detail), append(p.harmless, "edit") // the editor shows all of it
	case q.Tool == "AskUserQuestion": // the detail is the topic, in a word or two
		p.title = strings.TrimPrefix(q.Detail+": "+q.Title, ": ")
	case q.Detail != "":
		p.body = func(width int, _ bool) []text.Line { return describe(q.Detail, width) }
	}
	p.answer = func(answer agent.Answer) {
		if q.Tool == "ExitPlanMode" && slices.Contains(answer.Keys, "edit") {
			var ok bool
			if answer.Text, ok = u.editOutside(q.Detail); !ok {
				u.ask(p)
				return
			}
		}
		refused := len(answer.Keys) == 0 || slices.Contains(p.harmless, answer.Keys[0])
		u.transcript.Hold(q.CallID, refused && q.Tool == "Bash") // such a command must not show as running
		_ = a.Answer(q.ID, answer)                               // the run may have ended meanwhile
	}
	p.refuse = func() { _ = a.Answer(q.ID, agent.Answer{}) } // its asker may be gone
	u.transcript.Hold(q.CallID, true)
	return p
}

// describe lays out a question's detail: what it is about, exactly and in
// full, and then the reasons for asking, which are a list after a blank line.
func describe(detail string, width int) []text.Line {
	i := strings.LastIndex(detail, "\n\n- ")
	if i < 0 {
		return text.Wrap(width, text.Plain.Of(detail))
	}
	lines := text.Filled(text.Chop(width, text.Plain.Of(detail[:i])), text.Shade)
	for reason := range strings.SplitSeq(detail[i+len("\n\n- "):], "\n- ") {
		lines = append(lines, transcript.Marked(width, text.Dim.Of("· "), text.Dim.Of(reason))...)
	}
	return lines
}

func changeBody(detail string, change file.Detail) transcript.Block {
	return func(width int, _ bool) []text.Line {
		return slices.Concat(describe(detail, width), []text.Line{{}}, transcript.Diff(change, width))
	}
}
