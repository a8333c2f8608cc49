package main

import (
	"fmt"
	"strings"
	"testing"

	"rein"
	"rein/agent"
	"rein/llm"
	"rein/llm/llmtest"
	"rein/session"
)

// planTodos makes a call of pairs of a status and a text.
func planTodos(pairs ...string) llmtest.Call {
	todos := []args{}
	for i := 0; i < len(pairs); i += 2 {
		todos = append(todos, args{"status": pairs[i], "content": pairs[i+1], "activeForm": "Doing it"})
	}
	return call("TodoWrite", args{"todos": todos})
}

func planExit(plan string) llmtest.Call { return call("ExitPlanMode", args{"plan": plan}) }

func planWrite(name string) llmtest.Call {
	return call("Write", args{"file_path": name, "content": "x"})
}

// planAgent opens rein in this process, with a user who gives the answers in turn.
func (t *trial) planAgent(o rein.Options, answers ...agent.Answer) (*rein.Agent, *[]agent.Question) {
	t.Helper()
	o.Dir, o.Env = t.dir, t.env
	a, err := rein.New(o)
	t.must(err)
	t.Cleanup(func() { a.Close() })
	asked := new([]agent.Question)
	a.Listen(func(e agent.Event) {
		q, ok := e.What.(agent.Question)
		if !ok {
			return
		}
		if *asked = append(*asked, q); len(*asked) > len(answers) {
			a.Interrupt()
		} else if err := a.Answer(q.ID, answers[len(*asked)-1]); err != nil {
			t.Error(err)
		}
	})
	return a, asked
}

func (t *trial) planRun(a *rein.Agent, want agent.Reason, replies ...llmtest.Reply) []*llmtest.Request {
	t.Helper()
	t.model.Play(llmtest.Steps(replies...))
	a.Send(agent.Prompt("Do the task."))
	if outcome := a.Run(t.Context()); outcome.Reason != want {
		t.Fatalf("the run ended with %+v, want %s", outcome.Stop, want)
	}
	return t.model.Requests()
}

// planKept is what would outlast a compaction of the newest session, once resumed.
func (t *trial) planKept() string {
	t.Helper()
	a, err := rein.New(rein.Options{Dir: t.dir, Env: t.env, Continue: true})
	t.must(err)
	defer a.Close()
	return (&llm.Prompt{Sections: a.Kept()}).System()
}

func TestPlanTodosAreShownAsTheyChangeAndKept(tt *testing.T) {
	t := newTrial(tt)
	e := t.play(
		llmtest.Use(planTodos("in_progress", "parse\n\x1b[2J", "pending", "打印", "pending", "test")),
		llmtest.Use(planTodos("completed", "parse\n\x1b[2J", "in_progress", "打印", "pending", "test")))
	t.has(e.stderr, "→ TodoWrite 0 of 3 done\n  [>] parse ␛[2J\n  [ ] 打印\n  [ ] test\n→ TodoWrite 1 of 3 done\n  [x] parse ␛[2J\n  [>] 打印\n3 steps")
	equal(t, e.stdout, "done\n")
	t.has(t.planKept(), "[>] 打印\n[ ] test")

	t.playWith([]string{"--continue"}, llmtest.Use(planTodos()))
	t.lacks(t.planKept(), "todo list")
}

func TestPlanBadTodosLeaveTheListAlone(tt *testing.T) {
	t := newTrial(tt)
	results := t.try(planTodos("pending", "GOOD"), planTodos("done", "a"), planTodos("pending", "a", "pending", " "),
		planTodos("pending", strings.Repeat("x", 501)), planTodos(strings.Fields(strings.Repeat("pending a ", 101))...))
	for i, want := range []string{"in_progress", "item 2", "500 bytes", "the most is 100"} {
		equal(t, results[i+1].IsError, true)
		t.has(results[i+1].Text, want)
	}
	t.has(t.planKept(), "[ ] GOOD")
}

func TestPlanRemindsOfTheGoal(tt *testing.T) {
	t := newTrial(tt)
	reminders := func(status int, flags ...string) (said []string) {
		t.model.Play(func(r *llmtest.Request) llmtest.Reply {
			return llmtest.Use(planTodos("completed", "old", "pending", fmt.Sprint("item ", r.N)))
		})
		for _, r := range t.rein(append(flags, "-p")...).exits(status).requests {
			if strings.Contains(r.Said, "Stay on course") {
				said = append(said, fmt.Sprint(r.N, r.Said))
			}
		}
		return said
	}
	first := reminders(3, "--max-turns=52", "Port the parser.")
	equal(t, len(first), 2)
	equal(t, strings.TrimSpace(first[1]), "50<system-reminder>\nStay on course. The user asked: Port the parser.\nStill open:\n[ ] item 49\n</system-reminder>")
	t.has(strings.Join(reminders(3, "--max-turns=26", "--continue"), ""), "25<", "asked: Port the parser.\nThen: Carry on with the task.\n")
}

func TestPlanUnattendedIsTheAnswer(tt *testing.T) {
	t := newTrial(tt)
	const plan = "# Rename\n\n1. Edit a.go"
	e := t.playWith([]string{"--permission-mode", "plan"},
		llmtest.Use(planWrite("a"), bash("cat >b <<E\nx\nE")), llmtest.Use(planExit(" ")), llmtest.Use(planExit(plan), planWrite("c")))
	equal(t, len(e.requests), 3)
	t.has(e.requests[0].Said, "Plan mode is on", "ExitPlanMode(plan)")
	equal(t, e.last().Count("Plan mode is on"), 1)
	equal(t, e.last().Results[0].IsError, true)
	equal(t, e.stdout, plan+"\n")
	equal(t, t.exists("a") || t.exists("b") || t.exists("c"), false)
	t.has(t.planKept(), plan, "Plan mode is on")

	// The command that it prints carries the plan out, and keeps the cache.
	_, hint, _ := strings.Cut(e.stderr, "To approve it: ")
	hint, _, _ = strings.Cut(hint, "\n")
	t.model.Play(llmtest.Steps(llmtest.Use(planWrite("a"))))
	t.sh(hint)
	first := t.model.Requests()[0]
	t.has(first.Said, "Carry out the plan.", "Plan mode is off")
	equal(t, first.Usage.CacheRead, e.last().Usage.Prompt())
	equal(t, t.exists("a"), true)
	t.lacks(t.planKept(), "Plan mode is on")
}

func TestPlanInJSON(tt *testing.T) {
	t := newTrial(tt)
	r := t.playWith([]string{"--permission-mode=plan", "--output-format=json"}, llmtest.Use(call("ExitPlanMode", args{"plan": "P", "allowedPrompts": []args{{"tool": "Bash"}}}))).result()
	equal(t, fmt.Sprintln(r["subtype"], r["is_error"], r["result"]), "success false P\n")
}

func TestPlanApproval(tt *testing.T) {
	for name, c := range map[string]struct {
		answer     agent.Answer
		told, kept string // kept is empty if the plan was not approved
	}{
		"approve":         {agent.Answer{Keys: []string{"approve"}}, "approved", "approved:\nDRAFT"},
		"with a remark":   {agent.Answer{Keys: []string{"approve"}, Text: "GENTLY"}, "GENTLY", "DRAFT\n\nThe user says: GENTLY"},
		"edit":            {agent.Answer{Keys: []string{"edit"}, Text: "BETTER"}, "this version:\n\nBETTER", "approved:\nBETTER"},
		"edit to nothing": {agent.Answer{Keys: []string{"edit"}, Text: "\n"}, "did not approve", ""},
		"reject":          {agent.Answer{Keys: []string{"reject"}, Text: "TOO BIG"}, "TOO BIG", ""},
		"only words":      {agent.Answer{Text: "approve"}, "did not approve", ""},
	} {
		tt.Run(name, func(tt *testing.T) {
			t := newTrial(tt)
			a, asked := t.planAgent(rein.Options{PermissionMode: "plan"}, c.answer)
			requests := t.planRun(a, agent.Completed, llmtest.Use(planExit("DRAFT")), llmtest.Use(planWrite("f")))
			if len(*asked) != 1 || (*asked)[0].Detail != "DRAFT" {
				t.Fatalf("the user was asked %+v", *asked)
			}
			t.has(requests[1].Result(), c.told)
			t.lacks(requests[1].Said, "Plan mode is")
			approved := c.kept != ""
			equal(t, t.exists("f"), approved)
			equal(t, a.PermissionMode() != "plan", approved)
			kept := (&llm.Prompt{Sections: a.Kept()}).System()
			t.has(kept, c.kept)
			equal(t, strings.Contains(kept, "Plan mode is on"), !approved)
		})
	}
}

func TestPlanEnteredByTheModel(tt *testing.T) {
	t := newTrial(tt)
	yes, enter := agent.Answer{Keys: []string{"approve"}}, call("EnterPlanMode", args{})
	a, _ := t.planAgent(rein.Options{PermissionMode: "acceptEdits"}, agent.Answer{Keys: []string{"reject"}}, yes, yes)
	requests := t.planRun(a, agent.Completed, llmtest.Use(enter, planWrite("before")), llmtest.Use(enter, planWrite("during")),
		llmtest.Use(enter), llmtest.Use(planExit("P"), planWrite("after")))
	equal(t, fmt.Sprint(t.exists("before"), t.exists("during"), t.exists("after")), "true false true")
	equal(t, requests[4].Count("ExitPlanMode(plan)"), 1)
	equal(t, a.PermissionMode(), "acceptEdits")
}

func TestPlanToolsDoNotStallAnUnattendedRun(tt *testing.T) {
	t := newTrial(tt)
	results := t.try(call("EnterPlanMode", args{}), planExit("P"), planAsk(planQuestion("Which?", "a", "b"), planQuestion("And?", "c", "d")), bash("touch f"))
	t.has(results[0].Text, "nobody is there")
	t.has(results[1].Text, "Plan mode is not on")
	equal(t, strings.Count(results[2].Text, "say in your final answer what you chose"), 1)
	equal(t, t.exists("f"), true)
}

func planAsk(questions ...args) llmtest.Call {
	return call("AskUserQuestion", args{"questions": append([]args{}, questions...)})
}

func planQuestion(text string, labels ...string) args {
	options := []args{}
	for _, label := range labels {
		options = append(options, args{"label": label, "description": "about " + label})
	}
	return args{"question": text, "header": "Topic", "options": options, "multiSelect": len(labels) > 2}
}

func TestPlanQuestionsAreAnswered(tt *testing.T) {
	t := newTrial(tt)
	a, asked := t.planAgent(rein.Options{},
		agent.Answer{Keys: []string{"z", "x"}, Text: "and w"}, agent.Answer{Text: "neither"}, agent.Answer{}, agent.Answer{Keys: []string{"e"}})
	requests := t.planRun(a, agent.Interrupted,
		llmtest.Use(planAsk(planQuestion("One?", "x", "y", "z"), planQuestion("Two?", "a", "b"), planQuestion("Three?", "c", "d"))),
		llmtest.Use(planAsk(planQuestion("Four?", "e", "f"), planQuestion("Five?", "g", "h"))))
	equal(t, (*asked)[0].Many && !(*asked)[1].Many, true)
	equal(t, (*asked)[1].Choices[1], agent.Choice{Key: "b", Label: "b", Detail: "about b"})
	t.has(requests[1].Result(), "Q: One?\nA: x; z; and w\nQ: Two?\nA: neither\nQ: Three?\nA: (none")
	t.has((&llm.Prompt{Sections: a.Kept()}).System(), "A: neither", "Q: Four?\nA: e")
}

func TestPlanBadQuestionsAreNotAsked(tt *testing.T) {
	t := newTrial(tt)
	results := t.try(planAsk(), planAsk(planQuestion("Q", "a")), planAsk(planQuestion("Q", "a", "a")), planAsk(planQuestion(" ", "a", "b")))
	for i, want := range []string{"1 to 4 questions", "2 to 4 options", "a label of its own", "empty"} {
		t.has(results[i].Text, "Not asked", want)
	}
}

func TestPlanOutlastsCompaction(tt *testing.T) {
	t := newTrial(tt)
	a, _ := t.planAgent(rein.Options{PermissionMode: "plan"}, agent.Answer{Text: "CHOICE"}, agent.Answer{Keys: []string{"edit"}, Text: "EDITED"})
	t.planRun(a, agent.Completed, llmtest.Use(planAsk(planQuestion("Q", "a", "b"))), llmtest.Use(planExit("DRAFT")), llmtest.Use(planTodos("pending", "ITEM")))
	a.Send(agent.Prompt("/compact"))
	equal(t, a.Run(t.Context()).Reason, agent.Completed)
	said := t.planRun(a, agent.Completed)[0].Said
	t.has(said, "A: CHOICE", "approved:\nEDITED", "[ ] ITEM")
	t.lacks(said, "DRAFT", "Plan mode is on")
}

func TestPlanRewindTakesBackWhatTheModelKnew(tt *testing.T) {
	t := newTrial(tt)
	t.put("f", "TEXT")
	t.put("~/.claude/commands/rules.md", "Rules.\nBODY")
	t.play(llmtest.Use(planTodos("pending", "EARLY")))
	_, log := t.newestSession()
	mark := strings.Count(t.get(log), "\n") - 1 // the header is no record
	t.playWith([]string{"--continue"}, llmtest.Use(planTodos("pending", "LATE"), fileRead("f"), skillCall("rules", "")))
	_, err := session.Rewind(log, mark)
	t.must(err)

	kept := t.planKept()
	t.has(kept, "EARLY")
	t.lacks(kept, "LATE", "BODY")
	r := t.tryWith([]string{"--continue", "--fork-session"}, planWrite("f"), fileRead("f"), skillCall("rules", ""))
	t.has(r[0].Text+r[1].Text+r[2].Text, "not Read it", "TEXT", "BODY")
}
