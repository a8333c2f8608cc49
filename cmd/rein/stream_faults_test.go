package main

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"rein/llm/llmtest"
)

// streamWires runs a test on each of the three APIs, with the flags that choose it.
func streamWires(tt *testing.T, test func(t *trial, flags ...string)) {
	providerWires(tt, test)
	tt.Run("anthropic", func(tt *testing.T) { test(newTrial(tt)) })
}

func TestStreamThatIsSilentAfterItsHeadersIsRetried(tt *testing.T) {
	streamWires(tt, func(t *trial, flags ...string) {
		var stalled atomic.Bool
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodPost || stalled.Swap(true) {
				t.model.ServeHTTP(w, r)
				return
			}
			w.Header().Set("Content-Type", "text/event-stream")
			w.(http.Flusher).Flush()
			<-t.Context().Done()
		}))
		t.Cleanup(front.Close)
		t.setenv("ANTHROPIC_BASE_URL="+front.URL, "OPENAI_BASE_URL="+front.URL)
		e := t.playWith(append(flags, "--settings", `{"idleTimeoutSeconds": 1}`), llmtest.Say("whole"))
		equal(t, e.stdout, "whole\n")
		t.has(e.stderr, "sent nothing for 1s", "Retry 1 of 2")
	})
}

func TestStreamThatEndsInMidTextIsRetried(tt *testing.T) {
	streamWires(tt, func(t *trial, flags ...string) {
		e := t.playWith(flags, llmtest.Reply{Text: "HALF", Fault: llmtest.EndEarly}, llmtest.Say("whole"))
		equal(t, e.stdout, "whole\n")
		equal(t, string(e.last().Body), string(e.requests[0].Body))
	})
}

func TestStreamIsNotAskedForBeforeRetryAfter(tt *testing.T) {
	t := newTrial(tt)
	limited := llmtest.Steps(llmtest.Reply{Status: 429, Text: "Slow down", Header: map[string]string{"Retry-After": "1"}})
	asked := make(chan time.Time, 2)
	t.run(func(r *llmtest.Request) llmtest.Reply { asked <- time.Now(); return limited(r) }).exits(0)
	first := <-asked
	equal(t, (<-asked).Sub(first) >= time.Second, true)
}
