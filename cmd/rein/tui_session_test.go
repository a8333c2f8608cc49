//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"

	"rein/llm/llmtest"
	"rein/session"
)

func TestTUIBareResumeOpensTheList(tt *testing.T) {
	t := newTrial(tt)
	id := t.run(llmtest.Steps(llmtest.Say("about apples")), "--output-format", "json").result()["session_id"].(string)
	for _, flags := range [][]string{{"--resume"}, {"on", "-r", "--fork-session", "--permission-mode", "plan"}} {
		s := tuiOpen(t, llmtest.Steps(), flags...)
		s.see("Resume", "1 of 1", "│ about apples")
		s.press(tuiEnter)
		s.see("\nabout apples")
		if len(flags) > 1 {
			s.idle("› on", "done", "plan mode")
			equal(t, t.model.Requests()[0].Has("about apples"), true)
		}
		s.press(tuiCtrl('d'))
		s.ends(0)
	}
	for _, flags := range [][]string{{"--resume", id}, {"--resume=" + id}} {
		s := tuiOpen(t, llmtest.Steps(), flags...)
		t.lacks(s.see("about apples"), "Resume", "› on")
		s.press(tuiCtrl('d'))
		s.ends(0)
	}
	t.has(t.run(llmtest.Steps(), "--resume", "--verbose").exits(2).stderr, "needs the id")
}

func TestTUIAnotherSessionGetsNoRightsThatWereGivenUp(tt *testing.T) {
	t := newTrial(tt)
	t.playWith([]string{"--permission-mode", "acceptEdits", "--model", "haiku"})
	s := tuiOpen(t, llmtest.Steps(llmtest.Use(call("ExitPlanMode", args{"plan": "Paint"}))), "--dangerously-skip-permissions", "--model", "sonnet")
	s.press("/mode default", tuiEnter, "/plan", tuiEnter, "/clear", tuiEnter, "go", tuiEnter)
	s.answer("1")
	s.idle("done", "default mode")
	s.press("/resume", tuiEnter)
	s.see("1 of 1")
	s.press(tuiEnter)
	s.see("acceptEdits mode", "haiku")
	t.model.Play(llmtest.Steps(llmtest.Say("afresh")))
	s.press("/clear", tuiEnter, "on", tuiEnter)
	s.idle("afresh", "acceptEdits mode")
	t.has(t.model.Requests()[0].Model, "haiku")
}

func TestTUIClearLeavesTheGoalBehind(tt *testing.T) {
	t := newTrial(tt)
	s := tuiOpen(t, llmtest.Steps(llmtest.Reply{Text: "on it", Fault: llmtest.Stall}), "--goal", "the sky is blue")
	s.press("/clear", tuiEnter, "go", tuiEnter)
	s.see("on it")
	equal(t, t.model.Requests()[0].Has("the sky is blue"), false)
}

func TestTUIQueueWaitsForAList(tt *testing.T) {
	t := newTrial(tt)
	t.fifo("gate")
	s := tuiOpen(t, llmtest.Steps(llmtest.Use(bash("cat gate")), llmtest.Say("first"), llmtest.Say("second")), "go")
	s.press("/rewind", tuiEnter, "later", "\t")
	s.see("after this: later")
	t.put("gate", "")
	s.see("Rewind to before", "1 of 1")
	s.press(tuiEnter)
	s.answer("1")
	s.idle("Rewound", "› later")
}

func TestTUIScreenIsTheUsersToChoose(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.config/rein/settings.json", `{"screen": "inline"}`)
	t.put(".rein/settings.json", `{"screen": "full"}`)
	_, raw := tuiOpen(t, llmtest.Steps()).all()
	t.lacks(raw, "\x1b[?1049h", "Trust")
}

func TestTUIHeedsTheSettingSources(tt *testing.T) {
	t := newTrial(tt)
	t.put(".claude/settings.json", `{"permissions": {"allow": ["Bash(mine)"], "deny": ["Bash(theirs)"]}}`)
	t.put(".claude/skills/zz-theirs/SKILL.md", "---\ndescription: x\n---\nx")
	t.put("~/.claude/skills/zz-own/SKILL.md", "---\ndescription: x\n---\nx")
	s := tuiOpen(t, llmtest.Steps(), "--setting-sources=user", "--disallowedTools=Bash(flagged)")
	s.press("/zz")
	t.lacks(s.see("/zz-own"), "theirs")
	s.press(tuiCtrl('u'), "/permissions ", tuiEnter)
	t.lacks(s.see("Bash(flagged)"), "theirs")
}

func TestTUIPlainReadsOutTheStartOfAListAndSearchesTheRest(tt *testing.T) {
	t := newTrial(tt)
	t.run(llmtest.Steps(llmtest.Say("the oldest answer"))).exits(0)
	id, log := t.newestSession()
	for i := range 31 {
		other := session.NewID()
		t.put(strings.Replace(log, id, other, 1), strings.NewReplacer(id, other, "Do the task.", fmt.Sprint("Chore ", i)).Replace(t.get(log)))
	}
	s := tuiStart(t, "", "rein", "--screen", "plain", "--resume")
	s.see("And 2 more")
	s.press("the task\n")
	s.see("\n1. Do the task.")
	s.press("1\n")
	s.see("You: Do the task.", "the oldest answer")
}
