package job

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"rein/agent"
	"rein/internal/crew"
	"rein/internal/jsonx"
	"rein/internal/proptest"
	"rein/llm"
	"rein/session"
)

// rig is an agent whose model makes the calls that it is handed, one to a step.
type rig struct {
	testing.TB
	*Table
	agent *agent.Agent
	calls []llm.Block
	steps int
	seen  string // all that the last request held
}

func newRig(t testing.TB, standby bool) *rig {
	r := &rig{TB: t, Table: New(standby, nil)}
	type input struct{ Seconds int }
	work := agent.NewTool("Work", "", nil, func(_ context.Context, _ *agent.Call, in input) (agent.Result, error) {
		return agent.Text(r.work(time.Duration(in.Seconds) * time.Second)), nil
	})
	log, err := session.Store(t.TempDir()).Create("/")
	r.must(err)
	r.agent, err = agent.New(agent.Config{Model: r, Log: log, Mechanisms: []agent.Mechanism{{Tools: []*agent.Tool{work}}, r.Mechanism()}})
	r.must(err)
	t.Cleanup(func() { r.must(r.agent.Close()) })
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// work starts a job that takes so long on the test's own clock.
func (r *rig) work(takes time.Duration) string {
	id, err := r.Start(r.agent, crew.Work{Label: "work", Progress: func() string { return "halfway" }, Run: func(ctx context.Context) (string, bool) {
		select {
		case <-time.After(takes):
			return "finding after " + takes.String() + ".", false
		case <-ctx.Done():
			return "cut short", true
		}
	}})
	r.must(err)
	return id
}

func (*rig) Info() llm.Info { return llm.Info{ID: "rig"} }

func (r *rig) Stream(_ context.Context, req llm.Request) (*llm.Message, error) {
	r.steps, r.seen = r.steps+1, string(jsonx.Encode(req.Messages))
	reply := &llm.Message{Role: llm.Assistant, Stop: llm.EndTurn, Content: []llm.Block{llm.Text("done")}}
	if len(r.calls) > 0 {
		reply.Content, r.calls = r.calls[:1], r.calls[1:]
	}
	return reply, nil
}

// run takes calls written as NAME INPUT.
func (r *rig) run(calls ...string) agent.Reason {
	for _, c := range calls {
		name, input, _ := strings.Cut(c, " ")
		r.calls = append(r.calls, llm.Block{Type: llm.CallBlock, ID: session.NewID(), Name: name, Input: []byte(input)})
	}
	r.agent.Send(agent.Prompt("go"))
	return r.agent.Run(r.Context()).Reason
}

func (r *rig) saw(text string, times int) {
	r.Helper()
	if got := strings.Count(r.seen, text); got != times {
		r.Fatalf("the model saw %q %d times, want %d: %s", text, got, times, r.seen)
	}
}

// woken reports whether anything wakes the agent within a day.
func (r *rig) woken() bool {
	ctx, cancel := context.WithTimeout(r.Context(), 24*time.Hour)
	defer cancel()
	return r.agent.Wait(ctx) == nil
}

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestWorkWakesAnAgentThatStandsBy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, began := newRig(t, true), time.Now()
		r.run(`Work {"Seconds":60}`, `TaskOutput {"task_id":"job-1","block":false}`)
		r.saw("halfway", 1)
		if kept := r.keep(); time.Since(began) > 0 || !strings.Contains(kept, "job-1 (work)") {
			t.Fatalf("the run took %v, and keeps %q", time.Since(began), kept)
		}
		if !r.woken() || time.Since(began) != time.Minute {
			t.Fatalf("waited for %v", time.Since(began))
		}
		r.agent.Run(t.Context())
		r.saw("finding", 1)
		if r.woken() || r.keep() != "" {
			t.Fatal("the job lingers")
		}
	})
}

func TestInterruptCancelsOnlyTheWorkOfItsRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, true)
		r.run(`Work {"Seconds":1000000}`)
		time.AfterFunc(time.Second, r.agent.Interrupt)
		r.run(`Work {"Seconds":60}`, `TaskOutput {"task_id":"job-2"}`)
		if woken, list := r.woken(), r.List(); woken || list[0].State != Running || list[1].State != Stopped {
			t.Fatalf("woken: %v; %v", woken, list)
		}
		r.must(r.Stop("job-1"))
		if r.woken() {
			t.Fatal("stopping a job woke the agent")
		}
		r.run()
		r.saw("cut short", 2)
		r.saw("stopped by the user", 1)
	})
}

func TestPanicInWorkIsItsFailure(t *testing.T) {
	r := newRig(t, false)
	_, err := r.Start(r.agent, crew.Work{Run: func(context.Context) (string, bool) { panic("oops") }})
	r.must(err)
	r.run()
	r.saw("failed inside rein: oops", 1)
	r.run(`TaskOutput {"task_id":"job-1","input":"x"}`)
	r.saw("this job is an agent", 1)
	r.saw("did not outlast", 0)
}

func TestEachReportArrivesBeforeTheRunEnds(t *testing.T) {
	proptest.Check(t, func(p *rapid.T) {
		takes := rapid.SliceOfNDistinct(rapid.IntRange(0, 40), 1, 8, rapid.ID).Draw(p, "seconds")
		var calls []string
		for i, seconds := range takes {
			calls = append(calls, fmt.Sprintf(`Work {"Seconds":%d}`, seconds))
			if wait := rapid.IntRange(-10, 20).Draw(p, "wait"); wait >= 0 {
				calls = append(calls, fmt.Sprintf(`TaskOutput {"task_id":"job-%d","timeout":%d}`, i+1, wait*1000))
			}
		}
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, false)
			if reason := r.run(calls...); reason != agent.Completed || r.woken() {
				t.Fatalf("%s, or woken afterwards", reason)
			}
			for _, seconds := range takes {
				// The model may ask for a report again, but is not sent it again.
				finding := fmt.Sprintf("finding after %v.", time.Duration(seconds)*time.Second)
				first := strings.Index(r.seen, finding)
				if first < 0 || strings.Contains(r.seen[first+1:], finding+`\n</job-report>`) {
					t.Fatalf("%q in %s", finding, r.seen)
				}
			}
			r.saw("did not outlast", 0)
		})
	})
}

func TestEndedJobsAreForgotten(t *testing.T) {
	r := newRig(t, false)
	for range 2 * maxEnded {
		r.work(0)
		r.run()
	}
	if list := r.List(); len(list) != maxEnded || list[maxEnded-1].ID != "job-200" {
		t.Fatalf("%d jobs are remembered", len(list))
	}
}
