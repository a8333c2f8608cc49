//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"

	"rein/llm"
	"rein/llm/llmtest"
)

// tuiFamily opens a rein whose first reply makes the calls, and whose subagents all follow one script.
func tuiFamily(t *trial, calls []llmtest.Call, child llmtest.Script, flags ...string) *tuiSeat {
	t.Helper()
	return tuiOpen(t, func(r *llmtest.Request) llmtest.Reply {
		switch {
		case isChild(r):
			return child(r)
		case r.N == 0:
			return llmtest.Use(calls...)
		default:
			return llmtest.Say("Over to you.")
		}
	}, append(flags, "go")...)
}

// tuiErrand is a subagent that makes one call, for which it pays some cents.
func tuiErrand(c llmtest.Call) llmtest.Script {
	return func(r *llmtest.Request) llmtest.Reply {
		if len(r.Results) > 0 {
			return llmtest.Reply{Text: "结论在此", Usage: &llm.Usage{Output: 1}}
		}
		return llmtest.Reply{Calls: []llmtest.Call{c}, Usage: &llm.Usage{Output: 20_000}}
	}
}

// tuiSpend returns the total in the status line.
func tuiSpend(screen string) string {
	return strings.TrimSpace(screen[strings.LastIndex(screen, "$"):])
}

func TestTUIShowsASubagentAndItsSpend(tt *testing.T) {
	t := newTrial(tt)
	t.fifo("go")
	s := tuiFamily(t, teamCalls(delegate("查找", nil)), tuiErrand(bash("cat go")))
	screen := s.see("○ Agent errand 查找", "│ Bash cat go · $")
	if tuiSpend(screen) < "$0.10" {
		t.Errorf("the subagent's spend is not in the total:\n%s", screen)
	}
	s.press("/agents", tuiEnter)
	s.see("1 of 1")
	s.press(tuiEnter)
	s.see("errand 查找 · general-purpose", "› 查找", "○ Bash cat go", "esc goes back")
	s.press("hello", tuiEnter)
	s.see("only a teammate takes messages", "› hello")
	t.sh("echo 输出 > go")
	s.see("│ 输出", "结论在此")
	s.press(tuiEsc, tuiCtrl('u'))
	total := tuiSpend(s.idle("Over to you."))
	s.press(tuiCtrl('d'))
	s.ends(0)

	s = tuiOpen(t, llmtest.Steps(), "--continue", "/cost")
	equal(t, tuiSpend(s.see("by 1 other agent", "errand 查找 · $")), total)
	s.press("/agents errand 查找", tuiEnter)
	s.see("│ 输出", "结论在此")
}

// tuiHundred starts a hundred subagents that never finish.
func tuiHundred(t *trial, background bool) *tuiSeat {
	t.Helper()
	var calls []llmtest.Call
	for i := range 100 {
		calls = append(calls, delegate(fmt.Sprint(i), args{"run_in_background": background}))
	}
	return tuiFamily(t, calls, func(*llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: "Hm", Fault: llmtest.Stall} })
}

func TestTUIBoundsAHundredSubagents(tt *testing.T) {
	tuiHundred(newTrial(tt), false).until("five at work", func(screen string) bool {
		return strings.Count(screen, "│ thinking") == 5 && strings.Contains(screen, " more") && strings.Contains(screen, "› go")
	})
}

func TestTUIBoundsAHundredJobs(tt *testing.T) {
	s := tuiHundred(newTrial(tt), true)
	equal(s.trial, strings.Count(s.idle("and 11 more", "100 jobs"), "thinking"), 5)
	s.press("/jobs stop all", tuiEnter)
	s.until("no subagent", func(screen string) bool {
		return !strings.Contains(screen, "thinking") && !strings.Contains(screen, "· 100 jobs")
	})
}

func TestTUISubagentsAskWhileTheMainAgentIsIdle(tt *testing.T) {
	t := newTrial(tt)
	later := args{"run_in_background": true}
	s := tuiFamily(t, teamCalls(delegate("A", later), delegate("B", later)), tuiErrand(call("mcp__s__form", args{})), mcpFlags(args{"s": mcpStdio("")})...)
	s.see("Over to you.", " asks: The MCP server s", "1 more · ")
	s.press("/jobs stop job-1", tuiEnter)
	left := "errand A"
	if strings.Contains(s.see("Stopped job-1"), "job-1 (errand A)") { // the calls ran side by side
		left = "errand B"
	}
	s.until("one question", func(screen string) bool {
		return strings.Contains(screen, left+" asks") && !strings.Contains(screen, "1 more")
	})
	s.press("a prompt leaves it open", tuiEnter)
	s.see("← job-1", left+" asks")
	s.answer("2")
	s.idle("← job-2 (" + left + "): completed.")
}

func TestTUISubagentsEditIsShownAgainstItsOwnFile(tt *testing.T) {
	t := newTrial(tt)
	t.put("a.txt", "outer\nx\n")
	t.put("sub/a.txt", "inner\nx\n")
	s := tuiFamily(t, teamCalls(delegate("A", nil)), func(r *llmtest.Request) llmtest.Reply {
		if len(r.Results) == 0 {
			return llmtest.Use(bash("cd sub"))
		}
		return llmtest.Use(call("Edit", args{"file_path": "a.txt", "old_string": "x", "new_string": "y"}))
	}, "--permission-mode", "default", "--allowedTools=Bash")
	s.see("errand A asks: Allow this use of Edit?", "│ waits for you", "1   inner")
	s.answer(tuiEsc)
	t.lacks(s.idle("Interrupted"), "asks")
}

func TestTUITeam(tt *testing.T) {
	p := newTeamTrial(tt)
	p.put("../settings.json", `{"team": {"worktrees": false}}`)
	p.fifo("go")
	first := teamCalls(call("TaskCreate", args{"subject": "写文档"}), call("TaskCreate", args{"subject": "校对", "blockedBy": []string{"1"}}), teamHire("ann"))
	p.cast(teamOf(first, func(t teamTurn) []llmtest.Call {
		switch {
		case t.hears("请快点"):
			return teamCalls(teamSend("lead", "收到\nmore"), t.done())
		case t.briefed() && t.task == 2:
			return teamCalls(bash(jobForever))
		case t.briefed():
			return teamCalls(bash("cat go"))
		}
		return nil
	}))
	s := tuiStart(p.trial, "", "rein", "team", "--settings", p.path("../settings.json"), "Reach the goal.")
	s.idle("● Agent ann: helper ann", "▸ ann  #1 写文档 · Bash cat go · $", "esc pauses the team")
	s.press("/tasks", tuiEnter)
	s.see("#1 [in_progress] 写文档 (ann)", "└─ #2 [pending] 校对")
	s.press("!true", tuiEnter) // which must not pause the team
	s.idle("● Bash true", "▸ ann")
	s.press("/agents ann", tuiEnter)
	s.see("← Your task is #1", "Write to ann")
	s.press("请快点", tuiEnter)
	s.see("Sent to ann")
	p.sh("echo > go")
	s.see("› 请快点", "● SendMessage lead: 收到")
	s.press(tuiEsc)
	s.idle("← ann: 收到", "▸ ann  #2 校对 · Bash tail")
	s.press(tuiCtrl('d'))
	p.has(s.answer("1"), "ann: working, on #2")
	s.see("esc pauses the team")
	s.press(tuiEsc)
	s.idle("The team is paused", "○ ann  stopped, on #2")
	s.press("/tell bob hello", tuiEnter)
	s.see(`called "bob"`)
	s.press(tuiCtrl('d'))
	s.ends(0)
}

func TestTUIListsServersAndRunsTheirPrompts(tt *testing.T) {
	t := newTrial(tt)
	s := tuiOpen(t, llmtest.Steps(), mcpFlags(args{"s": mcpStdio(""), "dead": args{"command": "false"}})...)
	s.press("/mcp__s")
	s.see("/mcp__s__review <file>")
	s.press("\t", "a.go", tuiEnter)
	s.idle("done")
	t.has(s.said(0), "look at <a.go>")
	s.press("/mcp", tuiEnter)
	s.see("● s  connected", "1 prompt", "✗ dead  failed")
	s.press("/mcp restart s", tuiEnter)
	s.see("mcp__s__echo")
}

func TestTUIRunsTheCrewsSubcommands(tt *testing.T) {
	p := newTeamTrial(tt)
	s := tuiOpen(p.trial, llmtest.Steps(), "go")
	s.idle("done")
	for _, step := range [][2]string{
		{"/jobs", "Nothing has run"}, {"/agents", "Explore: "}, {`/tasks add "two words"`, "#1 [pending] two words"}, {"/cron run", "/cron takes list"},
		{"/cron add @daily 'sweep up'", "rein cron"}, {"/cron", "sweep up"}, {"/worktrees", "worktree"}, {"/trace", "step"}, {"/usage", "otal"},
	} {
		s.press(step[0], " ", tuiEnter)
		p.lacks(s.see(step[1]), "␛", "unknown command")
	}
}

func TestTUIKeepsTheTaskTreeUpToDate(tt *testing.T) {
	t := newTrial(tt)
	goOn := make(chan bool)
	defer close(goOn)
	s := tuiOpen(t, func(r *llmtest.Request) llmtest.Reply {
		if r.N > 0 {
			<-goOn
		}
		return llmtest.Steps(
			llmtest.Use(call("TaskCreate", args{"subject": "Dig", "description": "."}), call("TaskCreate", args{"subject": "Plant", "description": "."})),
			llmtest.Use(call("TaskUpdate", args{"taskId": "1", "status": "completed"}), call("TaskUpdate", args{"taskId": "2", "addBlockedBy": []string{"1"}})),
		)(r)
	}, "go")
	s.see("○ #1 [pending] Dig", "○ #2 [pending] Plant")
	goOn <- true
	t.lacks(s.see("✓ #1 [completed] Dig", "○ └─ #2 [pending] Plant"), "○ #1")
}
