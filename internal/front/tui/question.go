package tui

import (
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/front/tui/text"
	"rein/internal/front/tui/transcript"
	"rein/internal/tool/file"
)

// question returns the panel for something that the agent asks.
func (u *ui) question(q agent.Question) *panel {
	a := u.agent
	p := &panel{title: q.Title, choices: slices.Clone(q.Choices), many: q.Many, callID: q.CallID, words: agent.Choice{Label: "Something else…"}}
	if n := len(p.choices) - 1; n >= 0 && q.Tool != "AskUserQuestion" { // the last is the no
		p.words, p.choices[n].Detail = agent.Choice{Key: p.choices[n].Key, Label: "No, and say why…"}, ""
	}
	switch path, diff, cut := a.Change(q); {
	case path != "":
		p.body = changeBody(q.Detail, file.Detail{Path: path, Diff: diff, DiffCut: cut})
	case q.Tool == "ExitPlanMode":
		p.body = transcript.Markdown(q.Detail)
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
		u.transcript.Hold(q.CallID, false)
		_ = a.Answer(q.ID, answer) // the run may have ended meanwhile
	}
	p.refuse = func() { _ = a.Answer(q.ID, agent.Answer{}) } // a background command's question outlasts the run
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
