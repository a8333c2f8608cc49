// Package llmtest is a scripted model on loopback, for tests and demos.
//
// It refuses what the real API refuses: a call without its result, an empty
// block, a history that has changed under signed thinking. So a test that
// passes against it has also shown that each request was valid.
package llmtest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"rein/internal/jsonx"
)

// Server serves the Anthropic Messages API from a [Script].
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
}

// Start starts a server on a free port.
func Start(script Script) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{URL: "http://" + listener.Addr().String(), script: script, cache: cache{}}
	s.http = &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // ends with Close
	return s, nil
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

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, hr *http.Request) {
	body, err := io.ReadAll(hr.Body)
	if err != nil {
		return
	}
	if hr.Method != http.MethodPost || !strings.HasSuffix(hr.URL.Path, "/v1/messages") {
		writeError(w, Reply{Status: http.StatusNotFound, Text: "Not found"})
		return
	}
	r := &Request{Header: hr.Header, Body: body}
	blocks, invalid := parseMessages(r)
	script, serial := s.admit(r, blocks, invalid)
	if reply := script(r); reply.Status != 0 {
		writeError(w, reply)
	} else {
		writeMessages(&stream{w: w, gone: hr.Context().Done(), serial: serial}, r, reply)
	}
}

// admit counts a request in, and returns who answers it.
func (s *Server) admit(r *Request, blocks []promptBlock, invalid error) (Script, int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.serial++
	turnAway := func(why string) Script {
		return func(*Request) Reply { return Reply{Status: http.StatusBadRequest, Text: why} }
	}
	if invalid != nil {
		s.refused = append(s.refused, invalid.Error())
		return turnAway(invalid.Error()), s.serial
	}
	if size := tokensIn(blocks); s.window > 0 && size > s.window {
		return turnAway(fmt.Sprintf("prompt is too long: %d tokens > %d maximum", size, s.window)), s.serial
	}
	r.N, r.Usage = len(s.requests), s.cache.use(r.Model, blocks)
	s.requests = append(s.requests, r)
	return s.script, s.serial
}

type object = map[string]any

var errorTypes = map[int]string{
	400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 403: "permission_error",
	404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error",
}

func errorBody(r Reply) object {
	detail := object{"type": cmp.Or(errorTypes[r.Status], "api_error"), "message": r.Text}
	if r.Code != "" {
		detail["details"] = object{"error_code": r.Code}
	}
	return object{"type": "error", "error": detail}
}

func writeError(w http.ResponseWriter, r Reply) {
	w.Header().Set("Content-Type", "application/json")
	for name, value := range r.Header {
		w.Header().Set(name, value)
	}
	w.WriteHeader(r.Status)
	_, _ = w.Write(jsonx.Line(errorBody(r))) // a client that has gone needs no answer
}
