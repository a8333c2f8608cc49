package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"rein/llm"
	"rein/llm/llmtest"
)

// Twelve tasks in three layers. The first two change the same line, the sixth is
// wrong at first, and rein is killed while the seventh is half done.
func TestTeamLandsAllWorkOnceDespiteAConflictARedCheckAndAKill(t *testing.T) {
	p := newTeamTrial(t)
	p.put("test.sh", "for i in $(seq 12); do test \"$(cat t$i)\" = $i || exit 1; done\n")
	p.put("draft", "the user's, uncommitted\n")
	var first []llmtest.Call
	for id := 1; id <= 12; id++ {
		more := args{"check": fmt.Sprintf(`test -e draft && test "$(cat t%d)" = %[1]d`, id)}
		if id > 4 {
			more["blockedBy"] = []string{strconv.Itoa(id - 4)}
		}
		first = append(first, taskCreate(fmt.Sprint("part ", id), more))
	}
	first = append(first, teamHire("ann"), teamHire("bob"), teamHire("cy"), teamHire("di"))

	var both sync.WaitGroup
	var conflicts, reds atomic.Int32
	var killed atomic.Bool
	both.Add(2)
	conflicted, halfway, dead := make(chan struct{}), make(chan struct{}), make(chan struct{})
	mate := func(t teamTurn) []llmtest.Call {
		// The file of the task before is there only if that has landed first.
		work := fmt.Sprintf("test %d -le 4 -o -e t%d && { test -e t%[1]d || echo %[1]d >> t%[1]d; }", t.task, t.task-4)
		switch again := t.hears("cut short"); {
		case t.hears("Markers are at"):
			if conflicts.Add(1) == 1 {
				close(conflicted)
			}
			return teamCalls(bash("sed -i.old '/^[<=>]/d' list; rm list.old"), t.done())
		case t.hears("did not pass"):
			reds.Add(1)
			return teamCalls(bash("echo 6 > t6"), t.done())
		case t.task == 7 && t.Result() == "half" && !killed.Swap(true):
			<-conflicted
			close(halfway)
			<-dead
			return nil
		case !t.briefed():
			return nil
		case t.task <= 2:
			if !again && !killed.Load() {
				both.Done()
				both.Wait()
			}
			work += fmt.Sprintf("; grep -qx %d list || echo %[1]d >> list", t.task)
		case t.task == 6:
			work = "echo wrong > t6"
		case t.task == 7 && !killed.Load():
			return teamCalls(bash(work + "; echo kept > before-the-kill; printf half"))
		}
		return teamCalls(bash(work), t.done())
	}
	p.cast(teamOf(first, mate))
	running := p.team("-n", "4")
	<-halfway
	p.must(running.Process.Kill())
	running.wait()
	close(dead)
	equal(p.trial, p.sh("git status --short"), "?? draft\n?? test.sh\n")

	p.cast(teamOf(nil, mate))
	e := p.rein("-p", "--continue", "--verify", "bash test.sh").exits(0)
	p.has(e.stderr, "result is in your checkout", "--verify passed")
	p.has(p.all("lead"), "12 of 12 tasks are completed")
	p.sh("bash test.sh")
	equal(p.trial, strings.Join(slices.Sorted(strings.FieldsSeq(p.get("list"))), " "), "1 2 start")
	equal(p.trial, p.get("before-the-kill")+p.get("draft"), "kept\nthe user's, uncommitted\n")
	equal(p.trial, conflicts.Load() > 0 && reds.Load() > 0, true)
	equal(p.trial, strings.Count(p.rein("tasks").stdout, "[completed]"), 12)
	equal(p.trial, p.sh("git branch --format='%(refname:short)'; git worktree list | wc -l | tr -d ' '; git rev-list --count HEAD"), "main\n1\n1\n")

	p.rein("undo", "--yes").exits(0)
	equal(p.trial, p.sh("git status --short"), "?? draft\n?? test.sh\n")
}

func TestTeamLeadOnlyDelegates(t *testing.T) {
	p := newTeamTrial(t)
	p.cast(func(t teamTurn) llmtest.Reply {
		switch {
		case t.Has("Write as a subagent.") && !t.Has("Reach the goal."):
			if len(t.Results) == 0 {
				return llmtest.Use(bash("touch by-subagent"))
			}
			return llmtest.Say(t.Result())
		case t.who == "lead" && t.step == 0:
			return llmtest.Use(bash("touch by-shell"), call("Write", args{"file_path": "by-write", "content": "x"}), bash("cat list"),
				call("Agent", args{"description": "d", "prompt": "Write as a subagent.", "run_in_background": false}),
				taskCreate("sly", args{"check": "touch by-check"}), taskStatus("1", "completed"), taskStatus("1", "deleted"), call("TeamLand", args{}),
				teamHire("ann"), teamHire("../bob"))
		case t.who == "lead" && t.hears("Hired"):
			return llmtest.Use(teamHire("bob"), teamHire("Ann"))
		}
		return llmtest.Say("done")
	})
	e := p.team("-n", "1").wait().exits(0)
	equal(p.trial, p.sh("git status --short"), "")
	p.has(p.all("lead"), "you only delegate", "start", "you are read-only", "only a teammate can run", "the team is full, with lead, ann", "ASCII letters", "is or was in the team")
	tools := strings.Join(e.requests[0].Tools, " ") + " "
	p.has(tools, "Agent ", "TaskCreate ", "SendMessage ")
	p.lacks(" "+tools, " Write ", "TeamLand")
	p.has(p.rein("team", "-n", "0").exits(2).stderr, "cannot be")
	p.has(p.team("-n", "99").wait().exits(2).stderr, "from 1 to 32")
}

func TestTeamWaitsForTheLeadToLinkItsTasks(t *testing.T) {
	p := newTeamTrial(t)
	others := teamOf(teamCalls(teamHire("ann"), taskCreate("last", nil), taskCreate("first", nil)), teamDoes("echo ID >> list"))
	p.cast(func(t teamTurn) llmtest.Reply {
		if t.who == "lead" && t.step == 1 {
			return llmtest.Use(call("UseTool", args{"name": "TaskUpdate", "input": args{"taskId": "1", "addBlockedBy": []string{"2"}}}))
		}
		return others(t)
	})
	p.rein("-p", "Go.").exits(0)
	equal(p.trial, p.get("list"), "start\n2\n1\n")
	p.has(p.all("ann"), "It builds on #2, of which the result is: result of 2")
	equal(p.trial, len(p.heard["ann"]), 3) // one for each task, and its last words
}

func TestTeamKeepsFailedWorkOutAndSaysWhereItIs(t *testing.T) {
	p := newTeamTrial(t)
	p.cast(teamOf(teamCalls(taskCreate("hopeless", args{"check": "echo no good; false"}), taskCreate("next", args{"blockedBy": []string{"1"}}), taskCreate("fine", nil), teamHire("ann")),
		func(t teamTurn) []llmtest.Call {
			if t.hears("Mend the cause") {
				return teamCalls(taskStatus("2", "deleted"), t.done())
			}
			return teamDoes("touch tID")(t)
		}))
	e := p.team().wait().exits(1)
	equal(p.trial, p.sh("git status --short"), "?? t3\n")
	p.has(p.all("ann"), "only the task that you were given, which is #1")
	p.has(p.all("lead"), "Task #1 has failed with ann", "\n> hopeless: ", "no good", "ann/1-task-1", "1 of 3 tasks", "#2 [pending] next, waits for #1")
	p.has(e.stderr, "2 task(s) are not completed", "ann's worktree is kept at")
	p.has(p.sh("git ls-tree --name-only $(git branch --list '*task-1' --format='%(refname)')"), "t1")
}

func TestTeamChecksWorkOnTopOfWhatHasLanded(t *testing.T) {
	p := newTeamTrial(t)
	var both sync.WaitGroup
	both.Add(2)
	p.cast(teamOf(teamCalls(taskCreate("one", nil), taskCreate("two", nil), teamHire("ann"), teamHire("bob")), func(t teamTurn) []llmtest.Call {
		if t.hears("did not pass") {
			return teamCalls(bash(fmt.Sprintf("mv t%d mended", t.task)), t.done())
		}
		if t.briefed() {
			both.Done()
			both.Wait()
		}
		return teamDoes("touch tID")(t)
	}))
	p.team("--settings", `{"team": {"check": "! test -e t1 -a -e t2"}}`).wait().exits(0)
	equal(p.trial, p.exists("mended") && p.exists("t1") != p.exists("t2"), true)
}

func TestTeamNeverOverwritesTheUser(t *testing.T) {
	p := newTeamTrial(t)
	p.cast(teamOf(teamCalls(taskCreate("one", nil), teamHire("ann")), func(t teamTurn) []llmtest.Call {
		if t.briefed() {
			p.put("list", "start\nuser\n")
		}
		return teamDoes("echo team >> list; touch new")(t)
	}))
	p.has(p.team().wait().exits(1).stderr, "not in the checkout", "/landed")
	equal(p.trial, p.sh("git status --short; cat list"), " M list\nstart\nuser\n")
	equal(p.trial, p.sh("git show $(git branch --list '*/landed' --format='%(refname)'):list"), "start\nteam\n")

	p.cast(teamOf(teamCalls(taskCreate("merge", args{"metadata": args{"start": "checkout"}})), func(t teamTurn) []llmtest.Call {
		if t.hears("Markers are at") {
			return teamCalls(bash("printf 'start\\nuser\\nteam\\n' > list"), t.done())
		}
		return teamDoes("true")(t)
	}))
	p.rein("-p", "--continue", "Merge the two.").exits(0)
	equal(p.trial, p.sh("git status --short; cat list; git branch --list '*/landed'"), " M list\n?? new\nstart\nuser\nteam\n")
}

func TestTeamResultPassesThePermissions(t *testing.T) {
	p := newTeamTrial(t)
	p.cast(teamOf(teamCalls(taskCreate("one", args{"check": "bash new"}), teamHire("ann")), teamDoes("touch new")))
	e := p.team("--permission-mode", "default", "--allowedTools", "Bash(touch *),Bash(bash new)").wait().exits(1)
	p.has(e.stderr, "not in the checkout", "needs the user's approval")
	equal(p.trial, p.exists("new"), false)

	p.cast(teamOf(nil, nil))
	p.rein("-p", "--continue", "--permission-mode", "acceptEdits").exits(0)
	equal(p.trial, p.sh("git status --short; git branch --format='%(refname:short)'"), "?? new\nmain\n")
}

func TestTeamLandsAllButAGuardedFile(t *testing.T) {
	p := newTeamTrial(t)
	p.sh("echo old > guarded-old; echo 'echo team | tee -a list guarded-old guarded-new > plain' > make; git add -A; git commit -qm more")
	p.cast(teamOf(teamCalls(taskCreate("one", nil), teamHire("ann")), teamDoes("bash make")))
	e := p.team("--settings", `{"permissions": {"ask": ["Edit(/`+p.dir+`/guarded-*)"]}}`).wait()
	p.has(e.exits(1).stderr, "Part of the team's result is in the checkout", "list, plain", "guarded-new")
	equal(p.trial, p.sh("git status --short"), " M list\n?? plain\n")

	p.put("list", "the user's, on top\n")
	p.cast(teamOf(nil, nil))
	p.rein("-p", "--continue").exits(0)
	equal(p.trial, p.sh("cat list guarded-*; git branch --format='%(refname:short)'"), "the user's, on top\nteam\nold\nteam\nmain\n")
}

func TestTeamKnowsItsOwnResultAfterAKill(t *testing.T) {
	p := newTeamTrial(t)
	p.fifo("../written")
	p.cast(teamOf(teamCalls(taskCreate("one", nil), teamHire("ann")), teamDoes("echo ID >> list")))
	running := p.team("--settings", `{"hooks": {"PostToolUse": [{"matcher": "TeamLand", "hooks": [{"type": "command", "command": "echo > ../written; sleep 600"}]}]}}`)
	p.await("../written")
	p.must(running.Process.Kill())
	running.wait()

	p.cast(teamOf(teamCalls(taskCreate("two", nil)), teamDoes("echo ID >> list")))
	p.rein("-p", "--continue").exits(0)
	equal(p.trial, p.get("list"), "start\n1\n2\n")
}

func TestTeammateIsConfinedToItsWorktree(t *testing.T) {
	p := newTeamTrial(t)
	p.cast(teamOf(teamCalls(taskCreate("one", args{"check": "cd " + p.dir}), teamHire("ann")), func(t teamTurn) []llmtest.Call {
		if !t.briefed() {
			return nil
		}
		return teamCalls(call("Write", args{"file_path": p.path("stray"), "content": "x"}), teamHire("bob"), t.done())
	}))
	p.team().wait().exits(1)
	p.has(p.all("ann"), "not in your worktree", `no tool named "Agent"`, "would test the user's checkout")
	p.has(p.all("lead"), "It still holds task #1")
	equal(p.trial, p.sh("git status --short"), "")
}

func TestTeamLandsWorkThatBelongsToNoTask(t *testing.T) {
	p := newTeamTrial(t)
	p.put("sub/file", "")
	p.cast(teamOf(teamCalls(teamHire("ann")), func(t teamTurn) []llmtest.Call {
		if t.step == 0 {
			return teamCalls(bash("cp ../set-up here"))
		}
		return nil
	}))
	run := p.command("-p", "Go.", "--settings", `{"worktree": {"setup": "echo yes > set-up"}, "team": {"check": "test -e here"}}`)
	run.Dir = p.path("sub")
	p.put(".gitignore", "set-up\n")
	p.must(run.Start())
	run.wait().exits(0)
	equal(p.trial, p.get("sub/here"), "yes\n")
	p.has(p.all("lead"), "Mail from ann", "Words of ann.", "sub/here")
}

func TestTeamOutsideGitWritesOneAtATime(t *testing.T) {
	p := &teamPlay{trial: newTrial(t)}
	var both sync.WaitGroup
	both.Add(2)
	p.cast(teamOf(teamCalls(taskCreate("one", nil), taskCreate("two", nil), teamHire("ann"), teamHire("bob")), func(t teamTurn) []llmtest.Call {
		switch write := bash("echo " + t.who + " >> order"); t.step {
		case 0:
			both.Done()
			both.Wait()
			return teamCalls(write)
		case 1, 2:
			return teamCalls(write)
		case 3:
			return teamCalls(t.done())
		}
		return nil
	}))
	p.has(p.team().wait().exits(0).stderr, "one writes at a time", "git init")
	if order := strings.Fields(p.get("order")); len(order) != 6 || len(slices.Compact(order)) != 2 {
		t.Errorf("they wrote in the order %q", p.get("order"))
	}
}

func TestTeamBudgetGrowsUnlessItIsGiven(t *testing.T) {
	p := newTeamTrial(t)
	for flags, limit := range map[string]string{"-n 2": "$30,", "-n 2 --max-budget-usd 10": "$10,", `-n 2 --settings {"maxBudgetUsd":10}`: "$10,"} {
		p.cast(func(t teamTurn) llmtest.Reply {
			if t.who == "lead" {
				return teamOf(teamCalls(teamHire("ann")), nil)(t)
			}
			reply := llmtest.Use(bash(fmt.Sprint("echo ", t.step)))
			reply.Usage = &llm.Usage{Input: 10, Output: 1_000_000}
			return reply
		})
		p.has(p.team(strings.Fields(flags)...).wait().exits(4).stderr, "budget of "+limit)
	}
}
