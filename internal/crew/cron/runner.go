package cron

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"rein/agent"
	"rein/internal/config"
	"rein/session"
)

// Unserved is what to tell a user who has durable jobs and no runner.
const Unserved = "No runner is running, so durable jobs do not fire yet. rein cron run starts one, and rein cron install sets one up as a service."

// usualPoll is how often a runner looks for jobs that other processes have added.
const usualPoll = 15 * time.Second

// Runner fires the durable jobs of every project. Those of one project run one
// at a time, however many runners there are.
type Runner struct {
	// Env is the environment, as NAME=value.
	Env []string
	// Open returns an agent with a new session, on these terms and in this environment.
	Open func(t Terms, env []string) (*agent.Agent, error)
	// Dollars is what a request takes from a budget.
	Dollars func(session.Spend) float64
	// OnRun is told when a run starts and ends, and OnError when a project's jobs
	// cannot be reached. Either may be nil, and may be called from several
	// goroutines at once.
	OnRun   func(Run)
	OnError func(error)

	poll time.Duration // zero for the usual
}

func (r *Runner) interval() time.Duration { return cmp.Or(r.poll, usualPoll) }

func (r *Runner) report(run Run) {
	if r.OnRun != nil {
		r.OnRun(run)
	}
}

// presence is the lock that every runner shares.
func presence(cfg *config.Config) *flock.Flock {
	return flock.New(filepath.Join(cfg.StateDir, "cron-runners.lock"))
}

// Served reports whether a runner is running.
func Served(cfg *config.Config) bool {
	lock := presence(cfg)
	defer lock.Close()
	free, err := lock.TryLock()
	return !free && err == nil
}

// Serve fires jobs until ctx ends, which interrupts any run under way.
func (r *Runner) Serve(ctx context.Context, cfg *config.Config) error {
	lock := presence(cfg)
	defer lock.Close()
	if err := cmp.Or(touch(lock.Path()), lock.RLock()); err != nil {
		return err
	}
	var (
		all            sync.WaitGroup
		busy, reported sync.Map // by project
	)
	defer all.Wait()
	nextPoll := func() time.Time { return time.Now().Add(r.interval()) }
	for {
		for _, project := range projects(cfg) {
			if _, taken := busy.LoadOrStore(project, true); taken {
				continue
			}
			all.Go(func() {
				defer busy.Delete(project)
				if err := r.drain(ctx, project, nextPoll); err == nil {
					reported.Delete(project)
				} else if last, _ := reported.Swap(project, err.Error()); last != err.Error() && r.OnError != nil {
					r.OnError(err)
				}
			})
		}
		if !sleep(ctx, r.interval()) {
			return nil
		}
	}
}

// FireDue runs the jobs that are due now, and returns.
func (r *Runner) FireDue(ctx context.Context, cfg *config.Config) (err error) {
	now := time.Now()
	for _, project := range projects(cfg) {
		err = errors.Join(err, r.drain(ctx, project, func() time.Time { return now }))
	}
	return err
}

// drain runs those of a project's jobs that are due by the horizon, each at
// its time. If another runner is at it, it leaves them to that.
func (r *Runner) drain(ctx context.Context, project string, horizon func() time.Time) error {
	err := withStore(ctx, project, func(s store) error {
		if ours, err := s.takeTurn(ctx); !ours {
			return err
		}
		for {
			jobs, err := s.jobs(ctx)
			if err != nil || len(jobs) == 0 || jobs[0].Next.After(horizon()) {
				return err
			}
			if wait := time.Until(jobs[0].Next); wait > 0 {
				sleep(ctx, min(wait, r.interval())) // then look again: the jobs or the clock may have changed
			} else if err := r.fire(ctx, s, jobs[0]); err != nil {
				return err
			}
		}
	})
	if ctx.Err() != nil {
		return nil //nolint:nilerr // Being told to stop is no fault.
	}
	return err
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
