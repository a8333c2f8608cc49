package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"rein/llm"
	"rein/llm/llmtest"
)

func TestFirstPromptIsSmall(tt *testing.T) {
	t := newTrial(tt)
	t.sh("git init -q")
	t.put(".claude/skills/release/SKILL.md", "---\ndescription: Cuts a release\n---\nbody")
	for _, model := range []string{"opus", "glm-5.3"} {
		if size := len(t.playWith([]string{"--model", model}).last().Body); size >= 8000 {
			t.Errorf("%s: the first request has %d bytes", model, size)
		}
	}
}

func TestDeferredToolsWorkWithoutChangingTheList(tt *testing.T) {
	t := newTrial(tt)
	question := args{"questions": []args{{"question": "Which?", "header": "Pick", "multiSelect": false,
		"options": []args{{"label": "A", "description": "a"}, {"label": "B", "description": "b"}}}}}
	e := t.play(llmtest.Use(
		call("ToolSearch", args{"query": "select:askuserquestion"}), call("ToolSearch", args{"query": "plan mode"}), call("ToolSearch", args{"query": "select:Nope"}),
		call("UseTool", args{"name": "AskUserQuestion", "input": question}), call("AskUserQuestion", question),
		call("UseTool", args{"name": "Bash", "input": args{"command": "git push"}}), call("UseTool", args{"name": "Bash"})))
	r := e.last().Results
	t.has(e.last().System, "AskUserQuestion")
	equal(t, slices.Contains(e.last().Tools, "AskUserQuestion"), false)
	equal(t, slices.Equal(e.last().Tools, e.requests[0].Tools), true)
	t.has(r[0].Text, "through UseTool", `"name":"AskUserQuestion"`, `"input_schema"`)
	t.has(r[1].Text, "ExitPlanMode")
	t.has(r[2].Text, `No tool matches "Nope"`, "AskUserQuestion")
	equal(t, r[3].Text, r[4].Text)
	t.lacks(r[5].Text, "not a git repository") // judged as Bash, so it never ran
	t.has(r[6].Text, "command (string, required)")
}

func TestLongOutputIsReducedAndShortOutputIsNot(tt *testing.T) {
	t := newTrial(tt)
	t.put("test.sh", `seq -f $'\e[32mok\e[0m case_%g' $1; echo "FAIL x: want 4"; seq -f "ok case_%g" $1; echo "1 failed"; exit 1`)
	t.sh("seq -f 'line %g' 9000 > big.txt")
	r := t.try(bash("bash test.sh 2000"), bash("bash test.sh 200"), bash("cat big.txt"), bash("head -2000 big.txt"))
	t.has(r[0].Text, "ok case_2000\nFAIL x: want 4\nok case_1\n", "more alike", "1 failed", "The whole output is in", "Exit code 1")
	equal(t, len(r[0].Text) < 1000, true)
	equal(t, r[1].Text, t.sh("bash test.sh 200 || true")+"Exit code 1")
	t.has(r[2].Text, t.sh("head -2710 big.txt"), "from line 2711 on", "line 9000")
	equal(t, r[3].Text+"\n", t.sh("head -2000 big.txt"))
}

func TestCacheReadsAreMostOfALongRun(tt *testing.T) {
	t := newTrial(tt)
	steps := make([]llmtest.Reply, 50)
	for i := range steps {
		steps[i] = thinks("hm", fmt.Sprintf("echo %d %s", i, strings.Repeat("word ", 200)))
	}
	requests := slices.Concat(t.play(steps...).requests, t.playWith([]string{"--continue", "--permission-mode", "plan"}, steps...).requests)
	var sum llm.Usage
	for i, r := range requests {
		if sum = sum.Plus(r.Usage); i > 0 {
			equal(t, r.Usage.CacheRead, requests[i-1].Usage.Prompt())
		}
	}
	equal(t, sum.CacheRead*100/sum.Prompt() >= 90, true)
}

func TestDiffsAmongOtherWorkAreNotFolded(tt *testing.T) {
	t := newTrial(tt)
	t.sh(`git init -q; seq -f '  {name: "item", price: %g, stock: "plenty"},' 300 > table.js`)
	r := t.try(bash("git add -A && git diff --cached"), bash("wc -l table.js && cat table.js"), bash("grep -n price table.js"))
	for _, result := range r {
		equal(t, strings.Count(result.Text, "price"), 300)
	}
}
