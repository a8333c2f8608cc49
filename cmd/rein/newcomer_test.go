//go:build unix

package main

import (
	"strings"
	"testing"

	"rein/llm/llmtest"
)

func TestNewcomerIsToldWhatACommandTakes(tt *testing.T) {
	t := newTrial(tt)
	for line, want := range map[string]string{
		"tasks add":                   "rein tasks add needs SUBJECT",
		"tasks add write tests":       "takes SUBJECT, but the number of arguments is 2",
		"sessions list":               "rein sessions takes no arguments",
		"cron lst":                    `no command "lst": it has add, list`,
		"completion bsh":              "it has bash, zsh",
		"-p go --max-turns ten":       `--max-turns is "ten": it must be a whole number`,
		"cron add --max-budget-usd x": "it must be a number",
	} {
		e := t.rein(strings.Fields(line)...).exits(2)
		t.has(e.stderr, want, "--help")
		equal(t, e.stdout, "")
	}
}

func TestNewcomerCanCarryWordsFromOneCommandToAnother(tt *testing.T) {
	t := newTrial(tt)
	t.has(t.sh(`rein tasks add one >/dev/null; rein tasks list --json
		echo text | rein memory edit note; rein memory rm note
		rein mcp add db -- true; rein mcp rm db
		rein cron add @daily go --allowed-tools Read`), `"subject":"one"`, "Forgot note", "Removed db", "Added: @daily")
}

func TestNewcomerHearsOfOutputThatWasLost(tt *testing.T) {
	t := newTrial(tt)
	if !t.exists("/dev/full") {
		t.Skip("there is no /dev/full")
	}
	t.play()
	t.has(t.sh(`rein sessions --json >/dev/full || echo "status $?"`), "the output cannot be written", "status 1")
}

func TestNewcomerDoctorFindsThatNoSessionCanBeKept(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/state", "") // a file in the way stops root too
	t.setenv("XDG_STATE_HOME=" + t.path("~/state"))
	t.has(t.rein("doctor").exits(1).stdout, "FAULT state", "XDG_STATE_HOME")
}

func TestNewcomerLoginGivesAdviceThatWorks(tt *testing.T) {
	t := providerLoginTrial(tt)
	down := providerLogIn(t, testKey, "openai-chat", "--base-url", "http://127.0.0.1:0").exits(1).stderr
	t.has(down, "cannot reach")
	t.lacks(down, "--model")

	t.model.Publish("/v1/models", `{"data": [{"id": "one"}, {"id": "two"}]}`)
	t.has(providerLogIn(t, testKey, "openai-chat", "--base-url", t.model.URL).exits(1).stderr, "--model openai-chat/one")
	equal(t, providerLogIn(t, testKey, "openai-chat", "--base-url", t.model.URL, "--model", "openai-chat/one").exits(0).last().Model, "one")
}

func TestNewcomerMayMistypeAProvider(tt *testing.T) {
	t := providerLoginTrial(tt)
	p, answer, shown := providerTerminal(t, "login")
	answer("by number or name: ", "depseek\r")
	answer("by number or name: ", "deepseek\r")
	answer("(not shown): ", testKey+"\r")
	t.has(shown(), "not in the list", "works")
	p.wait().exits(0)
}

func TestNewcomerReadsAPlanBeforeAYes(tt *testing.T) {
	t := newTrial(tt)
	s := tuiOpen(t, llmtest.Steps(llmtest.Use(planExit(tuiLines("- step %d", 25)))), "--permission-mode", "plan", "go")
	s.see("a yes waits for the end")
	s.press("1")
	s.see("read to the end before a yes", "plan mode")
	s.press(strings.Repeat("\x1b[6~", 5))
	s.answer("1")
	s.idle("done", "sandbox mode")
}

func TestNewcomerFindsTheUsualSlashCommands(tt *testing.T) {
	t := newTrial(tt)
	s := tuiOpen(t, llmtest.Steps())
	s.press("/memory search zebra", tuiEnter)
	t.lacks(s.see("Nothing matches."), "exit status")
	s.press("/skills", tuiEnter)
	s.see("No skills yet")
	s.press("/doctor", tuiEnter)
	s.see("git version")
	s.press("go", tuiEnter)
	s.idle("› go", "done")
	s.press("/undo", tuiEnter)
	s.see("Rewind to before")
}

func TestNewcomerKeepsTheKeyboardAfterLeavingAQuestion(tt *testing.T) {
	t := newTrial(tt)
	s := tuiOpen(t, llmtest.Steps())
	for i, c := range [][2]string{{"/login", "by number or name"}, {"/memory delete note --purge", "[y/N]"}} {
		s.press(c[0], tuiEnter)
		s.see(c[1])
		s.press(tuiCtrl('c'))
		s.until("the terminal is back", func(screen string) bool { return strings.Count(screen, "nothing was changed") > i })
		s.press("go on with " + c[0])
		s.see("› go on with " + c[0])
		s.press(tuiEnter)
		s.until("the answer", func(screen string) bool {
			return strings.Count(screen, "done") > i && !strings.Contains(screen, "Working")
		})
	}
}

func TestNewcomerIsNotToldThatARefusedCommandRuns(tt *testing.T) {
	t := newTrial(tt)
	t.setenv("TERM=dumb")
	s := tuiOpen(t, llmtest.Steps(llmtest.Use(bash("git push"))))
	s.press("go\n")
	s.see("4. No", "Answer with a number")
	s.press("4\n")
	_, after, _ := strings.Cut(s.see("done\nReady"), "Answer with a number")
	t.lacks(after, "Running")
}
