package cron

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"rein/agent"
	"rein/internal/config"
	"rein/llm"
	"rein/session"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a home, a project and a model, on a fake clock.
type rig struct {
	*testing.T
	env []string
	cfg *config.Config

	mu    sync.Mutex
	asked []string // when the model got a request
	// reply, if set, answers in place of "done".
	reply func(context.Context, llm.Request) (*llm.Message, error)
}

// onFakeClock runs test from the time start, in UTC.
func onFakeClock(t *testing.T, start string, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, env: []string{"HOME=" + t.TempDir()}}
		r.cfg = r.project()
		r.until(start)
		test(r)
	})
}

func (r *rig) project() *config.Config {
	cfg, err := config.Load(config.Options{Dir: r.TempDir(), Env: r.env})
	r.must(err)
	return cfg
}

func (r *rig) settings(json string) {
	r.must(os.MkdirAll(r.cfg.UserDir, 0o700))
	r.must(os.WriteFile(filepath.Join(r.cfg.UserDir, "settings.json"), []byte(json), 0o600))
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) until(moment string) {
	time.Sleep(time.Until(utc(moment)))
	synctest.Wait()
}

// wasAsked checks the times of the requests since the last check.
func (r *rig) wasAsked(want ...string) {
	r.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.asked, want) {
		r.Errorf("the model was asked at %q, want %q", r.asked, want)
	}
	r.asked = nil
}

func (r *rig) has(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("%q is missing from %q", part, text)
		}
	}
}

func (r *rig) answer(reply func(context.Context, llm.Request) (*llm.Message, error)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reply = reply
}

// takes makes each reply take so long.
func (r *rig) takes(d time.Duration) {
	r.answer(func(ctx context.Context, _ llm.Request) (*llm.Message, error) {
		if !sleep(ctx, d) {
			return nil, ctx.Err()
		}
		return done(), nil
	})
}

func done() *llm.Message {
	return &llm.Message{Role: llm.Assistant, Content: []llm.Block{llm.Text("done")}, Stop: llm.EndTurn}
}

func calling(tool string, input map[string]any) *llm.Message {
	return &llm.Message{Role: llm.Assistant, Content: []llm.Block{{Type: llm.CallBlock, ID: session.NewID(), Name: tool, Input: []byte(encode(input))}}}
}

func (*rig) Info() llm.Info { return llm.Info{ID: "fake"} }

func (r *rig) Stream(ctx context.Context, req llm.Request) (*llm.Message, error) {
	r.mu.Lock()
	r.asked = append(r.asked, time.Now().UTC().Format("01-02 15:04"))
	reply := r.reply
	r.mu.Unlock()
	if reply != nil {
		return reply(ctx, req)
	}
	return done(), nil
}

func (r *rig) newAgent(log *session.Log, mechanisms ...agent.Mechanism) (*agent.Agent, error) {
	return agent.New(agent.Config{Model: r, Log: log, Mechanisms: mechanisms})
}

// background runs work until the function that it returns is called, or the test ends.
func (r *rig) background(work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(r.Context())
	var wg sync.WaitGroup
	wg.Go(func() { work(ctx) })
	stop = func() { cancel(); wg.Wait() }
	r.Cleanup(stop)
	return stop
}
