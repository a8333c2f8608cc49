package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"rein/llm/llmtest"
)

func TestJSONResult(tt *testing.T) {
	t := newTrial(tt)
	e := t.playWith([]string{"--output-format", "json"}, llmtest.Use(bash("true")), llmtest.Say("all <good>"))
	r := e.result()
	equal(t, strings.Count(e.stdout, "\n"), 1)
	equal(t, fmt.Sprintln(r["type"], r["subtype"], r["is_error"], r["num_turns"], r["result"], r["stop_reason"], r["permission_denials"]),
		"result success false 2 all <good> end_turn []\n")
	written := e.requests[0].Usage.CacheWrite + e.requests[1].Usage.CacheWrite
	equal(t, r["usage"].(args)["cache_creation_input_tokens"], any(float64(written)))
	equal(t, r["modelUsage"].(args)["claude-opus-5-5"].(args)["costUSD"], r["total_cost_usd"])
	t.has(t.rein("sessions").stdout, r["session_id"].(string))
}

func TestStreamJSON(tt *testing.T) {
	t := newTrial(tt)
	reply := thinks("hm", "echo hi")
	reply.Text = "Looking."
	var got []string
	for line := range strings.Lines(t.playWith([]string{"--output-format", "stream-json", "--verbose"}, reply).stdout) {
		var m struct {
			Type, Subtype, UUID string
			SessionID           string `json:"session_id"`
			Message             struct {
				Content []struct{ Type, Content string }
			}
		}
		t.must(json.Unmarshal([]byte(line), &m))
		equal(t, m.UUID != "" && m.SessionID != "", true)
		got = append(got, fmt.Sprint(m.Type, m.Subtype, m.Message.Content))
	}
	equal(t, strings.Join(got, " "),
		"systeminit[] assistant[{thinking }] assistant[{text }] assistant[{tool_use }] user[{tool_result hi}] assistant[{text }] resultsuccess[]")
}

func TestNothingReachesTheTerminalLive(tt *testing.T) {
	t := newTrial(tt)
	const live = "\x1b]52;c;AAAA\a\x1b[2J\u009b31m\u202e\r"
	e := t.play(llmtest.Reply{Thinking: live, Text: live, Calls: []llmtest.Call{bash("echo '" + live + "'; false")}},
		llmtest.Reply{Status: 500, Text: live, Header: fails(500).Header}, llmtest.Say("a"+live+"b"))
	t.lacks(e.stdout+e.stderr, "\x1b", "\a", "\u009b", "\u202e", "\r")
	t.has(e.stdout, "a␛]52")
}

func TestClosedOutputEndsTheRun(tt *testing.T) {
	t := newTrial(tt)
	reader, writer, err := os.Pipe()
	t.must(err)
	defer writer.Close()
	t.model.Play(func(r *llmtest.Request) llmtest.Reply { reader.Close(); return counting(nil)(r) })
	p := t.command("-p", "go", "--output-format", "stream-json")
	p.Stdout = writer
	t.must(p.Start())
	e := p.wait().exits(1)
	equal(t, len(e.requests), 1)
	t.has(e.stderr, "output cannot be written")
}

func TestSystemPromptFlags(tt *testing.T) {
	t := newTrial(tt)
	t.put("AGENTS.md", "RULE")
	t.has(t.playWith([]string{"--append-system-prompt", "EXTRA"}).last().System, "You are rein", "EXTRA")
	t.has(t.playWith([]string{"--continue"}, thinks("hm", "true")).last().System, "You are rein", "EXTRA")
	system := t.playWith([]string{"--continue", "--system-prompt", "PIRATE"}).last().System
	t.has(system, "PIRATE", "EXTRA", "RULE", t.dir)
	t.lacks(system, "You are rein")
}

func TestListFlagsTakeSeveralValues(tt *testing.T) {
	t := newTrial(tt)
	t.put("keep", "")
	for _, line := range [][]string{
		{"-p", "task", "--disallowedTools", "Bash(git push *)", "Bash(rm *)"},
		{"-p", "--disallowed-tools", "Glob", "Bash(rm *)", "task"},
	} {
		t.model.Play(llmtest.Steps(llmtest.Use(bash("rm keep"))))
		equal(t, t.rein(line...).exits(0).requests[0].Said, "task\n")
		equal(t, t.exists("keep"), true)
	}
	t.tryWith([]string{"--continue"}, bash("rm keep"))
	equal(t, t.exists("keep"), true)
	t.tryWith([]string{"--continue", "--disallowedTools", ""}, bash("rm keep"))
	equal(t, t.exists("keep"), false)
}
