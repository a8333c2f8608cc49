package main

import (
	"fmt"
	"testing"

	"rein/llm"
	"rein/llm/llmtest"
)

// counting never ends, and never repeats itself.
func counting(usage *llm.Usage) llmtest.Script {
	return func(r *llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Calls: []llmtest.Call{call("Glob", args{"pattern": fmt.Sprint("file-", r.N)})}, Usage: usage}
	}
}

func TestStepsAreLimitedByDefault(tt *testing.T) {
	t := newTrial(tt)
	e := t.run(counting(nil)).exits(3)
	equal(t, len(e.requests), 250)
	t.has(e.stderr, "step 250, the limit", "250 Glob calls", "rein -p --resume")
}

func TestStepLimitCountsFromTheLastInput(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.config/rein/settings.json", `{"maxTurns": 2}`)
	e := t.run(llmtest.Steps(llmtest.Use(call("Write", args{"file_path": "new.txt", "content": "x"})), llmtest.Use(bash("true")))).exits(3)
	t.has(e.stderr, "wrote new.txt")
	e = t.run(counting(nil), "--continue", "--max-turns", "3", "--output-format", "json").exits(3)
	equal(t, len(e.requests), 3)
	equal(t, e.result()["subtype"], "error_max_turns")
}

func TestBudgetIsLimitedByDefault(tt *testing.T) {
	t := newTrial(tt)
	threeDollars := &llm.Usage{Input: 1, Output: 150_000}
	e := t.run(counting(threeDollars), "--output-format", "json").exits(4)
	equal(t, len(e.requests), 4)
	equal(t, e.result()["subtype"], "error_max_budget_usd")
	t.has(e.stderr, "budget of $10, with $12.00 spent")
	equal(t, len(t.run(counting(threeDollars), "--continue", "--max-budget-usd", "5").exits(4).requests), 2)
}

func TestFailedRequestsCountAgainstTheBudget(tt *testing.T) {
	t := newTrial(tt)
	e := t.run(llmtest.Steps(llmtest.Reply{Text: "half", Fault: llmtest.EndEarly, Usage: &llm.Usage{Input: 3_000_000}})).exits(4)
	equal(t, len(e.requests), 1)
}

func TestUnknownPriceIsBudgetedInTokens(tt *testing.T) {
	t := newTrial(tt)
	e := t.run(counting(&llm.Usage{Input: 4_000_000}), "--model", "glm-5.3").exits(4)
	equal(t, len(e.requests), 3)
	t.has(e.stderr, "10000000 tokens", "price is unknown")
}

func cycle(commands ...string) llmtest.Script {
	return func(r *llmtest.Request) llmtest.Reply {
		if r.N == 40 {
			return llmtest.Say("done")
		}
		return llmtest.Use(call("Bash", args{"command": commands[r.N%len(commands)], "description": fmt.Sprint("Try ", r.N)}))
	}
}

func TestCirclesAreWarnedOnceThenStopped(tt *testing.T) {
	for name, commands := range map[string][]string{
		"one call":       {"ls missing"},
		"back and forth": {"echo a > f; false", "echo b > f; false"},
		"three steps":    {"echo 1", "echo 2", "echo 3"},
		"noise":          {`echo "FAIL in 0.${RANDOM}s at 12:0$((RANDOM%10)):00, see /tmp/run$RANDOM/log, 耗时 $RANDOM 毫秒"`},
		"token wait":     {"sleep 0; echo pending"},
	} {
		tt.Run(name, func(tt *testing.T) {
			t := newTrial(tt)
			e := t.run(cycle(commands...)).exits(5)
			equal(t, len(e.requests), 5*len(commands))
			t.has(e.requests[3*len(commands)].Said, "same results")
			equal(t, e.last().Count("same results"), 1)
			t.has(e.stderr, "circles", "--resume")
			t.playWith([]string{"--continue"}, llmtest.Use(bash(commands[0])))
		})
	}
}

func TestWrongCallsCanCircleToo(tt *testing.T) {
	t := newTrial(tt)
	t.run(func(*llmtest.Request) llmtest.Reply { return llmtest.Use(call("teleport", nil)) }).exits(5)
}

func TestProgressIsLeftAlone(tt *testing.T) {
	t := newTrial(tt)
	e := t.run(cycle("echo x >> f", "echo $((50 - $(wc -l < f))) tests fail")).exits(0)
	equal(t, e.last().Has("same results"), false)
}

func TestFallbackOfAnotherFamilyStartsOneEpoch(tt *testing.T) {
	t := newTrial(tt)
	e := t.playWith([]string{"--fallback-model", "glm-5.3"}, llmtest.Reply{Status: 404, Text: "model: gone"}, thinks("ONE", "echo 1"), thinks("TWO", "echo 2"))
	equal(t, e.last().Model, "glm-5.3")
	equal(t, e.last().Has("ONE") && e.last().Has("TWO"), true)
}
