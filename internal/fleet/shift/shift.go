package shift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"rein"
	"rein/agent"
	"rein/internal/fleet/checkout"
	"rein/internal/fleet/job"
	"rein/internal/fleet/store"
	"rein/internal/guard/limit"
	"rein/internal/workspace"
	"rein/llm"
)

// Order is a job as Temporal hands it to a worker.
type Order struct {
	ID     string     `json:"id"`
	Home   store.Home `json:"home"`
	Ticket job.Ticket `json:"ticket"`
	// Round counts the times that the job has been handed out, retries aside.
	Round int `json:"round"`
	// Reply is to the latest question, if there has been one.
	Reply job.Reply `json:"reply,omitzero"`
}

// The causes for which a shift is ended early. Each still saves its work.
var (
	// ErrCancelled ends the job.
	ErrCancelled = errors.New("cancelled")
	// ErrLeaving leaves it for another worker, as [job.Queued].
	ErrLeaving = errors.New("the worker is stopping")

	errAsked   = errors.New("a question needs an answer")
	errTimeout = errors.New("the time ran out")
)

type shift struct {
	*Host
	Order
	// life ends once the shift is no longer the job's, and work also when it is to stop early.
	life, work context.Context
	stop       context.CancelCauseFunc
	report     func(job.Progress)

	spec     job.Spec
	folder   *folder
	agent    *rein.Agent
	boundary workspace.Boundary
	keeper   *checkout.Keeper
	keeperWS *workspace.Workspace
	moves    *strings.Replacer // from the paths of earlier shifts to this one's

	saving  sync.Mutex       // guards the next four
	saved   store.Checkpoint // the last one, but for this shift's being added
	sizes   map[string]int64 // how much of each of the session's files is saved
	since   time.Time        // the end of the time that saved has counted
	saveErr error
	touched atomic.Bool // files may have changed since

	mu       sync.Mutex // guards the rest
	progress job.Progress
	childUSD float64
	answers  map[string]job.Answer
	used     map[string]string // the mark of an approval that the agent has been given → the id of its call
	unsent   string            // the prompt, until it is in the log
	question *job.Question
	redo     string // the id of a call that has been approved, and is still to be made again
	news     []string
	failure  *llm.Error // of the last request
}

// Run works on a job until it ends, has a question, or early gets one of the
// causes above. When ctx ends, it gives up at once, and saves nothing more.
// After an error, another shift can go on from the last checkpoint.
func (h *Host) Run(ctx context.Context, o Order, fence store.Fence, early <-chan error, report func(job.Progress)) (job.Result, error) {
	s := &shift{Host: h, Order: o, life: ctx, report: report, sizes: map[string]int64{}, used: map[string]string{}}
	s.work, s.stop = context.WithCancelCause(ctx)
	defer s.stop(nil)
	go func() {
		select {
		case cause := <-early:
			s.stop(cause)
		case <-s.work.Done():
		}
	}()
	last, err := s.load(fence)
	if err != nil {
		return job.Result{}, err
	}
	if last != nil && last.Result != nil && last.Result.State != job.Queued && last.Key() != o.Reply.To {
		return *last.Result, nil // an earlier shift got to the end, and Temporal never heard of it
	}
	if lacking := s.lacks(); lacking != "" {
		return job.Result{State: job.Skipped, Reason: "missing_program", Error: "the worker has no " + lacking}, nil
	}
	if s.folder, err = h.newFolder(); err != nil {
		return job.Result{}, err
	}
	defer s.close()
	if err := s.setUp(last, fence); err != nil {
		return s.interrupted(err)
	}
	return s.finish(s.run())
}

// load reads the job, and its last checkpoint if it has one.
func (s *shift) load(fence store.Fence) (last *store.Checkpoint, err error) {
	if err := cmp.Or(job.CheckVersion("the job", s.Ticket.Version), s.Store.Load(s.life, s.Ticket.Spec, &s.spec)); err != nil {
		return nil, err
	}
	if err := s.spec.Check(); err != nil { // whoever can write to the store need not have used submit
		return nil, job.Permanent{Err: err}
	}
	key, err := s.Store.Latest(s.life, s.Home)
	if err == nil && key != "" {
		last, err = s.Store.Read(s.life, key, nil)
	}
	if err == nil && last != nil && last.Shifts[len(last.Shifts)-1].Fence >= fence {
		err = errors.New("a later shift has the job")
	}
	return last, err
}

func (s *shift) lacks() string {
	if s.spec.Trial == nil {
		return ""
	}
	return strings.Join(slices.DeleteFunc(slices.Clone(s.spec.Trial.Needs), func(name string) bool {
		_, err := exec.LookPath(name)
		return err == nil
	}), ", ")
}

func (s *shift) close() {
	if s.agent != nil {
		_ = s.agent.Close() // finish has reported it, if it mattered
	}
	if s.keeperWS != nil {
		_ = s.keeperWS.Close()
	}
	s.folder.remove()
}

// interrupted tells a set-up that failed from one that was stopped.
func (s *shift) interrupted(err error) (job.Result, error) {
	switch cause := context.Cause(s.work); {
	case errors.Is(cause, ErrLeaving):
		return job.Result{State: job.Queued}, nil
	case errors.Is(cause, ErrCancelled):
		return Settle(s.life, s.Store, s.Home, job.Result{State: job.Cancelled})
	default:
		return job.Result{}, err
	}
}

// Settle completes the result of a job that no shift has brought to its end.
func Settle(ctx context.Context, st *store.Store, home store.Home, r job.Result) (job.Result, error) {
	key, err := st.Latest(ctx, home)
	if err != nil || key == "" {
		return r, err
	}
	last, err := st.Read(ctx, key, nil)
	if r.Checkpoint, r.Progress = key, last.Progress; last.Result != nil {
		r.Commit = last.Result.Commit
	}
	return r, err
}

// run runs the agent, for what is left of the job's time.
func (s *shift) run() agent.Outcome {
	if s.Ticket.BudgetUSD <= s.childUSD {
		return agent.Outcome{Stop: agent.Stop{Reason: limit.MaxBudget, Detail: fmt.Sprintf("Stopped at the budget of $%g.", s.Ticket.BudgetUSD)}}
	}
	timer := time.AfterFunc(s.Ticket.Timeout-s.saved.Elapsed, func() { s.stop(errTimeout) })
	defer timer.Stop()
	return s.agent.Run(s.work)
}

// finish saves the last checkpoint, with the result. The work is bundled even
// if the job is to go on elsewhere, since it may be cancelled before that.
func (s *shift) finish(o agent.Outcome) (job.Result, error) {
	// From here on, nothing that the job started is running.
	if err := cmp.Or(s.agent.Close(), context.Cause(s.life)); err != nil {
		return job.Result{}, err
	}
	s.touched.Store(true)
	r, report, err := s.conclude(o)
	if err != nil {
		return r, err
	}
	err = s.save(func(c *store.Checkpoint) (err error) {
		r.Checkpoint, r.Progress, c.Result, c.Report = c.Key(), c.Progress, &r, report
		if r.Commit, err = deliver(s.life, s.keeper, s.spec, c, s.putInStore); err != nil || s.spec.Trial == nil || r.State != job.Succeeded && r.State != job.Failed {
			return err
		}
		return s.judge(c)
	})
	if err == nil && r.Error != "" {
		err = errors.New(r.Error)
	}
	return r, err
}

// conclude says what the end of the agent's run means for the job.
func (s *shift) conclude(o agent.Outcome) (job.Result, job.Report, error) {
	r, report := job.Result{State: job.Failed, Reason: string(o.Reason)}, job.Report{Answer: o.Answer, Detail: o.Detail}
	switch cause := context.Cause(s.work); {
	case o.Reason == agent.Completed: // whatever came too late to stop it
		r = job.Result{State: job.Succeeded}
	case errors.Is(cause, ErrCancelled):
		r, report.Detail = job.Result{State: job.Cancelled}, ""
	case errors.Is(cause, ErrLeaving):
		r, report.Detail = job.Result{State: job.Queued}, ""
	case errors.Is(cause, errAsked):
		r, report = job.Result{State: job.Waiting}, job.Report{Question: s.question}
	case errors.Is(cause, errTimeout):
		r.Reason, report.Detail = "timeout", fmt.Sprintf("Stopped after %s, the limit. --timeout changes it.", s.Ticket.Timeout)
	case cause != nil:
		return r, report, cause
	case o.Reason == agent.LogFailed:
		return r, report, errors.New(o.Detail)
	case o.Reason == agent.ModelFailed && s.failure != nil && s.failure.Transient(): // an outage, which Temporal can wait out
		r = job.Result{State: job.Queued, Error: s.failure.Cause()}
	}
	return r, report, nil
}
