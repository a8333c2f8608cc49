package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"rein/llm/llmtest"
)

// A compaction drops the thinking of the steps that stay, and the server demands some.
func TestProviderThatNeedsThinkingGetsItOverMessages(tt *testing.T) {
	t := newTrial(tt)
	for _, model := range []string{"deepseek-v4-pro", "kimi-k2.6"} {
		task := &longTask{steps: 12, summaries: digest, opening: []llmtest.Reply{thinks("THOUGHT", "true")}}
		e := t.run(task.script, "--model", model, "--settings", `{"compactAtTokens": 12000}`).exits(0)
		equal(t, strings.Count(string(e.requests[1].Body), `"type":"thinking"`), 1)
		t.has(string(e.last().Body), "DIGEST", `"thinking":" "`)
	}
}

func TestProviderMiniMaxIsAskedToThink(tt *testing.T) {
	t := providerTrial(tt)
	providerPresets(t, "minimax")
	t.has(string(t.playWith([]string{"--model", "minimax"}).last().Body), `"thinking":{"type":"adaptive"}`)
}

func TestProviderThatRejectsTheEffortGoesOnWithout(tt *testing.T) {
	t := providerTrial(tt)
	t.setenv("OLLAMA_HOST=" + t.model.URL)
	t.put("~/.claude/settings.json", `{"effortLevel": "high"}`)
	e := t.playWith([]string{"--model", "ollama/m"}, llmtest.Reply{Status: 400, Text: `"m" does not support thinking`}, llmtest.Use(bash("true")))
	t.has(string(e.requests[0].Body), "reasoning_effort")
	t.lacks(string(e.requests[1].Body)+string(e.last().Body), "reasoning_effort")
	t.has(e.stderr, "without the effort high")
}

func TestProviderAnswersThatAreOddOrTooLargeEndAtOnce(tt *testing.T) {
	t := newTrial(tt)
	serve := func(kind, body string) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", kind)
			_, _ = io.WriteString(w, body)
		}))
		t.Cleanup(server.Close)
		t.setenv("ANTHROPIC_BASE_URL="+server.URL, "OPENAI_BASE_URL="+server.URL)
	}
	for _, c := range [][3]string{
		{"application/json", `{"code":401,"msg":"token expired","success":false}`, "did not accept the key"},
		{"application/json", `{"code":500,"msg":"404 NOT_FOUND","success":false}`, "Check ANTHROPIC_BASE_URL"},
		{"application/json", `{"base_resp":{"status_code":1008,"status_msg":"insufficient balance"}}`, "out of credit"},
		{"text/event-stream", "data: " + strings.Repeat("x", 33<<20), "event is larger than 32 MiB"},
	} {
		serve(c[0], c[1])
		stderr := t.run(llmtest.Steps()).exits(1).stderr
		t.has(stderr, c[2])
		t.lacks(stderr, "Retry")
	}
	for _, c := range []struct {
		size int
		want string
	}{{16 << 20, "not JSON"}, {17 << 20, "list is larger than 16 MiB"}} {
		serve("application/json", strings.Repeat("[", c.size))
		t.has(t.rein("-p", "x", "--model", "openai-chat").exits(1).stderr, c.want)
	}
}

func TestProviderCallNestedTooDeeplyLeavesTheSessionWhole(tt *testing.T) {
	t := newTrial(tt)
	deep := `{"command":` + strings.Repeat("[", 9998) + strings.Repeat("]", 9998) + "}"
	equal(t, t.try(llmtest.Call{Name: "Bash", Raw: deep})[0].IsError, true)
	t.playWith([]string{"--continue"})
}
