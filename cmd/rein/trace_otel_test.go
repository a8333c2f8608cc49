package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"rein/llm/llmtest"
)

// otelCollector starts a server that answers as answer does, or else with 200. It
// returns a function that takes what has arrived. scripts/interop checks the bytes.
func otelCollector(t *trial, answer http.HandlerFunc) (url string, take func() string) {
	var (
		mu   sync.Mutex
		sent []byte
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		sent = append(append(sent, r.URL.Path+"\n"...), body...)
		mu.Unlock()
		if answer != nil {
			answer(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, func() (text string) {
		mu.Lock()
		defer mu.Unlock()
		text, sent = string(sent), nil
		return text
	}
}

func TestOTelSendsContentOnlyIfAsked(tt *testing.T) {
	t := newTrial(tt)
	url, take := otelCollector(t, nil)
	t.setenv("OTEL_EXPORTER_OTLP_ENDPOINT=" + url)
	replies := []llmtest.Reply{traceDelegate(), llmtest.Use(bash("echo private; echo " + testKey)), llmtest.Say("Found it.")}
	t.play(replies...)
	sent := take()
	t.has(sent, "/v1/traces", "invoke_agent rein", "invoke_agent Explore", "chat claude-opus-5-5", "execute_tool Bash")
	t.lacks(sent, "Do the task", "Look around", "private", "Found it", t.dir)

	t.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true")
	t.play(replies...)
	sent = take()
	t.has(sent, "Do the task", `private; echo [secret]`, "Found it")
	t.lacks(sent, testKey)

	t.playWith([]string{"--continue"})
	equal(t, strings.Count(take(), "invoke_agent rein"), 1) // and none for the history
}

func TestOTelKeepsABackgroundChildInItsTrace(tt *testing.T) {
	t := newTrial(tt)
	url, take := otelCollector(t, nil)
	t.setenv("OTEL_EXPORTER_OTLP_ENDPOINT="+url, "OTEL_EXPORTER_OTLP_PROTOCOL=http/json")
	t.play(llmtest.Use(call("Agent", args{"description": "Look", "prompt": "Find it.", "run_in_background": true})))
	sent := take()
	hiring := regexp.MustCompile(`"name":"execute_tool Agent".*?"spanId":"(\w+)"`).FindStringSubmatch(sent)
	t.has(sent, `"name":"invoke_agent general-purpose","parentSpanId":"`+hiring[1])
}

func TestOTelStaysOff(tt *testing.T) {
	t := newTrial(tt)
	url, take := otelCollector(t, nil)
	t.put(".env", "OTEL_EXPORTER_OTLP_ENDPOINT="+url)
	t.put(".claude/settings.json", `{"env": {"OTEL_EXPORTER_OTLP_ENDPOINT": "`+url+`"}}`)
	t.play()
	equal(t, take(), "")

	t.rein("trust", "--yes").exits(0)
	env := t.env
	for variable, notice := range map[string]string{
		"OTEL_SDK_DISABLED=TRUE": "", "OTEL_TRACES_EXPORTER=none": "", "TRACEPARENT=00-" + strings.Repeat("a", 32) + "-" + strings.Repeat("b", 16) + "-00": "",
		"OTEL_EXPORTER_OTLP_PROTOCOL=grpc": "Set it to http/protobuf", "OTEL_EXPORTER_OTLP_HEADERS=hush": "name=value",
		"OTEL_EXPORTER_OTLP_TIMEOUT=5s": "milliseconds", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=nowhere": "must be a URL",
	} {
		t.env = env
		t.setenv(variable)
		stderr := t.play().stderr
		t.has(stderr, notice)
		t.lacks(stderr, "hush")
		equal(t, take(), "")
	}
	t.env = env
	t.play()
	t.has(take(), "invoke_agent")
}

func TestOTelKeyGoesToTheCollectorAlone(tt *testing.T) {
	t := newTrial(tt)
	url, _ := otelCollector(t, func(_ http.ResponseWriter, r *http.Request) { equal(t, r.Header.Get("X-Team"), "hush-for-traces") })
	t.setenv("OTEL_EXPORTER_OTLP_ENDPOINT="+url, "OTEL_EXPORTER_OTLP_HEADERS=x-team=hush-for-all-1", "OTEL_EXPORTER_OTLP_TRACES_HEADERS=x-team=hush-for-traces")
	t.put(".env", "OTEL_EXPORTER_OTLP_TRACES_HEADERS=x-team=of-the-project\nBRAVE_API_KEY=made-up\n")
	t.rein("trust", "--yes").exits(0)
	seen := t.play(llmtest.Use(bash("env")), llmtest.Say("It is hush-for-all-1.")).last().Result()
	t.has(seen, "OTEL_EXPORTER_OTLP_ENDPOINT")
	t.lacks(seen+t.rein("trace").exits(0).stdout, "hush")
}

func TestOTelOutlivesABadCollector(tt *testing.T) {
	t := newTrial(tt)
	elsewhere, taken := otelCollector(t, nil)
	for notice, answer := range map[string]http.HandlerFunc{
		"did not answer in time": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"HTTP 503":               func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"HTTP 307":               http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect).ServeHTTP,
	} {
		url, _ := otelCollector(t, answer)
		t.setenv("OTEL_EXPORTER_OTLP_ENDPOINT="+url, "OTEL_EXPORTER_OTLP_TIMEOUT=0") // which is no limit
		e := t.play(llmtest.Use(bash("true")))
		t.has(e.stderr, notice)
		equal(t, strings.Count(e.stderr, "Spans were not delivered"), 1)
	}
	equal(t, taken(), "")
}
