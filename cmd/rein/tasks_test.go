package main

import (
	"strings"
	"testing"

	"rein/llm/llmtest"
)

func taskCreate(subject string, more args) llmtest.Call {
	input := args{"subject": subject, "description": "Do " + subject + "."}
	for key, value := range more {
		input[key] = value
	}
	return call("TaskCreate", input)
}

func taskStatus(id, status string) llmtest.Call {
	return call("TaskUpdate", args{"taskId": id, "status": status})
}

func TestTasksFormAGraphThatOutlivesTheSession(t *testing.T) {
	tr := newTrial(t)
	r := tr.try(
		taskCreate("schema", args{"metadata": args{"a": 1, "b": 2}}), taskCreate("api", args{"blockedBy": []string{"#1"}}), taskCreate("docs", nil),
		call("TaskUpdate", args{"taskId": "2", "addBlocks": []string{"3"}}),
		call("TaskUpdate", args{"taskId": "1", "subject": "renamed", "addBlockedBy": []string{"3"}}),
		taskStatus("2", "in_progress"),
		call("TaskUpdate", args{"taskId": "1", "status": "completed", "result": "two tables", "metadata": args{"a": nil}}),
		taskStatus("2", "in_progress"),
		call("TaskGet", args{"taskId": "1"}), call("TaskGet", args{"taskId": "9"}), taskCreate("bad", args{"blockedBy": []string{"9"}}),
	)
	tr.has(r[0].Text, "#1 [pending] schema")
	tr.has(r[4].Text, "cycle", "#1 → #3 → #2 → #1")
	tr.has(r[5].Text, "waits for #1")
	tr.has(r[7].Text, "#2 [in_progress] api (lead)")
	tr.has(r[8].Text, "#1 [completed] schema", "Do schema.", "Blocks: #2", `{"b":2}`, "two tables")
	tr.has(r[9].Text+r[10].Text, "there is no task #9there is no task #9")

	// The session has ended, so what it held is free again.
	equal(tr, tr.try(call("TaskList", args{}))[0].Text, "#1 [completed] schema\n#2 [pending] api\n#3 [pending] docs, waits for #2")
	equal(tr, tr.rein("tasks").exits(0).stdout, "#1 [completed] schema\n└─ #2 [pending] api\n   └─ #3 [pending] docs, waits for #2\n")
}

func TestTasksByHand(t *testing.T) {
	tr := newTrial(t)
	tr.has(tr.rein("tasks").exits(0).stderr, "No tasks")
	tr.rein("tasks", "add", "first \x1b[2J", "-d", "In full.", "--check", "false").exits(0)
	tr.rein("tasks", "add", "second", "--after", "1").exits(0)
	tr.has(tr.rein("tasks", "edit", "1", "--after", "2").exits(1).stderr, "#1 → #2 → #1")
	tr.has(tr.rein("tasks", "edit", "1", "--status", "done").exits(2).stderr, "it must be pending")
	tr.has(tr.rein("tasks", "add", " ").exits(1).stderr, "needs a subject")
	tr.has(tr.rein("tasks", "close", "one").exits(2).stderr, "not the id of a task")
	tr.rein("tasks", "edit", "2", "--subject", "other", "--owner", "ann", "--not-after", "1").exits(0)
	tr.rein("tasks", "close", "1", "--result", "by hand").exits(0)
	equal(tr, tr.rein("tasks").exits(0).stdout, "#1 [completed] first ␛[2J\n#2 [pending] other (ann)\n")
	tr.has(tr.rein("tasks", "show", "1").exits(0).stdout, "In full.", "Check: false", "Result: by hand")
	tr.rein("tasks", "edit", "2", "--status", "deleted").exits(0)
	tr.has(tr.rein("tasks", "add", "third").exits(0).stdout, "#3 ")
	equal(tr, tr.rein("tasks", "--json").exits(0).result()["subject"], any("third"))
}

func TestTasksAreCompleteOnlyOnceTheirCheckPasses(t *testing.T) {
	tr := newTrial(t)
	tr.put("sub/keep", "")
	done := func(id string) llmtest.Call { return taskStatus(id, "completed") }
	r := tr.tryWith([]string{"--allowedTools", "Bash(touch *)", "--disallowedTools", "Bash(rm *)"},
		taskCreate("make it", args{"check": "cat made # at the top"}), bash("cd sub"), done("1"), bash("touch ../made"), done("1"), bash("pwd"),
		taskCreate("denied", args{"check": "rm made"}), done("2"), done("2"), done("2"), call("TaskList", args{}),
	)
	tr.has(r[2].Text, "not complete", "No such file", "try 1 of 3")
	tr.has(r[4].Text, "[completed]", "check passed")
	equal(tr, strings.TrimSpace(r[5].Text), tr.path("sub"))
	tr.has(r[7].Text, "Bash(rm *)")
	tr.has(r[9].Text, "marked failed")
	tr.has(r[10].Text, "#2 [failed]")
	equal(tr, tr.exists("made"), true)
}

func TestTasksOfALiveSessionStayItsOwn(t *testing.T) {
	tr := newTrial(t)
	holding, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	tr.model.Play(func(r *llmtest.Request) llmtest.Reply {
		if r.N == 0 {
			return llmtest.Use(taskCreate("mine", nil), taskStatus("1", "in_progress"))
		}
		close(holding)
		<-release
		return llmtest.Say("done")
	})
	p := tr.start("-p", "Work.")
	<-holding
	tr.has(tr.rein("tasks").stdout, "[in_progress] mine (lead)")
	tr.must(p.Process.Kill())
	p.wait()
	equal(tr, tr.rein("tasks").stdout, "#1 [pending] mine\n")
}
