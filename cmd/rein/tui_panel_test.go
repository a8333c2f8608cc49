//go:build unix

package main

import (
	"strings"
	"testing"

	"rein/llm/llmtest"
)

func TestTUIApprovalShowsTheDiffAndNeverTakesTyping(tt *testing.T) {
	t := newTrial(tt)
	t.put("a.py", "first\r\nx = 1\r\nlast\r\n")
	edit, asked := llmtest.Use(call("Edit", args{"file_path": "a.py", "old_string": "x = 1", "new_string": "x = 2"})), make(chan bool)
	s := tuiOpen(t, func(r *llmtest.Request) llmtest.Reply {
		<-asked
		return llmtest.Steps(edit, edit)(r)
	}, "--permission-mode", "default", "go")
	s.press("step ")
	s.see("› step")
	close(asked)
	s.see("1   first", "2 - x = 1", "2 + x = 2", "always allow Edit(", "tab turns")
	s.press("1y2")
	s.see("› step 1y2")
	s.press("\t", "5", "use a constant", tuiEnter)
	s.see("✗ Edit", "tab turns")
	t.has(s.said(1), "use a constant")
	t.has(t.get("a.py"), "x = 1")
	s.press("\t", "1")
	s.idle("● Edit a.py  +1 -1", "2 + x = 2", "done", "› step 1y2")
	equal(t, t.get("a.py"), "first\r\nx = 2\r\nlast\r\n")
	_, raw := s.all()
	t.has(raw, "\a")
}

func TestTUIShowsAllOfALongCommand(tt *testing.T) {
	t := newTrial(tt)
	s := tuiOpen(t, llmtest.Steps(llmtest.Use(bash(tuiLines("touch f%d", 25)))), "--permission-mode", "default", "go")
	s.see("┃ touch f1\n", "lines 1-")
	s.see("a yes waits for the end")
	s.press("1")
	s.see("read to the end before a yes")
	s.press("\x1b[6~")
	s.see("┃ touch f25\n")
	s.press("1", strings.Repeat("\x1b[6~", 5))
	s.see(" answers")
	equal(t, t.exists("f1"), false)
	s.answer("1")
	s.idle("done")
	equal(t, t.exists("f25"), true)
}

func TestTUITakesANoToWhatHasNotBeenRead(tt *testing.T) {
	t := newTrial(tt)
	s := tuiOpen(t, llmtest.Steps(llmtest.Use(call("Write", args{"file_path": "a", "content": tuiLines("%d", 50)}))), "--permission-mode", "default", "go")
	s.see("a yes waits for the end", "4 No")
	s.press("4")
	s.idle("✗ Write", "done")
}

func TestTUIAnswersTheModelAndEditsItsPlan(tt *testing.T) {
	t := newTrial(tt)
	t.setenv(`EDITOR=echo " and test it" >>`)
	s := tuiOpen(t, llmtest.Steps(
		llmtest.Use(call("AskUserQuestion", args{"questions": []args{{
			"question": "Which?", "multiSelect": true, "options": []args{{"label": "Red"}, {"label": "Green"}, {"label": "Blue"}},
		}}})),
		llmtest.Use(call("ExitPlanMode", args{"plan": "# Paint\n**Do** it"})),
	))
	s.press("/plan paint the shed", tuiEnter)
	s.see("Which?", "plan mode")
	s.answer("13" + tuiEnter)
	s.see("Carry out this plan?", "Do it")
	t.has(s.said(1), "Red; Blue")
	s.answer("2")
	s.idle("done", "Do it and test it", "sandbox mode")
}

func TestTUIOffersToGoOnAtALimit(tt *testing.T) {
	t := newTrial(tt)
	todos := call("TodoWrite", args{"todos": []args{{"content": "Write it", "status": "in_progress"}}})
	s := tuiOpen(t, llmtest.Steps(llmtest.Use(todos), llmtest.Say("finished")), "--max-turns", "1", "go")
	t.has(s.answer("1"), "step 1, the limit", "Go on")
	s.see("finished", "▸ Write it")
}

func TestTUIAsksForTrustOnce(tt *testing.T) {
	t := newTrial(tt)
	t.put(".claude/settings.json", `{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}}`)
	s := tuiStart(t, "", "rein", "go")
	t.has(s.answer(tuiEnter), "touch hooked")
	s.idle("done")
	equal(t, t.exists("hooked"), false)

	s = tuiStart(t, "", "rein", "go")
	s.answer("2")
	s.idle("done")
	equal(t, t.exists("hooked"), true)
	t.lacks(tuiOpen(t, llmtest.Steps()).see(), "Trust")
}

func TestTUIOffersToLogIn(tt *testing.T) {
	t := newTrial(tt)
	t.setenv("ANTHROPIC_API_KEY=")
	s := tuiStart(t, "", "rein", "--model", "anthropic/claude-haiku-5-5", "go")
	t.has(s.answer("1"), "Log in")
	s.see("Provider, by number or name")
	s.press("anthropic\n")
	s.see("Key for anthropic")
	s.press(testKey + "\n")
	s.idle("› go", "done")
}

func TestTUIShowsAllOfABigChange(tt *testing.T) {
	t := newTrial(tt)
	content := tuiLines("%d "+strings.Repeat("x", 50), 2000)
	s := tuiOpen(t, llmtest.Steps(llmtest.Use(call("Write", args{"file_path": "big.txt", "content": content}))), "--permission-mode", "default", "go")
	s.see("lines 1-")
	s.press(strings.Repeat("\x1b[6~", 300))
	s.see("2000 + 2000 xxx")
}

func TestTUIShowsTheStartOfALongQuestionAndKeepsAnUnfinishedAnswer(tt *testing.T) {
	t := newTrial(tt)
	s := tuiOpen(t, llmtest.Steps(llmtest.Use(call("AskUserQuestion", args{"questions": []args{{
		"question": "First " + strings.Repeat("and then ", 300), "options": []args{{"label": "Red"}, {"label": "Green"}},
	}}}))), "go")
	t.has(s.answer("3"), "First and then")
	s.press("my own words", tuiCtrl('c'))
	s.idle("Interrupted", "─\n› my own words")
}
