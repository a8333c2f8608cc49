package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"rein/llm"
	"rein/llm/llmtest"
)

func TestFixesABug(tt *testing.T) {
	t := newTrial(tt)
	t.put("calc.sh", "echo $((2 - 3))\n")
	t.sh("git init -q && git add -A && git commit -qm start")
	e := t.play(
		llmtest.Use(call("Grep", args{"pattern": "2 - 3"}), call("Read", args{"file_path": "calc.sh"})),
		llmtest.Use(call("Edit", args{"file_path": "calc.sh", "old_string": "-", "new_string": "+"}), bash("bash calc.sh")),
		llmtest.Say("修好了"))
	t.has(e.requests[1].Results[0].Text, "calc.sh")
	equal(t, e.last().Results[1].Text, "5")
	equal(t, t.sh("git status --porcelain"), " M calc.sh\n")
	equal(t, e.stdout, "修好了\n")
	t.has(e.stderr, "→ Bash bash calc.sh", "3 steps")
}

func TestWrongCallsAreToldHowToMend(tt *testing.T) {
	t := newTrial(tt)
	results := t.try(
		call("teleport", args{"to": "moon"}),
		call("Bash", args{"cmd": "touch f"}),
		call("Bash", args{"command": "touch f", "timeout": "soon"}),
		call("Bash", args{"command": "true", "Command": "touch f"}),
		llmtest.Call{Name: "Bash", Raw: `["touch f"]`},
		llmtest.Call{Name: "Bash", Raw: `{"command": "touch f`},
		llmtest.Call{Name: "Bash"},
		call("Bash", args{"command": "echo fine", "timeout": nil, "description": "Say so"}))
	for i, want := range []string{"Bash, Read", "command (string, required)", "timeout", "Command", "not a valid JSON object", `{"command": "touch f`, "command"} {
		equal(t, results[i].IsError, true)
		t.has(results[i].Text, want)
	}
	equal(t, results[7].Text, "fine")
	equal(t, t.exists("f"), false)
}

func TestCallsRunWhateverTheStopReason(tt *testing.T) {
	t := newTrial(tt)
	for _, stop := range []llm.StopReason{llm.EndTurn, "stop_sequence", "from_the_future"} {
		e := t.play(llmtest.Reply{Calls: []llmtest.Call{bash("echo ran")}, Stop: stop}, llmtest.Reply{Text: "over", Stop: stop})
		equal(t, e.last().Result(), "ran")
		equal(t, len(e.requests), 2)
	}
}

func TestCallCutOffNeverRuns(tt *testing.T) {
	t := newTrial(tt)
	for _, stop := range []llm.StopReason{llm.MaxTokens, llm.WindowFull} {
		for _, cut := range []string{`{"command": "touch cut`, `{"command": "touch cut"}`, ""} {
			e := t.play(llmtest.Reply{Calls: []llmtest.Call{bash("echo whole"), {Name: "Bash", Raw: cut}}, Stop: stop})
			equal(t, e.last().Results[0].Text, "whole")
			t.has(e.last().Results[1].Text, "Not run", "output limit")
			equal(t, t.exists("cut"), false)
		}
	}
}

func TestAnswerCutOffIsContinued(tt *testing.T) {
	t := newTrial(tt)
	e := t.play(llmtest.Reply{Text: "first ha", Stop: llm.MaxTokens}, llmtest.Say("lf, second half"))
	t.has(e.last().Said, "output limit")
	equal(t, e.stdout, "first half, second half\n")
}

func TestPausedTurnIsSentBackUnchanged(tt *testing.T) {
	t := newTrial(tt)
	search := `{"id":"srvtoolu_1","input":{"query":"q"},"name":"web_search","type":"server_tool_use"}`
	e := t.play(llmtest.Reply{Blocks: []json.RawMessage{json.RawMessage(search)}, Stop: llm.Paused}, llmtest.Say("found"))
	if !strings.HasSuffix(string(e.last().Body), `{"role":"assistant","content":[`+search+`]}]}`) {
		t.Errorf("the request does not end with the paused turn: %s", e.last().Body)
	}
}

func TestRefusalEndsTheRunAndRunsNothing(tt *testing.T) {
	t := newTrial(tt)
	e := t.run(llmtest.Steps(llmtest.Reply{Calls: []llmtest.Call{bash("touch f")}, Stop: llm.Refusal, Detail: "against policy"})).exits(6)
	t.has(e.stderr, "declined", "against policy")
	t.has(t.playWith([]string{"--continue"}).last().Result(), "Not run")
	equal(t, t.exists("f"), false)
}

func TestEmptyBlocksAreNeverReplayed(tt *testing.T) {
	t := newTrial(tt) // whose server refuses them
	empty := []json.RawMessage{json.RawMessage(`{"type":"text","text":""}`), json.RawMessage(`{"type":"text","text":" \n"}`)}
	e := t.play(llmtest.Reply{Blocks: empty, Calls: []llmtest.Call{bash("true")}}, llmtest.Reply{})
	equal(t, e.stdout, "")
	equal(t, e.last().Result(), "(exit 0, no output)")
	t.playWith([]string{"--continue"}, llmtest.Reply{Thinking: "only a thought"})
	equal(t, t.playWith([]string{"--continue"}).last().Has("only a thought"), true)
}

func TestRepeatedCallIDsBothRun(tt *testing.T) {
	t := newTrial(tt)
	first, second := bash("echo 1"), bash("echo 2")
	first.ID, second.ID = "same", "same"
	equal(t, t.play(llmtest.Use(first, second)).last().Result(), "1\n2")
}

func TestReadOnlyCallsRunAtOnceAndKeepTheirOrder(tt *testing.T) {
	t := newTrial(tt)
	t.fifo("first")
	t.fifo("second")
	t.model.Play(llmtest.Steps(llmtest.Use(bash("cat first"), bash("cat second"))))
	p := t.start("-p", "go")
	t.put("second", "2") // blocks until the second call reads, while the first cannot have ended
	t.put("first", "1")
	equal(t, p.wait().exits(0).last().Result(), "1\n2")
}

func TestOtherCallsWaitTheirTurn(tt *testing.T) {
	t := newTrial(tt)
	t.put("f", "0\n")
	var calls []llmtest.Call
	want := ""
	for i := range 10 {
		calls = append(calls, bash("cat f"), bash(fmt.Sprintf("seq 20000 >/dev/null; echo %d > f", i+1)))
		want += fmt.Sprintf("%d\n(exit 0, no output)\n", i)
	}
	equal(t, t.play(llmtest.Use(calls...)).last().Result()+"\n", want)
}
