//go:build unix

// Package fleet tests rein-fleet against a real Temporal and a real S3 server.
package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"rein/llm/llmtest"
)

var program string

func TestMain(m *testing.M) {
	if os.Getenv("REIN_INTEROP_DIR") == "" {
		fmt.Println("skipped: REIN_INTEROP_DIR is not set. scripts/interop sets it")
		return
	}
	dir, err := os.MkdirTemp("", "fleet-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	program = filepath.Join(dir, "rein-fleet")
	build := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-s -w", "-o", program, "./cmd/rein-fleet")
	build.Dir = "../../.."
	if out, err := build.CombinedOutput(); err != nil {
		panic(string(out))
	}
	m.Run()
}

const (
	keyPrefix = "sk-made-up-for-worker-"
	s3Secret  = "made-up-s3-secret"
)

// rig is a fleet in a throw-away home, with a git server and a scripted model.
type rig struct {
	*testing.T
	top, repo, address string
	env                []string
	model              *llmtest.Server
}

func newRig(t *testing.T) *rig {
	t.Helper()
	top, err := os.MkdirTemp("", "fleet-")
	r := &rig{T: t, top: top, address: "127.0.0.1:" + freePort(t)}
	r.must(err)
	t.Cleanup(func() { os.RemoveAll(top) })
	r.model, err = llmtest.Start(llmtest.Steps())
	r.must(err)
	t.Cleanup(func() {
		r.model.Close()
		if refused := r.model.Refused(); len(refused) > 0 {
			t.Errorf("invalid requests: %q", refused)
		}
	})
	r.env = []string{
		"HOME=" + filepath.Join(top, "home"), "PATH=" + filepath.Join(os.Getenv("REIN_INTEROP_DIR"), "fleet", "bin") + ":" + filepath.Dir(program) + ":" + os.Getenv("PATH"),
		"TEMPORAL_ADDRESS=" + r.address, "TEMPORAL_VERSION_CHECK_DISABLED=1", "ANTHROPIC_BASE_URL=" + r.model.URL, "OLLAMA_HOST=127.0.0.1:0", "LLAMA_ARG_PORT=0",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=made-up-id", "AWS_SECRET_ACCESS_KEY=" + s3Secret, "AWS_REGION=us-east-1",
	}
	r.sh(`mkdir home; git config --global user.name Test; git config --global user.email test@example.com
		git init -qb main project; cd project; echo start >log.txt; git add -A; git commit -qm start
		git clone -q --bare . ../origin.git; git -C ../origin.git config http.receivepack true`)
	git, err := exec.LookPath("git")
	r.must(err)
	server := httptest.NewServer(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + top, "GIT_HTTP_EXPORT_ALL=1"}})
	t.Cleanup(server.Close)
	r.repo = server.URL + "/origin.git"
	return r
}

func freePort(t *testing.T) string {
	t.Helper()
	l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	return fmt.Sprint(l.Addr().(*net.TCPAddr).Port)
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// hangLimit only keeps a hung test from hanging the rest. It asserts no speed.
const hangLimit = 8 * time.Minute

// try runs a script as the user would, and returns what it prints.
func (r *rig) try(script string) (string, error) {
	ctx, cancel := context.WithTimeout(r.Context(), hangLimit)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "bash", "-ec", script)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = r.top, r.env, &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", script, err, out, &stderr)
	}
	return string(out), err
}

func (r *rig) sh(script string) string {
	r.Helper()
	out, err := r.try(script)
	r.must(err)
	return out
}

func (r *rig) has(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("%q is not in %q", part, text)
		}
	}
}

// until returns once a script succeeds.
func (r *rig) until(script string) {
	r.Helper()
	for began := time.Now(); ; time.Sleep(200 * time.Millisecond) {
		if _, err := r.try(script); err == nil {
			return
		} else if time.Since(began) > hangLimit/4 {
			r.Fatal(err)
		}
	}
}

// process is one that the test has started. Its output is shown if the test fails.
type process struct {
	*os.Process
	log   string
	ended chan struct{}
	err   error
}

func (r *rig) start(env []string, args ...string) *process {
	r.Helper()
	log, err := os.CreateTemp(r.top, "log-")
	r.must(err)
	defer log.Close()
	cmd := exec.CommandContext(context.Background(), "env", args...) // which looks in the rig's PATH
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = r.top, slices.Concat(r.env, env), log, log
	r.must(cmd.Start())
	p := &process{Process: cmd.Process, log: log.Name(), ended: make(chan struct{})}
	go func() { p.err = cmd.Wait(); close(p.ended) }()
	r.Cleanup(func() {
		_, _ = p.Signal(syscall.SIGCONT), p.Signal(syscall.SIGTERM) // it may have ended
		select {
		case <-p.ended:
		case <-time.After(20 * time.Second):
			_ = p.Kill()
		}
		if text, _ := os.ReadFile(p.log); r.Failed() {
			r.Logf("%s:\n%s", args, text[max(0, len(text)-3000):])
		}
	})
	return p
}

// temporal starts the dev server, and returns the address of its metrics.
func (r *rig) temporal() string {
	r.Helper()
	_, port, _ := net.SplitHostPort(r.address)
	metrics := freePort(r.T)
	p := r.start(nil, "temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port, "--metrics-port", metrics,
		"--log-level", "error", "--dynamic-config-value", "frontend.enableServerVersionCheck=false")
	r.until("grep -q Metrics: " + p.log) // it answers sooner, but may fail to start if it is given work by then
	return "http://127.0.0.1:" + metrics + "/metrics"
}

// worker starts one whose requests to the model carry its name in their key.
func (r *rig) worker(name string, flags ...string) *process {
	r.Helper()
	p := r.start([]string{"ANTHROPIC_API_KEY=" + keyPrefix + name}, append([]string{"rein-fleet", "worker"}, flags...)...)
	r.until("grep -q 'waiting for jobs' " + p.log)
	return p
}

func workerOf(q *llmtest.Request) string {
	return strings.TrimPrefix(q.Header.Get("X-Api-Key"), keyPrefix)
}

// meter counts the requests to the S3 server by their method, and the bytes sent to it.
type meter struct {
	mu     sync.Mutex
	counts map[string]float64
}

func (m *meter) take() (counts map[string]float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	counts, m.counts = m.counts, map[string]float64{}
	return counts
}

// useS3 makes rclone's S3 server the store. It checks each request's signature.
func (r *rig) useS3() *meter {
	r.Helper()
	address := "127.0.0.1:" + freePort(r.T)
	r.sh("mkdir -p s3/bucket")
	p := r.start([]string{"AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY="}, "rclone", "serve", "s3", "--addr", address, "--auth-key", "made-up-id,"+s3Secret, "s3")
	r.until("grep -q 'Starting s3 server' " + p.log)
	m, proxy := &meter{counts: map[string]float64{}}, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
		m.mu.Lock()
		if m.counts["bytes put"] += float64(max(q.ContentLength, 0)); q.URL.Query().Has("list-type") {
			m.counts["LIST"]++
		} else {
			m.counts[q.Method]++
		}
		m.mu.Unlock()
		proxy.ServeHTTP(w, q)
	}))
	r.Cleanup(server.Close)
	r.env = append(r.env, "REIN_FLEET_STORE=s3://bucket?use_path_style=true&prefix=team/&endpoint="+server.URL)
	return m
}

// status is what the tests need of rein-fleet status --json.
type status struct {
	ID, State, Reason, Checkpoint, Commit string
	Steps                                 int
	USD                                   float64
	Jobs                                  []status
}

// end waits for something to end, in whatever way.
func (r *rig) end(id string) (s status) {
	r.Helper()
	out, err := r.try("rein-fleet status --wait --json " + id)
	if json.Unmarshal([]byte(out), &s) != nil || (err == nil) != (s.State == "succeeded") {
		r.Fatalf("%s: %v", out, err)
	}
	return s
}

func bash(command string) llmtest.Reply {
	return llmtest.Reply{Thinking: "Next.", Calls: []llmtest.Call{{Name: "Bash", Input: map[string]any{"command": command}}}}
}

// stepOf is how many of a conversation's calls have succeeded.
func stepOf(q *llmtest.Request) int {
	return bytes.Count(q.Body, []byte(`"tool_result"`)) - bytes.Count(q.Body, []byte(`"is_error":true`))
}
