package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"rein/internal/fleet/job"
	"rein/internal/fleet/shift"
	"rein/internal/fleet/store"
)

// Worker takes jobs from a queue.
type Worker struct {
	Host *shift.Host
	// Slots is how many jobs it runs at once.
	Slots int
	// Heartbeat is the longest time between two signs of life for a job.
	Heartbeat time.Duration
	Log       *slog.Logger
}

// stopTime is how long the jobs of a worker that is told to stop have to save themselves.
const stopTime = 2 * time.Minute

// Run works until ctx ends, then saves its jobs for other workers to go on with.
func (w *Worker) Run(ctx context.Context, c client.Client, queue string) error {
	fatal := make(chan error, 1)
	o := workerOptions()
	o.MaxConcurrentActivityExecutionSize, o.MaxHeartbeatThrottleInterval, o.OnFatalError = w.Slots, w.Heartbeat, func(err error) { fatal <- err }
	t := worker.New(c, queue, o)
	w.register(t)
	if err := t.Start(); err != nil {
		return err
	}
	defer t.Stop()
	w.Log.Info("waiting for jobs", "queue", queue, "slots", w.Slots)
	select {
	case <-ctx.Done():
		w.Log.Info("stopping: jobs under way are saved for other workers")
		return nil
	case err := <-fatal:
		return err
	}
}

func workerOptions() worker.Options {
	return worker.Options{
		WorkerStopTimeout: stopTime,
		// A job goes through the queue, and not straight to the worker that happens to run its workflow.
		DisableEagerActivities: true,
		// The default of a second is too short for a machine that is busy with builds.
		DeadlockDetectionTimeout: time.Minute,
	}
}

func (w *Worker) register(r worker.Registry) {
	r.RegisterWorkflowWithOptions(runJob, workflow.RegisterOptions{Name: jobWorkflow})
	r.RegisterWorkflowWithOptions(runBatch, workflow.RegisterOptions{Name: batchWorkflow})
	r.RegisterActivityWithOptions(w.shift, activity.RegisterOptions{Name: shiftActivity})
	r.RegisterActivityWithOptions(w.push, activity.RegisterOptions{Name: pushActivity})
	r.RegisterActivityWithOptions(w.settle, activity.RegisterOptions{Name: settleActivity})
}

func (w *Worker) shift(ctx context.Context, o shift.Order) (job.Result, error) {
	fence := store.NewFence(o.Round, int(activity.GetInfo(ctx).Attempt))
	log := w.Log.With("job", o.ID, "shift", fence)
	log.Info("started")
	// A job that is cancelled still saves its work. One that Temporal has given to
	// another worker, or cannot be told about, stops dead.
	life, kill := context.WithCancelCause(context.WithoutCancel(ctx))
	defer kill(nil)
	early := make(chan error, 2)
	defer context.AfterFunc(ctx, func() {
		if temporal.IsCanceledError(context.Cause(ctx)) {
			early <- shift.ErrCancelled
			time.AfterFunc(stopTime, func() { kill(shift.ErrCancelled) })
		} else {
			kill(fmt.Errorf("this worker has lost the job: %w", context.Cause(ctx)))
		}
	})()
	go func() {
		select {
		case <-activity.GetWorkerStopChannel(ctx):
			early <- shift.ErrLeaving
		case <-life.Done():
		}
	}()
	var progress atomic.Pointer[job.Progress]
	defer beat(life, progress.Load)()

	r, err := w.Host.Run(life, o, fence, early, func(p job.Progress) { progress.Store(&p) })
	if err != nil {
		log.Warn("given up", "error", w.Host.Scrub(err))
		return r, w.forHistory(err)
	}
	log.Info("put down", "state", r.State, "steps", r.Steps)
	return r, nil
}

// beat tells Temporal that an activity lives, until stop is called. The SDK
// passes on only as many beats as it must.
func beat(ctx context.Context, progress func() *job.Progress) (stop func()) {
	// A worker that was paused may wake with a task that another has finished since.
	// The first beat is sent at once, and so tells it before it spends anything.
	activity.RecordHeartbeat(ctx, progress())
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		ticker := time.NewTicker(min(time.Second, max(activity.GetInfo(ctx).HeartbeatTimeout/4, time.Millisecond)))
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				activity.RecordHeartbeat(ctx, progress())
			case <-ctx.Done():
				return
			}
		}
	}()
	return func() { cancel(); <-done }
}

func (w *Worker) push(ctx context.Context, r job.Result) (string, error) {
	defer beat(ctx, func() *job.Progress { return &r.Progress })()
	branch, err := w.Host.Push(ctx, r)
	return branch, w.forHistory(err)
}

func (w *Worker) settle(ctx context.Context, home store.Home, r job.Result) (job.Result, error) {
	r, err := shift.Settle(ctx, w.Host.Store, home, r)
	return r, w.forHistory(err)
}

// forHistory leaves the chain of causes behind, since Temporal would store each.
func (w *Worker) forHistory(err error) error {
	if err == nil {
		return nil
	}
	return temporal.NewApplicationErrorWithOptions(w.Host.Scrub(err), "", temporal.ApplicationErrorOptions{NonRetryable: errors.As(err, new(job.Permanent))})
}
