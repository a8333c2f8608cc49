package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"rein/llm"
	"rein/llm/llmtest"
)

const providerPNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="

func thinks(thought, command string) llmtest.Reply {
	return llmtest.Reply{Thinking: thought, Calls: []llmtest.Call{bash(command)}}
}

func TestModelIsChosenInOrder(tt *testing.T) {
	t := newTrial(tt)
	model := func(flags ...string) string { return t.playWith(flags).last().Model }
	equal(t, model(), llm.DefaultModel)
	equal(t, model("--model", "haiku"), "claude-haiku-5-5")
	equal(t, model("--continue"), "claude-haiku-5-5")
	t.put("~/.claude/settings.json", `{"model": "sonnet[1m]"}`)
	equal(t, model(), "claude-sonnet-5-5")
	t.setenv("MODEL_ID=from-id")
	equal(t, model(), "from-id")
	t.setenv("ANTHROPIC_MODEL=from-variable")
	equal(t, model("--continue"), "from-variable")
	equal(t, model("--model", "from-flag"), "from-flag")
}

func TestRequestSuitsTheModel(tt *testing.T) {
	t := newTrial(tt)
	body := func(flags ...string) string { return string(t.playWith(flags, llmtest.Use(bash("true"))).last().Body) }
	t.has(body("--effort", "HIGH"), `"thinking":{"type":"adaptive","display":"summarized"}`, `"output_config":{"effort":"high"}`, "cache_control")
	t.has(body("--model", "anthropic/claude-opus-4.8"), `"adaptive"`, "cache_control")
	t.has(body("--model", "claude-sonnet-4-6", "--effort", "xhigh"), `"effort":"max"`)
	haiku := body("--model", "claude-haiku-4-5-20251001", "--effort", "low")
	t.has(haiku, `"thinking":{"type":"enabled","budget_tokens":2000}`)
	t.lacks(haiku, "output_config")
	t.lacks(body("--model", "glm-5.3", "--effort", "high"), "cache_control", `"thinking"`, "output_config", "temperature")
}

func TestKeyGoesInTheHeadersThatServersRead(tt *testing.T) {
	t := newTrial(tt)
	t.setenv("ANTHROPIC_CUSTOM_HEADERS=X-Team: blue\nX-Tier: 2", "ANTHROPIC_BASE_URL="+t.model.URL+"/v1/")
	h := t.play().last().Header
	equal(t, h.Get("X-Api-Key")+" "+h.Get("Authorization"), testKey+" Bearer "+testKey)
	equal(t, h.Get("Anthropic-Version")+h.Get("X-Team")+h.Get("X-Tier"), "2023-06-01blue2")

	t.setenv("ANTHROPIC_AUTH_TOKEN=gateway-token")
	h = t.play().last().Header
	equal(t, h.Get("Authorization"), "Bearer gateway-token")
	t.lacks(fmt.Sprint(h), testKey)
}

func TestKeyDoesNotFollowARedirect(tt *testing.T) {
	t := newTrial(tt)
	front := httptest.NewServer(http.RedirectHandler(t.model.URL+"/v1/messages", http.StatusTemporaryRedirect))
	defer front.Close()
	t.setenv("ANTHROPIC_BASE_URL=" + front.URL)
	e := t.run(llmtest.Steps()).exits(1)
	equal(t, len(e.requests), 0)
	t.has(e.stderr, "ANTHROPIC_BASE_URL")
}

func TestCacheHitsOnEveryStep(tt *testing.T) {
	t := newTrial(tt)
	var many []llmtest.Call // more blocks than the cache looks back over
	for i := range 25 {
		many = append(many, bash(fmt.Sprint("echo ", i)))
	}
	requests := t.play(thinks("hm", "echo a"), llmtest.Use(many...), llmtest.Use(bash("echo new > file"))).requests
	requests = append(requests, t.playWith([]string{"--continue"}, llmtest.Use(bash("echo b"))).requests...)
	for i, r := range requests[1:] {
		equal(t, r.Usage.CacheRead, requests[i].Usage.Prompt())
		equal(t, r.Usage.Input, 0)
	}
}

func TestThinkingIsReplayedExactly(tt *testing.T) {
	t := newTrial(tt) // whose server checks each signature against all that precedes it
	t.put("AGENTS.md", "RULE-1")
	redacted := `{"data":"c2VjcmV0","type":"redacted_thinking"}`
	first := thinks("想一想 <a> & \u2028", "printf 'bad \\xff byte'; echo RULE-2 >> AGENTS.md; mkdir new")
	first.Blocks = []json.RawMessage{json.RawMessage(redacted)}
	t.play(first, thinks("second", "cd new"))
	last := t.playWith([]string{"--continue"}, thinks("third", "true")).last()
	equal(t, last.Has("想一想 <a> & \u2028") && last.Has("second") && last.Has("third"), true)
	t.has(string(last.Body), redacted)
}

func TestUnsignedThinkingGoesBackToOtherVendorsOnly(tt *testing.T) {
	t := newTrial(tt)
	reply := thinks("UNSIGNED", "true")
	reply.Unsigned = true
	equal(t, t.play(reply).last().Has("UNSIGNED"), false)
	equal(t, t.playWith([]string{"--model", "kimi-k3"}, reply).last().Has("UNSIGNED"), true)
}

func TestRejectedThinkingIsDroppedOnce(tt *testing.T) {
	t := newTrial(tt)
	rejected := llmtest.Reply{Status: 400, Text: "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation."}
	e := t.play(thinks("OLD", "echo kept"), rejected, thinks("NEW", "true"))
	equal(t, !e.last().Has("OLD") && e.last().Has("NEW") && e.last().Has("kept"), true)
	t.has(e.stderr, "without the earlier thinking")
	equal(t, t.playWith([]string{"--continue"}).last().Has("OLD"), false)

	equal(t, len(t.run(llmtest.Steps(thinks("OLD", "true"), rejected, rejected)).exits(1).requests), 3)
}

func TestRejectedImageIsDropped(tt *testing.T) {
	t := newTrial(tt)
	t.sh("echo " + providerPNG + " | base64 -d > dot.png")
	e := t.play(llmtest.Use(call("Read", args{"file_path": "dot.png"})), llmtest.Reply{Status: 400, Text: "不支持的内容"})
	equal(t, len(e.requests[1].Results[0].Media), 1)
	equal(t, len(e.last().Results[0].Media), 0)
	t.has(e.last().Result(), "image/png removed")
}

func TestSessionMovesBetweenVendors(tt *testing.T) {
	t := newTrial(tt)
	reply := thinks("KIMI-THOUGHT", "echo result-1")
	reply.Calls[0].ID = "functions.Bash:0"
	equal(t, t.playWith([]string{"--model", "kimi-k3"}, reply).last().Count("functions.Bash:0"), 2)
	last := t.playWith([]string{"--continue", "--model", "opus"}).last()
	equal(t, last.Has("result-1") && !last.Has("KIMI-THOUGHT") && !last.Has("functions.Bash:0"), true)
}

func TestCostComesFromTheTableOrTheSettings(tt *testing.T) {
	t := newTrial(tt)
	reply := llmtest.Reply{Text: "ok", Usage: &llm.Usage{Input: 1_000_000, Output: 100_000, CacheRead: 1_000_000, CacheWrite: 200_000}}
	cost := func(flags ...string) any {
		return t.playWith(append(flags, "--output-format", "json"), reply).result()["total_cost_usd"]
	}
	equal(t, cost(), any(4+2+0.2+1))
	equal(t, cost("--model", "glm-5.3"), nil)
	t.has(t.playWith([]string{"--model", "glm-5.3"}, reply).stderr, "cost unknown")
	t.put("~/.config/rein/settings.json", `{"models": {"GLM-5.3": {"input": 1, "output": 10, "cacheRead": 0.5}, "claude-opus-5-5": {"output": 0}}}`)
	equal(t, cost("--model", "glm-5.3"), any(1+1+0.5+0.2))
	equal(t, cost(), any(4+0.2+1))
}
