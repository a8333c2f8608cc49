// Package fleet runs jobs on Temporal. A job is a workflow that hands out shifts
// until one ends it, and a batch is a workflow whose children are jobs.
//
// Temporal owns the queue, the retries, the timers and the schedules. All that
// has any size or could hold a key is in the store. docs/fleet-workers.md has the rest.
package fleet

import (
	"cmp"
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"rein/internal/clip"
	"rein/internal/fleet/job"
	"rein/internal/fleet/shift"
	"rein/internal/fleet/store"
)

// The names that Temporal knows things by.
const (
	jobWorkflow    = "rein.job"
	batchWorkflow  = "rein.batch"
	shiftActivity  = "rein.shift"
	pushActivity   = "rein.push"
	settleActivity = "rein.settle"
	answerSignal   = "answer"
	// resultMemo holds a job's result while it waits for an answer, and anything's
	// once it has ended. So a status needs no worker.
	resultMemo = "result"
)

// retries are for a worker that is lost, and for a store, a git server or a
// model that is out of reach. Each goes on from the last checkpoint.
var retries = &temporal.RetryPolicy{InitialInterval: time.Second, BackoffCoefficient: 3, MaximumInterval: 5 * time.Minute, MaximumAttempts: 8}

// setUpTime is what an activity may take beyond the agent's own time.
const setUpTime = time.Hour

// runJob ends with a result and no error, however the job has fared.
func runJob(ctx workflow.Context, t job.Ticket) (job.Result, error) {
	run := workflow.GetInfo(ctx).WorkflowExecution
	order := shift.Order{ID: run.ID, Home: store.NewHome(run.ID, run.RunID), Ticket: t}
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: t.Timeout + setUpTime, HeartbeatTimeout: t.LostAfter, RetryPolicy: retries, WaitForCancellation: true,
	})
	var r job.Result
	for !r.State.Ended() {
		order.Round, r = order.Round+1, job.Result{}
		err := ctx.Err()
		if err == nil {
			err = workflow.ExecuteActivity(ctx, shiftActivity, order).Get(ctx, &r)
		}
		if err == nil && r.State == job.Waiting {
			order.Reply, err = awaitAnswer(ctx, r, t.Wait)
		}
		if err != nil {
			r = settle(ctx, order.Home, failure(ctx, err, "worker_error"))
		}
	}
	if t.Push && r.State == job.Succeeded && r.Commit != "" {
		if err := workflow.ExecuteActivity(ctx, pushActivity, r).Get(ctx, &r.Pushed); err != nil {
			f := failure(ctx, err, "push_failed")
			r.State, r.Reason, r.Error = f.State, f.Reason, f.Error
		}
	}
	return r, publish(ctx, r)
}

func publish(ctx workflow.Context, r any) error {
	return workflow.UpsertMemo(ctx, map[string]any{resultMemo: r})
}

// awaitAnswer takes the first reply to the question that is open. A late one to
// an earlier question approves nothing.
func awaitAnswer(ctx workflow.Context, r job.Result, limit time.Duration) (reply job.Reply, err error) {
	if err := publish(ctx, r); err != nil {
		return reply, err
	}
	timed, stopTimer := workflow.WithCancel(ctx)
	defer stopTimer()
	next := workflow.NewSelector(ctx).
		AddReceive(workflow.GetSignalChannel(ctx, answerSignal), func(c workflow.ReceiveChannel, _ bool) { reply = job.Reply{}; c.ReceiveAsync(&reply) }).
		AddFuture(workflow.NewTimer(timed, limit), func(workflow.Future) { reply = job.Reply{To: r.Checkpoint} })
	for reply.To != r.Checkpoint {
		next.Select(ctx)
	}
	return reply, cmp.Or(ctx.Err(), publish(ctx, job.Result{State: job.Queued, Progress: r.Progress}))
}

// failure is the result of a job whose activity or workflow has ended in err.
func failure(ctx workflow.Context, err error, reason string) job.Result {
	if ctx.Err() != nil || temporal.IsCanceledError(err) {
		return job.Result{State: job.Cancelled}
	}
	r := job.Result{State: job.Failed, Reason: reason, Error: clip.Line(err.Error(), 600)}
	if temporal.IsTimeoutError(errors.Unwrap(err)) {
		r.Reason, r.Error = "workers_lost", "its workers stopped answering, time after time"
	} else if cause, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		r.Error = cause.Message()
	}
	return r
}

// settle adds what the store knows to r. As a local activity, it waits for no slot.
func settle(ctx workflow.Context, home store.Home, r job.Result) job.Result {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{ScheduleToCloseTimeout: time.Minute})
	settled := r
	if err := workflow.ExecuteLocalActivity(ctx, settleActivity, home, r).Get(ctx, &settled); err != nil {
		settled.Unsettled = true
	}
	return settled
}

// memberID is the id of a batch's job.
func memberID(batch, name string) string { return batch + "." + name }

func runBatch(ctx workflow.Context, p job.Plan) (job.Outcome, error) {
	if err := job.CheckVersion("the batch", p.Version); err != nil {
		return job.Outcome{}, temporal.NewNonRetryableApplicationError(err.Error(), "", nil)
	}
	d, ended := job.NewDispatcher(p), workflow.NewSelector(ctx)
	for {
		for ctx.Err() == nil {
			i, ticket, ok := d.Next()
			if !ok {
				break
			}
			id := memberID(workflow.GetInfo(ctx).WorkflowExecution.ID, p.Jobs[i].Name)
			child := workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{WorkflowID: id, WaitForCancellation: true})
			ended.AddFuture(workflow.ExecuteChildWorkflow(child, jobWorkflow, ticket), func(f workflow.Future) {
				var r job.Result
				if err := f.Get(ctx, &r); err != nil { // such as by temporal workflow terminate
					r = failure(ctx, err, "terminated")
					r.Unsettled = true
				}
				d.End(i, r)
			})
		}
		if d.Running() == 0 {
			o := d.Outcome(ctx.Err() != nil)
			return o, publish(ctx, o.Result)
		}
		ended.Select(ctx)
	}
}
