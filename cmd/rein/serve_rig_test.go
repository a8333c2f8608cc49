//go:build unix

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"

	"rein/internal/jsonx"
	"rein/llm/llmtest"
)

// served is a running rein serve. Whatever it answers is held to its OpenAPI description.
type served struct {
	*trial
	process    *process
	url, token string
	client     *http.Client
}

// serveTrial is a trial in a repository.
func serveTrial(t *testing.T, replies ...llmtest.Reply) *trial {
	tr := newTrial(t)
	tr.sh("git init -q && echo one > file && git add file && git commit -qm first")
	tr.model.Play(llmtest.Steps(replies...))
	return tr
}

func serveStart(t *trial, flags ...string) *served {
	t.Helper()
	return serveLaunch(t, t.command(append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...))
}

func serveLaunch(t *trial, p *process) *served {
	t.Helper()
	s := &served{trial: t, process: p, client: new(http.Client)}
	s.process.Stderr = nil
	said, err := s.process.StderrPipe()
	t.must(cmp.Or(err, s.process.Start()))
	t.Cleanup(func() {
		if s.process.ProcessState == nil {
			_ = s.process.Wait() // the end of the test has killed it
		}
	})
	for lines := bufio.NewScanner(said); s.url == ""; {
		if !lines.Scan() {
			t.Fatalf("the server has ended: %s", &s.process.stderr)
		}
		fmt.Fprintln(&s.process.stderr, lines.Text())
		s.url = regexp.MustCompile(`https?://\S+`).FindString(lines.Text())
	}
	s.token = strings.TrimSpace(t.rein("serve", "token").exits(0).stdout)
	return s
}

// stop ends the server, which must go in good order unless it is killed.
func (s *served) stop(signal syscall.Signal) {
	s.Helper()
	s.must(s.process.Process.Signal(signal))
	if e := s.process.wait(); signal != syscall.SIGKILL {
		e.exits(0)
	}
}

var serveDescription = sync.OnceValue(func() gjson.Result {
	text, err := os.ReadFile("../../internal/front/serve/openapi.yaml")
	var description map[string]any
	if err = cmp.Or(err, yaml.Unmarshal(text, &description)); err != nil {
		panic(err)
	}
	return gjson.ParseBytes(bytes.ReplaceAll(jsonx.Encode(description), []byte("#/components/schemas/"), []byte("#/$defs/")))
})

// conforms fails the test unless data matches a schema of the description.
func (s *served) conforms(schema gjson.Result, data string) {
	s.Helper()
	if !schema.Exists() {
		s.Fatalf("the description has no schema for %s", data)
	}
	var whole jsonschema.Schema
	var value any
	s.must(json.Unmarshal(fmt.Appendf(nil, `{"allOf": [%s], "$defs": %s}`, schema.Raw, serveDescription().Get("components.schemas").Raw), &whole))
	resolved, err := whole.Resolve(nil)
	s.must(cmp.Or(err, json.Unmarshal([]byte(data), &value)))
	if err := resolved.Validate(value); err != nil {
		s.Errorf("%v\nin %.2000s", err, data)
	}
}

// request takes headers as names and values in turn.
func (s *served) request(method, path, body string, headers ...string) *http.Response {
	s.Helper()
	req, err := http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(body))
	s.must(err)
	req.Header.Set("Authorization", "Bearer "+s.token)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := s.client.Do(req)
	s.must(err)
	return resp
}

// call makes a request that must get this status, and returns the response's body.
func (s *served) call(status int, method, path, body string, headers ...string) string {
	s.Helper()
	resp := s.request(method, path, body, headers...)
	defer resp.Body.Close()
	if resp.StatusCode != status {
		got, _ := io.ReadAll(io.LimitReader(resp.Body, 300))
		s.Fatalf("%s %s: status %d, want %d: %s", method, path, resp.StatusCode, status, got)
	}
	got, err := io.ReadAll(resp.Body)
	s.must(err)
	pattern := regexp.MustCompile(`sessions/[^/]+`).ReplaceAllString(regexp.MustCompile(`questions/.+`).ReplaceAllString(path, "questions/{question}"), "sessions/{id}")
	operation := serveDescription().Get("paths").Map()[pattern].Get(strings.ToLower(method))
	response := operation.Get("responses." + strconv.Itoa(status))
	if status >= http.StatusBadRequest {
		response = serveDescription().Get("components.responses.Error")
	} else if body != "" {
		s.conforms(operation.Get("requestBody.content.application/json.schema"), body)
	}
	contentType, _, _ := strings.Cut(resp.Header.Get("Content-Type"), ";")
	if schema := response.Get("content." + contentType + ".schema"); contentType == "application/json" {
		s.conforms(schema, string(got))
	} else if !schema.Exists() && path != "/" {
		s.Errorf("the description of %s %s has no %s", method, path, contentType)
	}
	return string(got)
}

// create starts a session, and returns its path.
func (s *served) create(order args) string {
	s.Helper()
	return "/v1/sessions/" + gjson.Get(s.call(201, "POST", "/v1/sessions", string(jsonx.Encode(order))), "id").Str
}

func (s *served) send(path, text string) {
	s.Helper()
	s.call(202, "POST", path+"/messages", string(jsonx.Encode(args{"text": text})))
}

// serveStream is a client that follows a session.
type serveStream struct {
	*served
	lines *bufio.Reader
	ids   []int  // of the records so far
	seen  string // all the data so far
}

func (s *served) follow(path string, headers ...string) *serveStream {
	s.Helper()
	resp := s.request("GET", path+"/events", "", headers...)
	s.Cleanup(func() { resp.Body.Close() })
	equal(s.trial, resp.Header.Get("Content-Type"), "text/event-stream")
	return &serveStream{served: s, lines: bufio.NewReader(resp.Body)}
}

// until reads up to the first event of this kind whose data has all the parts.
func (c *serveStream) until(kind string, parts ...string) gjson.Result {
	c.Helper()
	for event := ""; ; {
		line, err := c.lines.ReadString('\n')
		if err != nil {
			c.Fatalf("no %s with %q came: %v\nthe last was %s", kind, parts, err, c.seen[max(0, len(c.seen)-2000):])
		}
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); field {
		case "id":
			c.ids = append(c.ids, int(gjson.Parse(value).Int()))
		case "event":
			event = value
		case "data":
			c.conforms(serveDescription().Get("components.schemas."+strings.ToUpper(event[:1])+event[1:]), value)
			found := event == kind
			for _, part := range parts {
				found = found && strings.Contains(value, part)
			}
			if c.seen += value + "\n"; found {
				return gjson.Parse(value)
			}
		}
	}
}

func (c *serveStream) idle() gjson.Result {
	c.Helper()
	return c.until("session", `"state":"idle"`)
}

// asked returns the session's next question.
func (c *serveStream) asked() gjson.Result {
	c.Helper()
	return c.until("session", `"state":"waiting"`).Get("questions.0")
}

func (s *served) answer(status int, path string, question gjson.Result, body string) {
	s.Helper()
	s.call(status, "POST", path+"/questions/"+question.Get("id").Str, body)
}

func serveWrite(name, content string) llmtest.Reply {
	return llmtest.Use(call("Write", args{"file_path": name, "content": content}))
}

// serveStall is a reply that starts with text, and never ends.
func serveStall(text string) llmtest.Reply { return llmtest.Reply{Text: text, Fault: llmtest.Stall} }
