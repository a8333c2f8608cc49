package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"golang.org/x/sync/errgroup"

	"rein/internal/fleet/checkout"
	"rein/internal/fleet/job"
	"rein/internal/fleet/store"
	"rein/internal/guard/limit"
)

// Client hands out jobs and follows them.
type Client struct {
	Temporal client.Client
	Store    *store.Store
	Queue    string
	// Env is that of git, for a repo that is a path.
	Env []string
	// Warn is told what the submitter should know.
	Warn func(string)
}

// When says under what id something is started, and how often.
type When struct {
	ID string
	// Cron, if set, makes it a schedule. Each run's id then ends in its time.
	Cron string
}

// atOnce bounds the requests that a client has under way.
const atOnce = 16

// SubmitJob starts a job.
func (c *Client) SubmitJob(ctx context.Context, w When, spec job.Spec) error {
	if err := cmp.Or(job.CheckName(w.ID), spec.Check()); err != nil {
		return err
	}
	if err := c.checkFree(ctx, w.ID); err != nil {
		return err
	}
	if err := c.upload(ctx, &spec); err != nil {
		return err
	}
	ticket, err := c.ticket(ctx, spec)
	if err != nil {
		return err
	}
	return c.start(ctx, w, jobWorkflow, ticket)
}

// SubmitBatch starts a batch.
func (c *Client) SubmitBatch(ctx context.Context, w When, b job.Batch) error {
	if err := cmp.Or(job.CheckName(w.ID), b.Settle()); err != nil {
		return err
	}
	plan, err := b.Plan()
	if err = cmp.Or(err, c.checkFree(ctx, w.ID)); err != nil {
		return err
	}
	uploaded := map[[2]string]job.Spec{}
	for i := range b.Jobs {
		spec := &b.Jobs[i].Spec
		source := [2]string{spec.Repo, spec.Commit}
		if same, ok := uploaded[source]; ok {
			spec.Commit, spec.Seed = same.Commit, same.Seed
		} else if err := c.upload(ctx, spec); err != nil {
			return fmt.Errorf("job %s: %w", b.Jobs[i].Name, err)
		}
		uploaded[source] = *spec
	}
	var storing errgroup.Group
	storing.SetLimit(atOnce)
	for i, m := range b.Jobs {
		storing.Go(func() (err error) {
			plan.Jobs[i].Ticket, err = c.ticket(ctx, m.Spec)
			return err
		})
	}
	if err := storing.Wait(); err != nil {
		return err
	}
	return c.start(ctx, w, batchWorkflow, plan)
}

// checkFree keeps a job and a schedule from sharing an id, which Temporal would allow.
func (c *Client) checkFree(ctx context.Context, id string) error {
	if _, err := c.describe(ctx, id); !errors.Is(err, errUnknown) {
		return cmp.Or(err, taken(id))
	}
	return nil
}

func taken(id string) error {
	return fmt.Errorf("the id %s is taken: rein-fleet status %[1]s shows by what", id)
}

// upload puts a repo that is a path into the store: workers open no paths.
func (c *Client) upload(ctx context.Context, spec *job.Spec) error {
	if job.IsURL(spec.Repo) {
		return nil
	}
	local, err := checkout.OpenLocal(ctx, spec.Repo, spec.Commit, c.Env)
	if err != nil {
		return err
	}
	if local.Dirty {
		c.Warn(fmt.Sprintf("%s has changes that are not committed. The job starts from commit %.12s, without them.", spec.Repo, local.Commit))
	}
	spec.Commit, spec.Seed = local.Commit, "seeds/"+local.Commit+".pack"
	if has, err := c.Store.Has(ctx, spec.Seed); has || err != nil {
		return err
	}
	return c.Store.Put(ctx, spec.Seed, func(w io.Writer) error { return local.Pack(ctx, w) })
}

func (c *Client) ticket(ctx context.Context, spec job.Spec) (job.Ticket, error) {
	spec.Version = job.Version
	key, err := c.Store.Add(ctx, "specs", spec)
	return job.Ticket{
		Version: job.Version, Spec: key, Push: spec.Push != "", BudgetUSD: cmp.Or(spec.MaxBudgetUSD, limit.DefaultUSD),
		Timeout: cmp.Or(spec.Timeout, job.DefaultTimeout), Wait: cmp.Or(spec.Wait, job.DefaultWait), LostAfter: cmp.Or(spec.LostAfter, job.DefaultLostAfter),
	}, err
}

func (c *Client) start(ctx context.Context, w When, workflow string, input any) (err error) {
	if w.Cron == "" {
		_, err = c.Temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: w.ID, TaskQueue: c.Queue,
			// So a script that submits twice pays once.
			WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE, WorkflowExecutionErrorWhenAlreadyStarted: true,
		}, workflow, input)
	} else {
		_, err = c.Temporal.ScheduleClient().Create(ctx, client.ScheduleOptions{
			ID: w.ID, Spec: client.ScheduleSpec{CronExpressions: []string{w.Cron}},
			Action: &client.ScheduleWorkflowAction{ID: w.ID, TaskQueue: c.Queue, Workflow: workflow, Args: []any{input}},
			// An outage is not made up for with a run for each time that was missed.
			Overlap: enums.SCHEDULE_OVERLAP_POLICY_SKIP, CatchupWindow: time.Hour,
		})
	}
	if errors.As(err, new(*serviceerror.WorkflowExecutionAlreadyStarted)) || errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return taken(w.ID)
	}
	return err
}

// Cancel stops a job, or a batch with its jobs, or deletes a schedule. It does not wait.
func (c *Client) Cancel(ctx context.Context, id string) (Status, error) {
	s, err := c.describe(ctx, id)
	switch {
	case err != nil:
		return s, err
	case s.Kind == Schedule:
		return s, c.Temporal.ScheduleClient().GetHandle(ctx, id).Delete(ctx)
	case s.State.Ended():
		return s, fmt.Errorf("%s has ended already: %s", id, s.State)
	default:
		return s, c.Temporal.CancelWorkflow(ctx, id, s.runID)
	}
}

// Answer replies to the question that a status shows, and to no later one.
func (c *Client) Answer(ctx context.Context, s Status, a job.Answer) error {
	a.Version = job.Version
	key, err := c.Store.Add(ctx, string(s.home())+"/answers", a)
	if err != nil {
		return err
	}
	return c.Temporal.SignalWorkflow(ctx, s.ID, s.runID, answerSignal, job.Reply{To: s.Checkpoint, Answer: key})
}
