package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	temporallog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"rein/internal/fleet/job"
	"rein/internal/fleet/shift"
	"rein/internal/fleet/store"
)

var ticket = job.Ticket{Version: job.Version, BudgetUSD: 1, Timeout: time.Hour, Wait: 72 * time.Hour, LostAfter: time.Minute}

// stage runs the real workflows in Temporal's test environment, with work in place of the shifts.
func stage(work func(shift.Order) (job.Result, error), push func() (string, error)) *testsuite.TestWorkflowEnvironment {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(temporallog.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment()
	env.SetTestTimeout(time.Minute)
	env.SetWorkerOptions(workerOptions())
	env.RegisterWorkflowWithOptions(runJob, workflow.RegisterOptions{Name: jobWorkflow})
	env.RegisterWorkflowWithOptions(runBatch, workflow.RegisterOptions{Name: batchWorkflow})
	for name, f := range map[string]any{
		shiftActivity:  func(_ context.Context, o shift.Order) (job.Result, error) { return work(o) },
		pushActivity:   func(context.Context, job.Result) (string, error) { return push() },
		settleActivity: func(_ context.Context, _ store.Home, r job.Result) (job.Result, error) { r.USD = 0.25; return r, nil },
	} {
		env.RegisterActivityWithOptions(f, activity.RegisterOptions{Name: name})
	}
	return env
}

func resultOf[T any](t *testing.T, env *testsuite.TestWorkflowEnvironment, workflow string, input any) (r T) {
	t.Helper()
	env.ExecuteWorkflow(workflow, input)
	if err := env.GetWorkflowResult(&r); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestOnlyTheOpenQuestionIsAnswered(t *testing.T) {
	var replies []job.Reply
	env := stage(func(o shift.Order) (job.Result, error) {
		replies = append(replies, o.Reply)
		return job.Result{State: []job.State{job.Waiting, job.Queued, job.Waiting, job.Succeeded}[o.Round-1], Checkpoint: fmt.Sprint("q", o.Round)}, nil
	}, nil)
	for hour, answer := range []string{"first", "twice", "late"} {
		env.RegisterDelayedCallback(func() { env.SignalWorkflow(answerSignal, job.Reply{To: "q1", Answer: answer}) }, time.Duration(hour+1)*time.Hour)
	}
	began := env.Now()
	r := resultOf[job.Result](t, env, jobWorkflow, ticket)
	if got, want := fmt.Sprint(r.State, replies, env.Now().Sub(began).Round(time.Hour)), "succeeded[{ } {q1 first} {q1 first} {q3 }] 73h0m0s"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEndsOfAJob(t *testing.T) {
	permanent := temporal.NewNonRetryableApplicationError("never", "", nil)
	done := job.Result{State: job.Succeeded, Commit: "c"}
	for name, c := range map[string]struct {
		result         job.Result
		err, pushErr   error
		want           string
		shifts, pushes int
	}{
		"pushed":     {result: done, want: "succeeded   b 0", shifts: 1, pushes: 1},
		"refused":    {result: done, pushErr: permanent, want: "failed push_failed never  0", shifts: 1, pushes: 1},
		"no changes": {result: job.Result{State: job.Succeeded}, want: "succeeded    0", shifts: 1},
		"half done":  {result: job.Result{State: job.Failed, Reason: "max_turns", Commit: "c"}, want: "failed max_turns   0", shifts: 1},
		"outage":     {err: errors.New("down"), want: "failed worker_error down  0.25", shifts: 8},
		"bad job":    {err: permanent, want: "failed worker_error never  0.25", shifts: 1},
		"cancelled":  {result: job.Result{State: job.Waiting, Checkpoint: "q"}, want: "cancelled    0.25", shifts: 1},
	} {
		shifts, pushes, pushing := 0, 0, ticket
		pushing.Push = true
		env := stage(func(shift.Order) (job.Result, error) { shifts++; return c.result, c.err }, func() (string, error) { pushes++; return "b", c.pushErr })
		if name == "cancelled" {
			env.RegisterDelayedCallback(env.CancelWorkflow, time.Hour)
		}
		r := resultOf[job.Result](t, env, jobWorkflow, pushing)
		if got := fmt.Sprintf("%s %s %s %s %g", r.State, r.Reason, r.Error, r.Pushed, r.USD); got != c.want || shifts != c.shifts || pushes != c.pushes {
			t.Errorf("%s: got %q after %d shifts and %d pushes", name, got, shifts, pushes)
		}
	}
}

func TestBatchFollowsItsGraphAndBudget(t *testing.T) {
	p := job.Plan{Version: job.Version, Concurrency: 1, BudgetUSD: 2.5}
	for i, after := range [][]int{nil, nil, {0}, {1}, {2}} {
		e := job.Entry{Name: fmt.Sprint(i), After: after, Ticket: ticket}
		e.Ticket.Spec = e.Name
		p.Jobs = append(p.Jobs, e)
	}
	var orders []string
	env := stage(func(o shift.Order) (job.Result, error) {
		orders = append(orders, fmt.Sprint(o.Ticket.Spec, o.Ticket.After, o.Ticket.BudgetUSD))
		r := job.Result{State: job.Succeeded, Checkpoint: "end" + o.Ticket.Spec, Progress: job.Progress{USD: o.Ticket.BudgetUSD}}
		if o.Ticket.Spec == "1" {
			r.State = job.Failed
		}
		return r, nil
	}, nil)
	o := resultOf[job.Outcome](t, env, batchWorkflow, p)
	if got, want := fmt.Sprintln(orders, o.State, o.USD, o.Jobs[3].Reason, o.Jobs[4].Reason), "[0[] 1 1[] 1 2[end0] 0.5] failed 2.5 dependency batch_budget\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
