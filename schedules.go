package rein

import (
	"context"
	"os"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/crew/cron"
	"rein/internal/guard/limit"
	"rein/internal/guard/permission"
	"rein/internal/provider"
)

func (s *seat) schedules() agent.Mechanism {
	s.timetable = cron.New(cron.Options{
		Config: s.cfg, Session: s.log.ID, Standby: s.options.Standby, Terms: s.termsForJobs,
		Halts: []agent.Reason{limit.MaxTurns, limit.MaxBudget, limit.Circling},
	})
	return s.timetable.Mechanism()
}

// Wait is [agent.Agent.Wait]. It also lets the jobs of a resumed session fire
// before its first run.
func (a *Agent) Wait(ctx context.Context) error {
	a.parts.timetable.Serve(a.Agent)
	return a.Agent.Wait(ctx)
}

// termsForJobs gives a durable job the model and the limits of the agent that
// makes it, and none of the rights that were given for this run alone.
func (s *seat) termsForJobs(a *agent.Agent) cron.Terms {
	t := cron.Terms{Dir: s.cfg.Dir, Mode: string(s.gate.Mode())}
	if s.gate.Mode() == permission.Bypass {
		t.Mode = string(permission.Sandbox)
	}
	if model, ok := a.Model().(*provider.Model); ok {
		t.Model = model.Name
	}
	rules, _ := s.gate.Rules()
	for _, r := range rules {
		// Those of the usual settings files are read again at each run.
		given := strings.HasSuffix(r.Source, "--disallowedTools") || r.Source == "--settings" || r.Source == s.options.Settings
		if r.Verdict != agent.Allow && given {
			t.Deny = append(t.Deny, r.Text)
		}
	}
	return t
}

// ScheduledRun is one attempt at a durable job.
type ScheduledRun = cron.Run

// ScheduleOptions configure [RunSchedules].
type ScheduleOptions struct {
	Env []string // as NAME=value; nil for the process's environment
	// Once runs the jobs that are due now, and returns.
	Once bool
	// OnRun is told when a run starts and ends, and OnError when a project's jobs
	// cannot be reached. Either may be nil, and may be called from several
	// goroutines at once.
	OnRun   func(ScheduledRun)
	OnError func(error)
}

// RunSchedules fires the durable jobs of all of the user's projects, until ctx
// ends. Any number of processes may call it: each job still fires once.
func RunSchedules(ctx context.Context, o ScheduleOptions) error {
	if o.Env == nil {
		o.Env = os.Environ()
	}
	// In no project, so that a fault in one's settings cannot stop the others' jobs.
	cfg, err := Options{Dir: string(os.PathSeparator), Env: o.Env}.config()
	if err != nil {
		return err
	}
	r := &cron.Runner{Env: o.Env, Open: openUnattended, Dollars: limit.Dollars, OnRun: o.OnRun, OnError: o.OnError}
	if o.Once {
		return r.FireDue(ctx, cfg)
	}
	return r.Serve(ctx, cfg)
}

// openUnattended returns the agent for a run of a durable job. It has only the
// trust that the user has recorded, and cannot make or delete jobs.
func openUnattended(t cron.Terms, env []string) (*agent.Agent, error) {
	a, err := New(Options{
		Dir: t.Dir, Env: env, Model: t.Model, MaxBudgetUSD: t.USD, PermissionMode: t.Mode, AllowNet: t.AllowNet,
		AllowedTools: t.Allow, DisallowedTools: append(slices.Clone(t.Deny), "CronCreate", "CronDelete"),
	})
	if err != nil {
		return nil, err
	}
	return a.Agent, nil
}
