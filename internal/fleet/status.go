package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"golang.org/x/sync/errgroup"

	"rein/internal/fleet/job"
	"rein/internal/fleet/store"
)

// Kind is what an id stands for.
type Kind string

// The kinds.
const (
	Job      Kind = "job"
	Batch    Kind = "batch"
	Schedule Kind = "schedule"
)

// Status is where something stands.
type Status struct {
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	job.Result
	job.Report
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// Worker has the job now, for the Attempt-th time that it is tried.
	Worker  string `json:"worker,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	// Next is when a schedule fires.
	Next time.Time `json:"next,omitzero"`
	// Jobs are those of a batch, or the latest runs of a schedule.
	Jobs []Status `json:"jobs,omitempty"`

	runID string
}

func (s Status) home() store.Home { return store.NewHome(s.ID, s.runID) }

var errUnknown = errors.New("there is no job, batch or schedule")

func notFound(err error) bool { return errors.As(err, new(*serviceerror.NotFound)) }

// Status returns that of a job with its report, or of a batch or a schedule with its jobs.
func (c *Client) Status(ctx context.Context, id string) (Status, error) {
	s, err := c.describe(ctx, id)
	switch {
	case err != nil:
		return s, err
	case s.Kind == Job:
		return s, c.addReport(ctx, &s)
	case s.Kind == Batch:
		err = c.addMembers(ctx, &s)
	}
	err = cmp.Or(err, c.describeJobs(ctx, s.Jobs))
	if s.Kind == Batch && !s.State.Ended() {
		for _, member := range s.Jobs {
			s.Steps, s.USD = s.Steps+member.Steps, s.USD+member.USD
		}
	}
	return s, err
}

// describe asks Temporal alone, and about id alone.
func (c *Client) describe(ctx context.Context, id string) (Status, error) {
	s, err := c.describeWorkflow(ctx, id)
	if !errors.Is(err, errUnknown) {
		return s, err
	}
	d, scheduleErr := c.Temporal.ScheduleClient().GetHandle(ctx, id).Describe(ctx)
	if notFound(scheduleErr) {
		return s, err
	} else if scheduleErr != nil {
		return s, scheduleErr
	}
	if action, ok := d.Schedule.Action.(*client.ScheduleWorkflowAction); !ok || kindOf(fmt.Sprint(action.Workflow)) == "" {
		return s, err // another program's
	}
	s = scheduleStatus(id, d.Info.NextActionTimes)
	for _, run := range d.Info.RecentActions {
		if run.StartWorkflowResult != nil {
			s.Jobs = append(s.Jobs, Status{ID: run.StartWorkflowResult.WorkflowID, Kind: Job})
		}
	}
	return s, nil
}

func scheduleStatus(id string, next []time.Time) Status {
	s := Status{ID: id, Kind: Schedule, Result: job.Result{State: job.Pending}}
	if len(next) > 0 {
		s.Next = next[0]
	}
	return s
}

func kindOf(workflow string) Kind {
	return map[string]Kind{jobWorkflow: Job, batchWorkflow: Batch}[workflow]
}

func (c *Client) describeWorkflow(ctx context.Context, id string) (Status, error) {
	described, err := c.Temporal.DescribeWorkflow(ctx, id, "")
	d := cmp.Or(described, new(client.WorkflowExecutionDescription)).RawResponse
	s := statusOf(d.GetWorkflowExecutionInfo())
	if notFound(err) || err == nil && s.Kind == "" {
		return s, fmt.Errorf("%w with the id %s: rein-fleet status lists them", errUnknown, id)
	}
	if s.State.Ended() {
		return s, err
	}
	for _, a := range d.GetPendingActivities() {
		s.Attempt, s.Error = int(a.GetAttempt()), a.GetLastFailure().GetMessage()
		_ = converter.GetDefaultDataConverter().FromPayloads(a.GetHeartbeatDetails(), &s.Progress) // there may be none yet
		if a.GetState() != enums.PENDING_ACTIVITY_STATE_SCHEDULED {
			s.State, s.Worker = job.Running, a.GetLastWorkerIdentity()
		}
	}
	return s, err
}

func statusOf(info *workflowpb.WorkflowExecutionInfo) Status {
	s := Status{ID: info.GetExecution().GetWorkflowId(), runID: info.GetExecution().GetRunId(), Kind: kindOf(info.GetType().GetName())}
	if s.State, s.Started = job.Queued, info.GetStartTime().AsTime(); s.Kind == Batch {
		s.State = job.Running
	}
	if memo := info.GetMemo().GetFields()[resultMemo]; memo != nil && s.Kind != "" {
		_ = converter.GetDefaultDataConverter().FromPayload(memo, &s.Result) // our own workflow has written it
	}
	if info.GetCloseTime() != nil {
		if s.Ended = info.GetCloseTime().AsTime(); !s.State.Ended() {
			s.State, s.Reason = job.Failed, strings.ToLower(info.GetStatus().String())
		}
	}
	return s
}

// addMembers lists a batch's jobs, with their results once the batch has ended.
func (c *Client) addMembers(ctx context.Context, s *Status) error {
	history := c.Temporal.GetWorkflowHistory(ctx, s.ID, s.runID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	if !history.HasNext() {
		return fmt.Errorf("the batch %s has no history", s.ID)
	}
	first, err := history.Next()
	if err != nil {
		return err
	}
	var plan job.Plan
	if err := converter.GetDefaultDataConverter().FromPayloads(first.GetWorkflowExecutionStartedEventAttributes().GetInput(), &plan); err != nil {
		return err
	}
	var outcome job.Outcome
	if !s.Ended.IsZero() && s.Reason == "" { // it has none if it was ended by force
		if err := c.Temporal.GetWorkflow(ctx, s.ID, s.runID).Get(ctx, &outcome); err != nil {
			return err
		}
	}
	for i, e := range plan.Jobs {
		member := Status{ID: memberID(s.ID, e.Name), Kind: Job, Result: job.Result{State: job.Pending}}
		if i < len(outcome.Jobs) {
			member.Result = outcome.Jobs[i]
		}
		s.Jobs = append(s.Jobs, member)
	}
	return nil
}

// describeJobs brings those up to date that Temporal knows, with their questions.
func (c *Client) describeJobs(ctx context.Context, jobs []Status) error {
	var asking errgroup.Group
	asking.SetLimit(atOnce)
	for i := range jobs {
		asking.Go(func() error {
			s, err := c.describeWorkflow(ctx, jobs[i].ID)
			if errors.Is(err, errUnknown) { // not started, or forgotten
				return nil
			}
			if jobs[i] = s; err != nil || s.State != job.Waiting {
				return err
			}
			return c.addReport(ctx, &jobs[i])
		})
	}
	return asking.Wait()
}

func (c *Client) addReport(ctx context.Context, s *Status) error {
	if s.Checkpoint == "" {
		return nil
	}
	last, err := c.Store.Read(ctx, s.Checkpoint, nil)
	if s.Report = last.Report; s.State != job.Waiting {
		s.Question = nil
	}
	return err
}

// Last returns a job's last checkpoint, or nil if it has none yet. For one that
// has ended, it is the one that Temporal has accepted.
func (c *Client) Last(ctx context.Context, s Status) (last *store.Checkpoint, err error) {
	key := s.Checkpoint
	if key == "" && s.runID != "" {
		key, err = c.Store.Latest(ctx, s.home())
	}
	if key != "" {
		last, err = c.Store.Read(ctx, key, nil)
	}
	return last, err
}

// Wait returns once a job or a batch has ended.
func (c *Client) Wait(ctx context.Context, id string) error {
	s, err := c.describe(ctx, id)
	if err != nil || s.Kind == Schedule {
		return cmp.Or(err, fmt.Errorf("%s is a schedule, which never ends: name one of its runs", id))
	}
	end := c.Temporal.GetWorkflowHistory(ctx, id, s.runID, true, enums.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT)
	if end.HasNext() {
		_, err = end.Next()
	}
	return err
}

// List returns the schedules, and the latest n batches and jobs outside batches.
// It may be a moment behind.
func (c *Client) List(ctx context.Context, n int) (list []Status, err error) {
	schedules, err := c.Temporal.ScheduleClient().List(ctx, client.ScheduleListOptions{})
	for err == nil && schedules.HasNext() {
		var e *client.ScheduleListEntry
		if e, err = schedules.Next(); err == nil && kindOf(e.WorkflowType.Name) != "" {
			list = append(list, scheduleStatus(e.ID, e.NextActionTimes))
		}
	}
	if err != nil {
		return nil, err
	}
	found, err := c.Temporal.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{
		PageSize: int32(n), Query: fmt.Sprintf("WorkflowType IN ('%s', '%s') AND ParentWorkflowId IS NULL", jobWorkflow, batchWorkflow),
	})
	for _, info := range found.GetExecutions() {
		s := statusOf(info)
		if s.Kind == Job && s.State == job.Queued { // or running: the list cannot tell
			if now, err := c.describeWorkflow(ctx, s.ID); err == nil {
				s = now
			}
		}
		list = append(list, s)
	}
	return list, err
}
