package cron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/config"
	"rein/session"
)

// jobVariable holds the job's id in the environment of its run.
const jobVariable = "REIN_CRON_JOB"

const unattended = "This is a run of the scheduled job %s, and it is now %s. Nobody is watching: questions get no answer, " +
	"and whatever needs approval is refused. Do what you can, and end with a short report."

// attempt is one try at a job that is due.
//
// The job stays due until the model's first reply, and is moved on before any
// call in that reply runs. So a try that dies earlier has had no tool do
// anything and is made again, and one that dies later is never repeated.
type attempt struct {
	*Runner
	store store
	ctx   context.Context // for the store: it outlasts the run
	job   Job
	run   Run
	moved bool  // the job has its next time
	err   error // the first write to the store that failed
}

// fire makes an attempt. It fails only if the store does.
func (r *Runner) fire(ctx context.Context, s store, j Job) (err error) {
	t := &attempt{Runner: r, store: s, ctx: context.WithoutCancel(ctx), job: j}
	// Counted first, so that a job which kills its runner is also tried ever less often.
	t.job.Tries, t.job.Next = j.Tries+1, time.Now().Add(backoff(j.Tries))
	if err := s.saveJob(t.ctx, t.job); err != nil {
		return err
	}
	if t.run, err = s.newRun(t.ctx, j); err != nil {
		return err
	}
	if err := t.start(ctx); err != nil {
		t.run.Stop = agent.Stop{Reason: agent.Failed, Detail: err.Error()}
	}
	if !t.moved {
		if t.job.Next = time.Now(); ctx.Err() == nil {
			t.job.Next = t.job.Next.Add(backoff(t.job.Tries))
		}
		t.check(s.saveJob(t.ctx, t.job))
		t.run.Detail += " (It had not begun, so it is due again at " + Stamp(t.job.Next) + ".)"
	}
	t.check(s.saveRun(t.ctx, t.run))
	r.report(t.run)
	return t.err
}

// backoff is the pause after so many starts that came to nothing.
func backoff(tries int) time.Duration {
	if tries == 0 {
		return 0
	}
	return min(time.Minute<<min(tries-1, 6), time.Hour)
}

// start runs the job if the budget allows. It fails if there can be no run.
func (t *attempt) start(ctx context.Context) error {
	env := append(slices.Clone(t.Env), jobVariable+"="+t.job.ID)
	cfg, err := config.Load(config.Options{Dir: t.job.Terms.Dir, Env: env})
	if err != nil {
		return err
	}
	l, err := readLimits(cfg)
	if err != nil {
		return err
	}
	terms := t.job.Terms
	if terms.USD, err = l.budget(t.job); err != nil {
		return err
	}
	if _, err := t.job.following(time.Now()); err != nil {
		return fmt.Errorf("its schedule cannot be used: %w", err)
	}
	free, err := t.store.spentBelow(t.ctx, l.dailyUSD-terms.USD)
	if err != nil {
		return err
	}
	if !free.IsZero() {
		t.run.Stop = agent.Stop{Reason: held, Detail: fmt.Sprintf("Less than this run's $%g is left of the day's $%g, so it waits until %s. "+
			"cron.dailyBudgetUsd in the settings changes that.", terms.USD, l.dailyUSD, Stamp(free))}
		t.moveTo(free)
		return nil
	}
	a, err := t.Open(terms, env)
	if err != nil {
		return err
	}
	t.attend(ctx, a, time.Duration(l.minutes*float64(time.Minute)))
	return nil
}

// attend sees the agent through its run, and closes it.
func (t *attempt) attend(ctx context.Context, a *agent.Agent, timeout time.Duration) {
	t.run.Session = a.ID()
	t.check(t.store.saveRun(t.ctx, t.run))
	t.report(t.run)

	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	a.Listen(func(e agent.Event) {
		if t.follow(a, e); t.err != nil {
			cancel() // what cannot be counted must not go on
		}
	})
	a.Send(agent.Prompt(t.job.Prompt))
	a.Tell(name, fmt.Sprintf(unattended, t.job.ID, Stamp(time.Now())))
	outcome := a.Run(limited)
	late := outcome.Reason == agent.Interrupted && errors.Is(limited.Err(), context.DeadlineExceeded)
	err := a.Close()
	a.Listen(nil) // and with that, no other goroutine is in follow

	t.run.Stop, t.run.Answer = outcome.Stop, clip.Line(outcome.Answer, 1000)
	if late {
		t.run.Stop = agent.Stop{Reason: timedOut, Detail: fmt.Sprintf("Stopped after %v. cron.timeoutMinutes in the settings changes that.", timeout)}
	}
	if err != nil {
		t.run.Detail += fmt.Sprintf(" (Closing the session failed: %v.)", err)
	}
	// Any other ending, such as a hook's refusal, is an answer that would only be given again.
	faults := []agent.Reason{agent.Interrupted, agent.ModelFailed, agent.LogFailed, agent.Failed, timedOut}
	if !slices.Contains(faults, t.run.Reason) {
		t.begin()
	}
}

// follow keeps the store up to date, so that it is right if rein dies.
func (t *attempt) follow(a *agent.Agent, e agent.Event) {
	switch what := e.What.(type) {
	case agent.Question:
		_ = a.Answer(what.ID, agent.Answer{Unattended: true}) // it is open: it has just been asked
	case *session.Record:
		if what.From == session.FromModel {
			t.begin()
		}
		if _, ok := agent.Denied.Of(what); ok {
			t.run.Denied++
		}
		if spend, ok := session.Spent.Of(what); ok {
			t.run.USD += t.Dollars(spend)
			t.check(t.store.saveRun(t.ctx, t.run))
		}
	}
}

// begin counts the job as fired.
func (t *attempt) begin() {
	if t.moved {
		return
	}
	next, err := t.job.following(time.Now())
	if t.check(err); err == nil {
		t.moveTo(next)
	}
}

func (t *attempt) moveTo(next time.Time) {
	j := t.job
	j.Next, j.Tries = next, 0
	err := t.store.saveJob(t.ctx, j)
	t.moved = err == nil
	t.check(err)
}

func (t *attempt) check(err error) { t.err = cmp.Or(t.err, err) }
