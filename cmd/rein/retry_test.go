package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"rein/llm/llmtest"
)

// fails is an HTTP error that asks for next to no wait.
func fails(status int) llmtest.Reply {
	return llmtest.Reply{Status: status, Text: "Try later", Header: map[string]string{"Retry-After-Ms": "1"}}
}

func TestRetriesVisibly(tt *testing.T) {
	half := func(f llmtest.Fault) llmtest.Reply {
		return llmtest.Reply{Text: "HALF", Calls: []llmtest.Call{bash("touch early")}, Fault: f}
	}
	for cause, fault := range map[string]llmtest.Reply{
		"HTTP 408": fails(408), "HTTP 429": fails(429), "HTTP 500": fails(500), "HTTP 529": fails(529),
		"connection":      half(llmtest.Drop),
		"ended before":    half(llmtest.EndEarly),
		"was complete":    {Text: "HALF", Fault: llmtest.EndAfterBlock},
		"Overloaded":      half(llmtest.ErrorEvent),
		"nothing for 1s.": half(llmtest.Stall),
	} {
		tt.Run(cause, func(tt *testing.T) {
			t := newTrial(tt)
			if fault.Fault == llmtest.Stall {
				t.put("~/.config/rein/settings.json", `{"idleTimeoutSeconds": 1}`)
			}
			e := t.play(fault, llmtest.Say("whole"))
			equal(t, string(e.last().Body), string(e.requests[0].Body))
			equal(t, e.stdout, "whole\n")
			equal(t, t.exists("early"), false)
			t.has(e.stderr, cause, "Retry 1 of ")
		})
	}
}

func TestStreamCutAfterAWholeCallIsAccepted(tt *testing.T) {
	t := newTrial(tt)
	e := t.play(llmtest.Reply{Calls: []llmtest.Call{bash("echo ran")}, Fault: llmtest.EndAfterBlock})
	equal(t, e.last().Result(), "ran")
}

func TestRetryAfterSetsTheWait(tt *testing.T) {
	t := newTrial(tt)
	limited := llmtest.Reply{Status: 429, Text: "Slow down", Header: map[string]string{"Retry-After": "0.05"}}
	t.has(t.playWith([]string{"--output-format", "stream-json"}, limited).stdout, `"subtype":"api_retry"`, `"retry_delay_ms":50`, `"error_status":429`)
}

func TestEndlessFailureGivesUp(tt *testing.T) {
	t := newTrial(tt)
	e := t.run(func(*llmtest.Request) llmtest.Reply { return fails(503) }, "--output-format", "json").exits(1)
	equal(t, len(e.requests), 11)
	t.has(e.stderr, "Retry 10 of 10", "gave up after 11 tries", "--fallback-model")
	equal(t, fmt.Sprint(e.result()["subtype"], " ", e.result()["is_error"]), "success true")
}

func TestHopelessFailuresEndAtOnce(tt *testing.T) {
	t := newTrial(tt)
	for fix, reply := range map[string]llmtest.Reply{
		"Check ANTHROPIC_API_KEY":   {Status: 401, Text: "invalid key " + testKey},
		"does not let this key":     {Status: 403, Text: "forbidden"},
		"out of credit":             {Status: 400, Text: "Your credit balance is too low"},
		"spend cap":                 {Status: 429, Text: "Threshold crossed", Code: "enforced_spend_limit_reached"},
		"Choose another with":       {Status: 404, Text: "model: claude-opus-5-5"},
		"Check ANTHROPIC_BASE_URL":  {Status: 404, Text: "no such page"},
		"asks for a wait of 5h0m0s": {Status: 429, Text: "Limited", Header: map[string]string{"Retry-After": "18000"}},
		"in trouble":                {Status: 500, Text: "Broken", Header: map[string]string{"X-Should-Retry": "false"}},
	} {
		e := t.run(llmtest.Steps(reply)).exits(1)
		equal(t, len(e.requests), 1)
		t.has(e.stderr, fix, strings.TrimSuffix(reply.Text, testKey))
		t.lacks(e.stderr+t.sh("grep -rh . ~/.local/state/rein/sessions"), testKey)
	}
}

func TestWrongAddressIsNamed(tt *testing.T) {
	t := newTrial(tt)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Welcome</html>") }))
	t.setenv("ANTHROPIC_BASE_URL=" + site.URL)
	t.has(t.run(llmtest.Steps()).exits(1).stderr, "text/html", "ANTHROPIC_BASE_URL")
	site.Close()
	t.has(t.run(llmtest.Steps(), "--settings", `{"maxRetries": 0}`).exits(1).stderr, "cannot reach 127.0.0.1", "ANTHROPIC_BASE_URL")
	t.setenv("ANTHROPIC_BASE_URL=example.invalid/anthropic")
	t.has(t.run(llmtest.Steps()).exits(1).stderr, "ANTHROPIC_BASE_URL is not a web address")
}

func TestFallbackModelTakesOver(tt *testing.T) {
	t := newTrial(tt)
	e := t.playWith([]string{"--fallback-model", "sonnet"}, fails(529), fails(529), fails(529), llmtest.Use(bash("true")))
	var models []string
	for _, r := range e.requests {
		models = append(models, strings.Split(r.Model, "-")[1])
	}
	equal(t, strings.Join(models, " "), "opus opus opus sonnet sonnet")
	t.has(e.stderr, "Going on with claude-sonnet-5-5")
	equal(t, t.playWith([]string{"--continue"}).last().Model, "claude-opus-5-5")
}

func TestKeptConnectionThatWasClosedIsNoFailure(tt *testing.T) {
	t := newTrial(tt)
	var used sync.Map
	once := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, again := used.LoadOrStore(r.RemoteAddr, true); again {
			panic(http.ErrAbortHandler)
		}
		t.model.ServeHTTP(w, r)
	}))
	defer once.Close()
	t.setenv("ANTHROPIC_BASE_URL=" + once.URL)
	t.lacks(t.play(llmtest.Use(bash("echo 1")), llmtest.Use(bash("echo 2"))).stderr, "Retry")
}
