// Package llmtest is a scripted model on loopback, for tests and demos.
//
// It refuses what the real APIs refuse: a call without its result, an empty
// block, a history that has changed under signed thinking. So a test that
// passes against it has also shown that each request was valid. Like the real
// servers, it asks more of a Claude model, and of one whose name starts with
// deepseek, kimi or gemini.
package llmtest

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"rein/internal/jsonx"
)

// Server serves a [Script] over Anthropic's Messages API, and OpenAI's Responses
// and Chat Completions APIs, each under /v1.
type Server struct {
	URL  string
	http *http.Server

	mu       sync.Mutex
	script   Script
	window   int
	requests []*Request
	refused  []string
	serial   int
	cache    cache
	pages    map[string]string
}

// Start starts a server on a free port.
func Start(script Script) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{URL: "http://" + listener.Addr().String(), script: script, cache: cache{}, pages: map[string]string{}}
	s.http = &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // ends with Close
	return s, nil
}

// Env is an environment in which rein asks this server, and keeps its files under home.
func (s *Server) Env(home string) []string {
	return []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "ANTHROPIC_BASE_URL=" + s.URL, "ANTHROPIC_API_KEY=made-up-key"}
}

// Close stops the server and drops its connections.
func (s *Server) Close() error { return s.http.Close() }

// Play replaces the script and forgets the requests so far. The prompt cache stays warm.
func (s *Server) Play(script Script) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script, s.requests = script, nil
}

// SetWindow makes the server turn away prompts of more tokens than this, as
// too long. These do not count as [Server.Refused].
func (s *Server) SetWindow(tokens int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.window = tokens
}

// Publish makes the server answer a GET of path, such as /v1/models, with this JSON.
func (s *Server) Publish(path, json string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pages[path] = json
}

// Requests returns those that reached the script since it was set.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Refused returns the reason for each request that was invalid.
func (s *Server) Refused() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refused)
}

// api is one of the wire formats.
type api struct {
	path string
	// parse fills in a request from its body, and returns its blocks or why the real API would refuse it.
	parse     func(*Request) ([]promptBlock, error)
	write     func(*stream, *Request, Reply)
	errorBody func(Reply) object
	tooLong   func(size, window int) Reply
}

var apis = []api{
	{"/v1/messages", parseMessages, writeMessages, messagesError, func(size, window int) Reply {
		return Reply{Text: fmt.Sprintf("prompt is too long: %d tokens > %d maximum", size, window)}
	}},
	{"/v1/chat/completions", parseChat, writeChat, openAIError, func(size, window int) Reply {
		return Reply{Code: "context_length_exceeded", Text: fmt.Sprintf("The maximum context length is %d tokens, and the messages have %d.", window, size)}
	}},
	{"/v1/responses", parseResponses, writeResponses, openAIError, func(int, int) Reply {
		return Reply{Code: "context_length_exceeded", Text: "The input exceeds the context window."}
	}},
}

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, hr *http.Request) {
	body, err := io.ReadAll(hr.Body)
	if err != nil {
		return
	}
	i := slices.IndexFunc(apis, func(a api) bool { return strings.HasSuffix(hr.URL.Path, a.path) })
	if hr.Method != http.MethodPost || i < 0 {
		s.servePage(w, hr)
		return
	}
	a, r := apis[i], &Request{Path: hr.URL.Path, Header: hr.Header, Body: body}
	script, serial := s.admit(a, r)
	if reply := script(r); reply.Status != 0 {
		writeError(w, reply, a.errorBody(reply))
	} else {
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		a.write(&stream{w: w, gone: hr.Context().Done(), serial: serial}, r, reply)
	}
}

func (s *Server) servePage(w http.ResponseWriter, hr *http.Request) {
	s.mu.Lock()
	page, ok := s.pages[hr.URL.Path]
	s.mu.Unlock()
	if missing := (Reply{Status: http.StatusNotFound, Text: "Not found"}); !ok || hr.Method != http.MethodGet {
		writeError(w, missing, messagesError(missing))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, page)
}

// admit counts a request in, and returns who answers it.
func (s *Server) admit(a api, r *Request) (Script, int) {
	blocks, invalid := a.parse(r)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.serial++
	turnAway := func(why Reply) Script {
		why.Status = http.StatusBadRequest
		return func(*Request) Reply { return why }
	}
	if invalid != nil {
		s.refused = append(s.refused, invalid.Error())
		return turnAway(Reply{Text: invalid.Error()}), s.serial
	}
	if size := tokensIn(blocks); s.window > 0 && size > s.window {
		return turnAway(a.tooLong(size, s.window)), s.serial
	}
	r.N, r.Usage = len(s.requests), s.cache.use(r.Model, blocks)
	s.requests = append(s.requests, r)
	return s.script, s.serial
}

type object = map[string]any

func writeError(w http.ResponseWriter, r Reply, body object) {
	w.Header().Set("Content-Type", "application/json")
	for name, value := range r.Header {
		w.Header().Set(name, value)
	}
	w.WriteHeader(r.Status)
	_, _ = w.Write(jsonx.Line(body)) // a client that has gone needs no answer
}
