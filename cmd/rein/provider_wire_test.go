package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"rein/llm"
	"rein/llm/llmtest"
)

// providerTrial is a trial with no key, and no local server to find.
func providerTrial(tt *testing.T) *trial {
	t := newTrial(tt)
	t.setenv("ANTHROPIC_API_KEY=", "ANTHROPIC_BASE_URL=", "OLLAMA_HOST=127.0.0.1:0", "LLAMA_ARG_PORT=0")
	return t
}

// providerPresets points presets at the trial's server, with a key.
func providerPresets(t *trial, names ...string) {
	var entries []string
	for _, name := range names {
		entries = append(entries, fmt.Sprintf(`%q: {"baseUrl": %q, "keyEnv": "TRIAL_KEY"}`, name, t.model.URL))
	}
	t.put("~/.config/rein/settings.json", `{"providers": {`+strings.Join(entries, ",")+`}}`)
	t.setenv("TRIAL_KEY=" + testKey)
}

// providerWires runs a test on each of OpenAI's APIs, with the flags that choose it.
func providerWires(tt *testing.T, test func(t *trial, flags ...string)) {
	for _, name := range []string{"openai", "openai-chat"} {
		tt.Run(name, func(tt *testing.T) {
			t := providerTrial(tt)
			t.setenv("OPENAI_BASE_URL="+t.model.URL, "OPENAI_API_KEY="+testKey)
			test(t, "--model", name+"/gpt-6.2-sol")
		})
	}
}

func TestProviderWiresReplayReasoningAndKeepTheCache(tt *testing.T) {
	providerWires(tt, func(t *trial, flags ...string) {
		first := thinks("THOUGHT-1", "echo one; env")
		first.Text = "Looking."
		requests := t.playWith(flags, first, llmtest.Use(bash("echo a"), bash("exit 3")), llmtest.Reply{Thinking: "only thinking"}).requests
		equal(t, requests[0].Header.Get("Authorization"), "Bearer "+testKey)
		t.has(requests[2].Result(), "a\nError: ")
		last := t.playWith([]string{"--continue"}).last()
		equal(t, last.Has("THOUGHT-1") && !last.Has(testKey), true)
		for i, r := range append(requests[1:], last) {
			equal(t, r.Usage.CacheRead, requests[i].Usage.Prompt())
		}
		if strings.HasSuffix(last.Path, "/responses") {
			t.has(string(last.Body), `"store":false`, `"phase":"commentary"`, `"strict":false`, "prompt_cache_key")
		}
	})
}

func TestProviderWiresRetryBrokenStreams(tt *testing.T) {
	for _, fault := range []llmtest.Fault{llmtest.Drop, llmtest.EndEarly, llmtest.ErrorEvent} {
		providerWires(tt, func(t *trial, flags ...string) {
			e := t.playWith(flags, llmtest.Reply{Text: "HALF", Calls: []llmtest.Call{bash("touch early")}, Fault: fault},
				llmtest.Reply{Calls: []llmtest.Call{bash("echo whole")}, Fault: llmtest.EndAfterBlock})
			equal(t, string(e.requests[1].Body), string(e.requests[0].Body))
			equal(t, e.last().Result(), "whole")
			equal(t, t.exists("early"), false)
		})
	}
}

func TestProviderWiresNeverRunACutOrRefusedCall(tt *testing.T) {
	providerWires(tt, func(t *trial, flags ...string) {
		cut := llmtest.Reply{Calls: []llmtest.Call{{Name: "Bash", Raw: `{"command": "touch ran`}}, Stop: llm.MaxTokens}
		t.has(t.playWith(flags, cut).last().Result(), "output limit")
		for _, detail := range []string{"", "not this"} {
			refusal := llmtest.Reply{Calls: []llmtest.Call{bash("touch ran")}, Stop: llm.Refusal, Detail: detail}
			t.has(t.run(llmtest.Steps(refusal), flags...).exits(6).stderr, "declined", detail)
		}
		equal(t, t.exists("ran"), false)
	})
}

func TestProviderWiresCarryImagesAndCosts(tt *testing.T) {
	providerWires(tt, func(t *trial, flags ...string) {
		t.sh("echo " + providerPNG + " | base64 -d > dot.png")
		read := llmtest.Use(call("Read", args{"file_path": "dot.png"}), bash("echo after"))
		read.Usage = &llm.Usage{Input: 100_000, Output: 10_000, CacheRead: 50_000, CacheWrite: 20_000}
		e := t.playWith(append(flags, "--output-format", "json", "--effort", "max"), read, llmtest.Reply{Text: "ok", Usage: &llm.Usage{Input: 5000, Output: 3000}})
		equal(t, len(slices.Concat(e.last().Results[0].Media, e.last().Results[1].Media)), 1)
		t.has(string(e.last().Body), `effort":"max"`)
		equal(t, fmt.Sprintf("%.4f", e.result()["total_cost_usd"]), "0.4000")
	})
}

func TestProviderBudgetHoldsWithoutUsage(tt *testing.T) {
	t := newTrial(tt)
	t.setenv("OPENAI_BASE_URL=" + t.model.URL)
	for _, model := range []string{"anthropic/m", "openai/m", "openai-chat/m"} {
		e := t.run(func(r *llmtest.Request) llmtest.Reply {
			return llmtest.Reply{Calls: []llmtest.Call{bash(fmt.Sprint("echo ", r.N))}, Quirks: []llmtest.Quirk{llmtest.NoUsage}}
		}, "--model", model, "--max-budget-usd", "0.004", "--max-turns", "20")
		t.has(e.stderr, "budget of 4000 tokens", "price is unknown")
	}
}

func TestProviderQuirksInCalls(tt *testing.T) {
	t := providerTrial(tt)
	t.setenv("OPENAI_BASE_URL=" + t.model.URL)
	for _, quirks := range [][]llmtest.Quirk{
		{llmtest.NoCallIDs}, {llmtest.NumericCallIDs}, {llmtest.SharedIndex}, {llmtest.NoIndex}, {llmtest.NoFinishReason}, {llmtest.NoCallIDs, llmtest.SharedIndex},
	} {
		reply := llmtest.Reply{Calls: []llmtest.Call{bash("echo one"), bash("echo two")}, Stop: llm.EndTurn, Quirks: quirks}
		equal(t, t.playWith([]string{"--model", "openai-chat/m"}, reply, reply).last().Result(), "one\ntwo")
	}
	e := t.playWith([]string{"--model", "openai-chat/m"}, llmtest.Reply{Quirks: []llmtest.Quirk{llmtest.HiddenError}}, llmtest.Say("whole"))
	t.has(e.stdout+e.stderr, "whole", "network_error", "Retry 1")
}

func TestProviderReasoningGoesBackWhereItCame(tt *testing.T) {
	t := providerTrial(tt)
	t.setenv("OPENAI_BASE_URL=" + t.model.URL)
	for quirk, want := range map[llmtest.Quirk]string{
		"":                       `"reasoning_content":"THOUGHT"`,
		llmtest.ReasoningField:   `"reasoning":"THOUGHT"`,
		llmtest.ReasoningDetails: `"text":"THOUGHT"`,
		llmtest.ThinkTags:        `"content":"<think>THOUGHT</think>\n\nSaid <think>."`,
	} {
		e := t.playWith([]string{"--model", "openai-chat/m"}, llmtest.Reply{Thinking: "THOUGHT", Text: "Said <think>.", Quirks: []llmtest.Quirk{quirk}})
		equal(t, e.stdout, "Said <think>.\n")
		t.has(e.stderr, "· THOUGHT")
		last := t.playWith([]string{"--continue"}).last()
		t.has(string(last.Body), want)
		equal(t, last.Count("THOUGHT"), 1)
	}
}

// The server holds each vendor's models to that vendor's demands.
func TestProviderSessionMovesThroughEveryVendor(tt *testing.T) {
	t := providerTrial(tt)
	providerPresets(t, "kimi", "deepseek", "gemini", "openai", "anthropic", "openrouter", "minimax")
	flags := []string{"--effort", "medium"}
	for i, c := range [][2]string{
		{"kimi", `"reasoning_effort":"high"`}, {"deepseek", `"reasoning_content":" "`}, {"gemini", `"thought_signature":"sig-`},
		{"openai", `"encrypted_content":"sig-`}, {"anthropic", `"signature":"sig-`}, {"openrouter", `"cache_control"`}, {"minimax", `"model":"MiniMax-M3"`},
	} {
		reply := thinks("THOUGHT-"+c[0], "echo result-"+c[0])
		reply.Calls[0].ID = "functions.Bash:0"
		last := t.playWith(append(flags, "--model", c[0]), reply).last()
		t.has(string(last.Body), c[1], "result-kimi", "result-"+c[0])
		equal(t, last.Count("THOUGHT-"), 1)
		if i == 0 {
			equal(t, last.Count("functions.Bash:0"), 2)
			flags = append(flags, "--continue")
		}
	}
}

func TestProviderQuirksFollowAModelToAGateway(tt *testing.T) {
	t := providerTrial(tt)
	t.setenv("OPENAI_BASE_URL=" + t.model.URL)
	t.has(string(t.playWith([]string{"--model", "deepseek-v4-pro"}, llmtest.Use(bash("true"))).last().Body), `"reasoning_content":" "`)
}

func TestProviderJudgesWithItsSmallModel(tt *testing.T) {
	t := providerTrial(tt)
	providerPresets(t, "deepseek")
	e := t.run(llmtest.Steps(), "--model", "deepseek", "--goal", "It is done.", "--max-turns", "1")
	equal(t, e.requests[0].Model+" "+e.requests[1].Model, "deepseek-v4-pro deepseek-flash")
}

func TestProviderWiresCompactWithoutUsageOrAKnownWindow(tt *testing.T) {
	providerWires(tt, func(t *trial, flags ...string) {
		task := &longTask{steps: 12, summaries: digest, usage: &llm.Usage{}}
		t.has(t.run(task.script, append(flags, "--settings", `{"compactAtTokens": 12000}`)...).exits(0).stderr, "Compacted")
		t.model.SetWindow(16_000)
		task = &longTask{steps: 12, summaries: digest}
		equal(t, t.run(task.script, flags...).exits(0).last().Has("DIGEST"), true)
	})
}
