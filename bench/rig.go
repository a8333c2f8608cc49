//go:build linux

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"rein/llm/llmtest"
)

// rig is rein in a throw-away home, with a model that notes when it is asked.
// After a failure, which it keeps in err, it runs nothing more.
type rig struct {
	binary, home, dir string
	env               []string
	model             *llmtest.Server
	front             *httptest.Server
	err               error

	last atomic.Pointer[llmtest.Request]

	mu   sync.Mutex
	pid  int
	idle time.Time // since when the model has been waiting for rein
	now  result
}

// result is one run of rein.
type result struct {
	// gaps[i] is the time from the end of reply i-1, or from the start, until
	// request i had arrived.
	gaps      []time.Duration
	wall, cpu time.Duration
	peakMB    float64
	helperMB  float64 // only from runAtOnce
	last      *llmtest.Request
}

func newRig(binary, home string) *rig {
	r := &rig{binary: binary, home: home, dir: filepath.Join(home, "project")}
	r.model, r.err = llmtest.Start(llmtest.Steps())
	r.front = httptest.NewServer(r)
	r.env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "SHELL=/bin/bash", "ANTHROPIC_API_KEY=made-up-key", "ANTHROPIC_BASE_URL=" + r.front.URL}
	r.put("README.md", "# Sample\n")
	r.commit()
	return r
}

func (r *rig) close() {
	r.front.Close()
	if r.model != nil {
		r.model.Close()
		r.expect(len(r.model.Refused()) == 0, "no invalid request")
	}
}

func (r *rig) expect(ok bool, what string) {
	if !ok && r.err == nil {
		r.err = fmt.Errorf("expected %s", what)
	}
}

func (r *rig) put(name, content string) {
	path := filepath.Join(r.dir, name)
	r.err = cmp.Or(r.err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
}

func (r *rig) commit() {
	r.git("init", "-q")
	r.git("add", "-A")
	r.git("-c", "gc.auto=0", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "commit", "-qm", "files")
}

func (r *rig) git(args ...string) {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = r.dir, r.env
	r.err = cmp.Or(r.err, cmd.Run())
}

func (r *rig) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body) // a short one is refused as invalid
	arrived := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.now.gaps = append(r.now.gaps, arrived.Sub(r.idle))
	req.Body = io.NopCloser(bytes.NewReader(body))
	// The reply is made first, so that the server's own time is not counted.
	reply := httptest.NewRecorder()
	r.model.ServeHTTP(reply, req)
	r.now.peakMB = max(r.now.peakMB, peakMB(r.pid))
	w.Header()["Content-Type"] = reply.Header()["Content-Type"]
	w.WriteHeader(reply.Code)
	r.idle = time.Now()
	_, _ = w.Write(reply.Body.Bytes()) // if rein has gone, its exit status says so
}

// peakMB reads the high-water mark of the process itself. The one in rusage
// would include this program's, from before the exec.
func peakMB(pid int) float64 { return statusMB(pid, "VmHWM:") }

func statusMB(pid int, field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), field)
	var kb float64
	_, _ = fmt.Sscan(rest, &kb) // zero once the process has gone
	return kb / 1024
}

// run runs rein -p to a successful end.
func (r *rig) run(script llmtest.Script, flags ...string) result {
	if r.err != nil {
		return result{gaps: make([]time.Duration, 10_000), last: new(llmtest.Request)}
	}
	r.model.Play(func(req *llmtest.Request) llmtest.Reply { r.last.Store(req); return script(req) })
	var stderr bytes.Buffer
	cmd := exec.Command(r.binary, append([]string{"-p", firstWords}, flags...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = r.dir, r.env, &stderr
	began := time.Now()
	r.mu.Lock()
	r.now, r.idle = result{}, began
	if r.err = cmd.Start(); r.err == nil {
		r.pid = cmd.Process.Pid
	}
	r.mu.Unlock()
	if err := cmp.Or(r.err, cmd.Wait()); err != nil {
		r.err = fmt.Errorf("%w: %s", err, stderr.Bytes()[max(0, stderr.Len()-1000):])
		return r.run(script)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.now.last = r.last.Load()
	r.now.wall, r.now.cpu = time.Since(began), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
	return r.now
}

// runAtOnce is run for agents that ask at the same time. It gives no gaps.
func (r *rig) runAtOnce(script llmtest.Script, flags ...string) result {
	env := r.env
	defer func() { r.env = env }()
	r.env = append(slices.Clip(env), "ANTHROPIC_BASE_URL="+r.model.URL)
	return r.run(func(req *llmtest.Request) llmtest.Reply {
		r.mu.Lock()
		r.now.peakMB, r.now.helperMB = max(r.now.peakMB, peakMB(r.pid)), max(r.now.helperMB, descendantsMB(r.pid))
		r.mu.Unlock()
		return script(req)
	}, flags...)
}

const firstWords = "Do the task, and keep the public API as it is."

// starts returns the medians of 15 runs of one question.
func (r *rig) starts(flags ...string) (firstRequest, wall time.Duration, peak float64) {
	var gaps, walls []time.Duration
	var peaks []float64
	for range 15 {
		res := r.run(llmtest.Steps(), flags...)
		gaps, walls, peaks = append(gaps, res.gaps[0]), append(walls, res.wall), append(peaks, res.peakMB)
	}
	return median(gaps), median(walls), median(peaks)
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (r *rig) report(name string, value any) {
	switch v := value.(type) {
	case time.Duration:
		value = fmt.Sprintf("%.1f ms", v.Seconds()*1000)
	case float64:
		value = fmt.Sprintf("%.1f MB", v)
	case cost:
		value = fmt.Sprintf("%7.1f ms %8.1f ms of CPU %6.1f MB", v.wall.Seconds()*1000, v.cpu.Seconds()*1000, v.peakMB)
	}
	if r.err == nil {
		fmt.Printf("  %-44s %10v\n", name, value)
	}
}
