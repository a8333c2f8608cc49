//go:build unix

package main

import (
	"strings"
	"testing"

	"rein/llm/llmtest"
)

// tuiWithJob returns an idle rein, in which the first reply has started a command.
func tuiWithJob(t *trial, command string, later ...llmtest.Reply) *tuiSeat {
	t.Helper()
	s := tuiOpen(t, llmtest.Steps(append([]llmtest.Reply{llmtest.Use(jobStart(command)), llmtest.Say("It runs.")}, later...)...), "go")
	s.idle("It runs.", "goes on as job-1", "1 job")
	return s
}

func TestTUIJobWakesAnIdleSession(tt *testing.T) {
	t := newTrial(tt)
	t.fifo("go")
	s := tuiWithJob(t, "cat go; exit 3", llmtest.Say("It has failed."))
	s.press("/mode", tuiEnter)
	s.see("Edits and commands ask")
	t.sh("echo 输出 > go")
	t.lacks(s.see("← job-1 (cat go; exit 3): failed.", "It has failed.", "Edits and commands ask"), "1 job")
	s.press(tuiEsc)
	s.idle()
	s.press(tuiCtrl('o'))
	s.see("│ 输出")
	s.press(tuiCtrl('d'))
	s.ends(0)
	equal(t, len(t.model.Requests()), 3)
}

func TestTUIScheduleWakesAndKeepsTheDraft(tt *testing.T) {
	t := newTrial(tt)
	typed := make(chan bool)
	s := tuiOpen(t, func(r *llmtest.Request) llmtest.Reply {
		<-typed
		return llmtest.Steps(llmtest.Use(call("CronCreate", args{"cron": "@in 1s", "prompt": "喝茶"}), call("CronCreate", args{"cron": "@daily", "prompt": "sweep"})),
			llmtest.Say("Set."), llmtest.Say("Tea time."))(r)
	}, "go")
	s.press("草稿")
	s.see("› 草稿")
	close(typed)
	s.idle("Scheduled job", "Tea time.", "› 草稿")
	s.press(tuiCtrl('u'), "/cron", tuiEnter)
	s.see("In this session", "): sweep")
	s.press(tuiCtrl('d'))
	t.has(s.answer("2"), "Leave, and stop", "· schedule ")
	s.ends(0)
	tuiOpen(t, llmtest.Steps(), "--continue").see("← Scheduled: 喝茶")
}

// News that is there when a run stops must not start the next.
func TestTUIStopHoldsUntilTheUserSpeaks(tt *testing.T) {
	for name, stop := range map[string]llmtest.Reply{"interrupt": {Text: "Stalling", Fault: llmtest.Stall}, "failure": {Status: 400, Text: "no good"}} {
		tt.Run(name, func(tt *testing.T) {
			t := newTrial(tt)
			t.fifo("go")
			asked, ended := make(chan bool), make(chan bool)
			s := tuiOpen(t, func(r *llmtest.Request) llmtest.Reply {
				if r.N == 1 {
					close(asked)
					<-ended
				}
				return llmtest.Steps(llmtest.Use(jobStart("cat go")), stop)(r)
			}, "go")
			<-asked
			s.see("1 job")
			t.sh("echo > go")
			s.until("no job", func(screen string) bool { return !strings.Contains(screen, "1 job") })
			if close(ended); name == "interrupt" {
				s.see("Stalling")
				s.press(tuiEsc)
			}
			s.idle("news waits for your next message")
			equal(t, len(t.model.Requests()), 2)
			s.press("on", tuiEnter)
			s.idle("← job-1", "done")
		})
	}
}

func TestTUILimitHoldsLaterNews(tt *testing.T) {
	t := newTrial(tt)
	t.fifo("go")
	s := tuiOpen(t, llmtest.Steps(llmtest.Use(jobStart("cat go"))), "--max-turns", "1", "go")
	s.see("Go on, for as much again?", "1 job")
	t.sh("echo > go")
	s.answer("2")
	s.idle("news waits for your next message")
	equal(t, len(t.model.Requests()), 1)
}

func TestTUIAsksBeforeStoppingAJob(tt *testing.T) {
	t := newTrial(tt)
	s := tuiWithJob(t, jobForever)
	for command, title := range map[string]string{"/exit": "Leave, and stop", "/resume abc": "Resume, and stop", "/clear": "Clear, and stop"} {
		s.press(command, tuiEnter)
		s.see(title)
		t.has(s.answer(tuiEnter), "job-1: "+jobForever)
	}
	s.press("/rewind", tuiEnter)
	s.see("1 of 1")
	s.press(tuiEnter, "1")
	s.see("Rewind, and stop")
	s.answer("1")
	s.press("/model haiku", tuiEnter)
	s.idle("The model is now", "1 job")
	s.press("/clear", tuiEnter)
	s.answer("2")
	t.lacks(s.see("Stopped what was still running"), "1 job", "It runs.")
}

func TestTUIStopsAJobWithoutWaking(tt *testing.T) {
	t := newTrial(tt)
	s := tuiWithJob(t, jobForever)
	s.press("/jobs", tuiEnter)
	s.see("job-1 "+jobForever, "running")
	s.press(tuiEnter, "1")
	s.until("no job", func(screen string) bool {
		return strings.Contains(screen, "Stopped job-1") && !strings.Contains(screen, "1 job")
	})
	s.press("/jobs stop job-9", tuiEnter)
	s.see(`there is no job "job-9"`)
	equal(t, len(t.model.Requests()), 2)
	s.press("and?", tuiEnter)
	s.idle("stopped by the user", "done")
}
