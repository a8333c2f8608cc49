//go:build linux

package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"rein/llm/llmtest"
)

var serveCases = []benchCase{{"serve", serveMany}}

const (
	servedSessions = 200
	servedSteps    = 3 // of each session, once all have begun
	// A reply comes in so many pieces, this far apart.
	servedDeltas = 100
	servedPace   = 100 * time.Millisecond
)

// serveMany keeps 200 sessions at work, each in a worktree and a sandbox of its
// own, with a client that follows it. Each step streams a reply, reads a file and
// runs a command that writes one. Each piece of a reply holds the time at which
// the model sent it.
func serveMany(r *rig) {
	for i := range servedSteps + 1 {
		r.put(fmt.Sprintf("f%d.go", i), source(i, 200))
	}
	r.commit()
	var ended sync.WaitGroup
	begun, release := context.WithCancel(context.Background())
	r.model.Play(servedScript(begun, release))
	model := httptest.NewServer(paced(r.model))
	defer model.Close()
	defer release()
	c, stop := startServer(r, model.URL)
	defer stop()
	if r.err != nil {
		return
	}
	for i := range servedSessions {
		var made struct{ ID string }
		if r.err = json.NewDecoder(c.do("POST", "/v1/sessions", fmt.Sprintf(`{"prompt": "Task %d"}`, i))).Decode(&made); r.err != nil {
			return
		}
		ended.Go(func() { c.follow(made.ID) })
	}
	done := make(chan struct{})
	go func() { ended.Wait(); close(done) }()
	var own, helpers float64 // at the peak of their sum
	for running := true; running; {
		select {
		case <-done:
			running = false
		case <-time.After(time.Second):
		}
		if a, b := statusMB(c.pid, "VmRSS:"), descendantsMB(c.pid); a+b > own+helpers {
			own, helpers = a, b
		}
	}
	if r.expect(c.completed == servedSessions && len(c.delays) == servedSessions*servedSteps*servedDeltas, "every session to complete, and every piece to arrive"); r.err != nil {
		return
	}
	slices.Sort(c.delays)
	r.report("200 active sessions, rein", own)
	r.report("200 active sessions, sandbox helpers", helpers)
	r.report("200 active sessions, together", own+helpers)
	r.report("event delay, median", median(c.delays))
	r.report("event delay, 99th percentile", c.delays[len(c.delays)*99/100])
}

// servedScript holds each session, after its first command, until all are that far.
func servedScript(begun context.Context, release func()) llmtest.Script {
	var arrived atomic.Int32
	var released sync.Mutex
	return func(req *llmtest.Request) llmtest.Reply {
		step := min(strings.Count(string(req.Body), `"role":"assistant"`), servedSteps)
		reply := llmtest.Reply{Text: strings.Repeat("~", servedDeltas), Deltas: servedDeltas}
		switch step {
		case 0:
			reply.Text = ""
		case 1:
			if arrived.Add(1) == servedSessions {
				release()
			}
			<-begun.Done()
			released.Lock() // one by one over the length of a reply, since real sessions are not in step
			time.Sleep(servedDeltas * servedPace / servedSessions)
			released.Unlock()
		case servedSteps:
			return reply
		}
		file := fmt.Sprintf("f%d.go", step)
		reply.Calls = []llmtest.Call{{Name: "Read", Input: args{"file_path": file}}, {Name: "Bash", Input: args{"command": "wc -l " + file + " >> counts"}}}
		return reply
	}
}

// paced sends the model's replies slowly, with the time in place of each ~.
func paced(model http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		whole := httptest.NewRecorder()
		model.ServeHTTP(whole, req)
		w.Header()["Content-Type"] = whole.Header()["Content-Type"]
		w.WriteHeader(whole.Code)
		for event := range strings.SplitAfterSeq(whole.Body.String(), "\n\n") {
			if strings.Contains(event, `"~"`) {
				time.Sleep(servedPace)
				event = strings.Replace(event, "~", fmt.Sprintf("%d ", time.Now().UnixMicro()), 1)
			}
			fmt.Fprint(w, event)
			w.(http.Flusher).Flush()
		}
	}
}

// servedClient talks to rein serve.
type servedClient struct {
	pid        int
	url, token string

	mu        sync.Mutex
	delays    []time.Duration
	completed int
}

func startServer(r *rig, modelURL string) (c *servedClient, stop func()) {
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(r.binary, append([]string{"serve"}, args...)...)
		cmd.Dir, cmd.Env = r.dir, append(slices.Clip(r.env), "ANTHROPIC_BASE_URL="+modelURL)
		return cmd
	}
	token, tokenErr := command("token").Output()
	server := command("--listen", "127.0.0.1:0", "--daily-budget-usd", "10000")
	said, err := server.StderrPipe()
	if r.err = cmp.Or(r.err, tokenErr, err); r.err == nil {
		r.err = server.Start()
	}
	if r.err != nil {
		return nil, func() {}
	}
	lines := bufio.NewReader(said)
	first, _ := lines.ReadString('\n') // without it there is no address
	c = &servedClient{pid: server.Process.Pid, url: regexp.MustCompile(`http://\S+`).FindString(first), token: strings.TrimSpace(string(token))}
	r.expect(c.url != "", "an address in "+first)
	_, _ = lines.ReadString('\n') // on the token
	go func() { _, _ = io.Copy(os.Stderr, lines) }()
	return c, func() { r.err = cmp.Or(r.err, server.Process.Signal(syscall.SIGTERM), server.Wait()) }
}

// do returns the body of the response, which is empty after a failure.
func (c *servedClient) do(method, path, body string) io.ReadCloser {
	req, err := http.NewRequest(method, c.url+path, strings.NewReader(body))
	if err != nil {
		return http.NoBody
	}
	req.Header.Set("Authorization", "Bearer "+c.token)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return http.NoBody
	}
	if resp.StatusCode >= http.StatusBadRequest {
		defer resp.Body.Close()
		_, _ = io.Copy(os.Stderr, resp.Body)
		return http.NoBody
	}
	return resp.Body
}

// follow notes how long each piece took from the model to here, whether it came
// as a delta or only with its reply's record.
func (c *servedClient) follow(id string) {
	body := c.do("GET", "/v1/sessions/"+id+"/events", "")
	defer body.Close()
	lines, seen := bufio.NewScanner(body), 0
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		var e struct {
			Text, From, State string
			Message           struct{ Content []struct{ Text string } }
			Stop              struct{ Reason string }
		}
		data, ok := strings.CutPrefix(lines.Text(), "data: ")
		if now := time.Now(); ok && json.Unmarshal([]byte(data), &e) == nil {
			if e.From == "model" {
				e.Text = e.Message.Content[0].Text
			}
			c.mu.Lock()
			for stamp := range strings.FieldsSeq(e.Text) {
				if sent, err := strconv.Atoi(stamp); err == nil && sent > seen {
					seen, c.delays = sent, append(c.delays, now.Sub(time.UnixMicro(int64(sent))))
				}
			}
			if e.State == "idle" && e.Stop.Reason == "completed" {
				c.completed++
			}
			c.mu.Unlock()
		}
		if e.State == "idle" || e.State == "waiting" {
			return
		}
	}
}
