package cron

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"rein/agent"
	"rein/internal/config"
	"rein/llm"
	"rein/session"
)

func (r *rig) add(cfg *config.Config, cron string) Job {
	r.Helper()
	j, err := NewJob(cron, "Look at the build.", false)
	r.must(err)
	j.Terms.Dir = cfg.Dir
	j, err = Add(r.Context(), cfg, j)
	r.must(err)
	return j
}

// runner's agents spend $1.50 on each reply.
func (r *rig) runner() *Runner {
	meter := agent.Mechanism{WrapModel: func(ctx context.Context, step *agent.Step, next agent.ModelFunc) (*llm.Message, error) {
		reply, err := next(ctx, step)
		if err == nil {
			err = step.Agent.Record(session.Spent.New(session.Spend{USD: new(1.5)}))
		}
		return reply, err
	}}
	return &Runner{Env: r.env, poll: 59 * time.Minute, OnError: func(err error) { r.Error(err) },
		Dollars: func(s session.Spend) float64 { return *s.USD },
		Open: func(t Terms, _ []string) (*agent.Agent, error) {
			log, err := r.cfg.Sessions().Create(t.Dir)
			if err != nil {
				return nil, err
			}
			return r.newAgent(log, meter)
		}}
}

func (r *rig) serve(runner *Runner) (stop func()) {
	return r.background(func(ctx context.Context) {
		if err := runner.Serve(ctx, r.cfg); err != nil {
			r.Error(err)
		}
	})
}

// ended checks how the runs ended, the oldest first, and returns them.
func (r *rig) ended(want ...agent.Reason) []Run {
	r.Helper()
	runs, err := Runs(r.Context(), r.cfg)
	r.must(err)
	slices.Reverse(runs)
	if !slices.EqualFunc(runs, want, func(run Run, reason agent.Reason) bool { return run.Reason == reason }) {
		r.Fatalf("the runs are %+v, want %v", runs, want)
	}
	return runs
}

func TestDurableJobAcrossDaylightSavingAndRestarts(t *testing.T) {
	onFakeClock(t, "2027-11-06 00:00", func(r *rig) {
		r.add(r.cfg, "TZ=America/New_York 30 1 * * *")
		stop := r.serve(r.runner())
		r.until("2027-11-07 06:10") // between the two 01:30s
		stop()
		stop = r.serve(r.runner())
		r.until("2027-11-08 12:00")
		stop()
		r.wasAsked("11-06 05:30", "11-07 05:30", "11-08 06:30")

		r.until("2027-12-01 12:00")
		r.serve(r.runner())
		r.until("2027-12-02 12:00")
		r.wasAsked("12-01 12:00", "12-02 06:30")
	})
}

func TestManyRunnersFireOnceAndNeverOverlap(t *testing.T) {
	onFakeClock(t, "2027-01-01 12:00", func(r *rig) {
		r.add(r.cfg, "@every 10m")
		r.settings(`{"cron": {"dailyBudgetUsd": 100}}`)
		r.answer(func(ctx context.Context, req llm.Request) (*llm.Message, error) {
			if !slices.ContainsFunc(req.Messages, func(m *llm.Message) bool { return m.Role == llm.Assistant }) {
				return calling("Work", map[string]any{}), nil
			}
			sleep(ctx, 25*time.Minute) // by now the job has its next time, and that passes
			return done(), nil
		})
		if Served(r.cfg) {
			r.Error("served with no runner")
		}
		for range 4 {
			runner := r.runner()
			runner.poll = 7 * time.Minute
			r.serve(runner)
			time.Sleep(time.Minute)
		}
		r.until("2027-01-01 13:10")
		r.wasAsked("01-01 12:10", "01-01 12:10", "01-01 12:35", "01-01 12:35", "01-01 13:00", "01-01 13:00")
		r.ended(agent.Completed, agent.Completed, "")
		if !Served(r.cfg) {
			r.Error("not served")
		}
	})
}

func TestProjectsDoNotHoldEachOtherUp(t *testing.T) {
	onFakeClock(t, "2027-01-01 12:00", func(r *rig) {
		damaged, runner := r.project(), r.runner()
		r.add(damaged, "@in 1m")
		r.must(os.WriteFile(filepath.Join(damaged.ProjectState, "state.db"), []byte(strings.Repeat("junk", 2000)), 0o600))
		errs := make(chan error, 10)
		runner.OnError = func(err error) { errs <- err }
		r.add(r.cfg, "@in 10m")
		r.takes(50 * time.Minute)
		r.add(r.project(), "@in 20m")
		removed := r.add(r.project(), "@in 30m")
		r.serve(runner)
		r.until("2027-01-01 12:25")
		_, _ = Remove(r.Context(), r.cfg, removed.ID) // the times below tell
		r.add(r.project(), "@in 2h")
		r.until("2027-01-01 16:00")
		r.wasAsked("01-01 12:10", "01-01 12:20", "01-01 14:25")
		if len(errs) != 1 {
			r.Fatalf("%d errors, want the one", len(errs))
		}
		r.has((<-errs).Error(), "damaged")
	})
}

func TestAStartThatFailsIsTriedAgainEverLater(t *testing.T) {
	onFakeClock(t, "2027-01-01 12:00", func(r *rig) {
		r.add(r.cfg, "@in 0s")
		r.answer(func(context.Context, llm.Request) (*llm.Message, error) { return nil, errors.New("no network") })
		runner := r.runner()
		runner.poll = 50 * time.Second
		r.serve(runner)
		r.until("2027-01-01 12:05")
		r.answer(nil)
		r.until("2027-01-01 13:00")
		r.wasAsked("01-01 12:00", "01-01 12:01", "01-01 12:03", "01-01 12:07")
		r.has(r.ended(agent.Failed, agent.Failed, agent.Failed, agent.Completed)[0].Detail, "no network", "due again")
	})
}

func TestStoppingTheRunnerLosesNothing(t *testing.T) {
	onFakeClock(t, "2027-01-01 12:00", func(r *rig) {
		r.add(r.cfg, "@in 0s")
		r.takes(10 * time.Minute)
		stop := r.serve(r.runner())
		r.until("2027-01-01 12:05")
		stop()
		r.must(r.runner().FireDue(r.Context(), r.cfg))
		r.must(r.runner().FireDue(r.Context(), r.cfg))
		r.wasAsked("01-01 12:00", "01-01 12:05")
		r.ended(agent.Interrupted, agent.Completed)
	})
}

func TestTheDaysBudgetHoldsAJob(t *testing.T) {
	onFakeClock(t, "2027-01-01 12:00", func(r *rig) {
		r.settings(`{"cron": {"dailyBudgetUsd": 4}}`)
		r.add(r.cfg, "@every 1h")
		stop := r.serve(r.runner())
		r.until("2027-01-01 20:00")
		stop()
		r.serve(r.runner())
		r.until("2027-01-02 13:30")
		r.wasAsked("01-01 13:00", "01-01 14:00", "01-02 13:00")
		r.has(r.ended(agent.Completed, agent.Completed, held, agent.Completed)[2].Detail, "$2", "$4", "cron.dailyBudgetUsd")
	})
}

func TestARunHasATimeLimit(t *testing.T) {
	onFakeClock(t, "2027-01-01 12:00", func(r *rig) {
		r.settings(`{"cron": {"timeoutMinutes": 5}}`)
		r.add(r.cfg, "@in 0s")
		r.takes(day)
		r.must(r.runner().FireDue(r.Context(), r.cfg))
		r.has(r.ended(timedOut)[0].Detail, "5m")
		if !time.Now().Equal(utc("2027-01-01 12:05")) {
			r.Errorf("it ended at %v", time.Now())
		}
	})
}

func BenchmarkIdlePoll(b *testing.B) {
	cfg, err := config.Load(config.Options{Dir: b.TempDir(), Env: []string{"HOME=" + b.TempDir()}})
	if err != nil {
		b.Fatal(err)
	}
	if _, err := Add(b.Context(), cfg, Job{Cron: "@daily", Next: time.Now().Add(day)}); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if err := new(Runner).FireDue(b.Context(), cfg); err != nil {
			b.Fatal(err)
		}
	}
}
