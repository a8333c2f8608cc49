// Package retry keeps a run going through the failures of a model's server,
// and ends it at once on those that no waiting will mend.
package retry

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"rein/agent"
	"rein/llm"
	"rein/session"
)

// Options tune the mechanism.
type Options struct {
	// Retries is how often one request is sent again.
	Retries int
	// IdleTimeout is how long a server may send nothing. It doubles after each
	// stall, so that a server that is only slow gets through in the end.
	IdleTimeout time.Duration
	// Fallback, if not nil, stands in for a model that is overloaded or
	// missing, until the user's next input.
	Fallback llm.Model
}

// The defaults for [Options].
const (
	DefaultRetries     = 10
	DefaultIdleTimeout = 2 * time.Minute
)

const (
	firstWait   = 500 * time.Millisecond
	longestWait = 30 * time.Second
	// maxRetryAfter is the longest that a server can make a run wait.
	maxRetryAfter = 10 * time.Minute
	// fewRetries is how often to try before a fallback takes over, when the
	// server stalls, or when it has never been reached, which is most often a
	// wrong address.
	fewRetries = 2
)

// Failure is a request that failed and was sent again.
type Failure struct {
	Kind  llm.ErrorKind `json:"kind"`
	Cause string        `json:"cause"`
	// Millis is how long it took to fail, and Wait how long the next was put off.
	Millis int64 `json:"ms"`
	Wait   int64 `json:"wait_ms,omitempty"`
	// Billed says that the record before this one is its [session.Spend].
	Billed bool `json:"billed,omitempty"`
	// Fallback is the model that took over, if one did.
	Fallback string `json:"fallback,omitempty"`
}

// Retried is the kind of record that holds a [Failure].
const Retried session.Kind[Failure] = "retry"

type retrier struct {
	Options
	reached bool // the server has answered at least once
	// displaced is the model that the fallback stands in for, or nil.
	displaced llm.Model
	// refused holds the efforts that a model's server has rejected.
	refused map[effortOf]bool
}

type effortOf struct{ model, level string }

// New returns the mechanism.
func New(o Options) agent.Mechanism {
	r := &retrier{Options: o, refused: map[effortOf]bool{}}
	return agent.Mechanism{Name: "retry", WrapModel: r.ask, Input: r.restore}
}

// restore gives the user's own choice another chance with each new input.
func (r *retrier) restore(_ context.Context, a *agent.Agent, in *agent.Input) error {
	if in.From == session.FromUser && r.displaced != nil {
		if a.Model().Info().ID == r.Fallback.Info().ID {
			a.SetModel(r.displaced)
		}
		r.displaced = nil
	}
	return nil
}

func (r *retrier) ask(ctx context.Context, step *agent.Step, next agent.ModelFunc) (*llm.Message, error) {
	step.Request.IdleTimeout = r.IdleTimeout
	tried := map[llm.ErrorKind]int{}
	for retries := 0; ; {
		effort := effortOf{step.Model.Info().ID, step.Request.Effort}
		if r.refused[effort] {
			step.Request.Effort = ""
		}
		began := time.Now()
		reply, err := next(ctx, step)
		failure := llm.AsError(err)
		r.reached = r.reached || failure == nil || failure.Kind != llm.Unreachable
		if failure == nil || ctx.Err() != nil {
			return reply, err
		}
		tried[failure.Kind]++
		logged := Failure{Kind: failure.Kind, Cause: failure.Cause(), Millis: time.Since(began).Milliseconds(), Billed: reply != nil}
		most := r.mostRetries(failure, retries, tried[failure.Kind])
		switch again := failure.Transient() && failure.RetryAfter <= maxRetryAfter && retries < most; {
		case !step.Side && tried[failure.Kind] == 1 && (failure.Kind == llm.BadThinking || failure.Kind == llm.BadMedia):
			err = dropRejected(ctx, step, failure, logged)
		case failure.Kind == llm.BadEffort && !r.refused[effort]:
			r.refused[effort] = true
			step.Agent.Notify("The server rejected the request: %s. Going on without the effort %s.", logged.Cause, effort.level)
			err = step.Agent.Record(Retried.New(logged))
		case !step.Side && r.shouldFallBack(failure, again && retries < fewRetries):
			retries = 0
			err = r.fallBack(ctx, step, logged)
		case again:
			retries++
			err = r.wait(ctx, step, failure, logged, retries, most)
		default:
			return nil, giveUp(failure, retries)
		}
		if err != nil {
			return nil, err
		}
	}
}

// mostRetries returns how many there will be in all, if this failure goes on.
func (r *retrier) mostRetries(failure *llm.Error, retries, ofThisKind int) int {
	if failure.Kind == llm.Stalled || failure.Kind == llm.Unreachable && !r.reached {
		return min(r.Retries, retries+1+fewRetries-ofThisKind)
	}
	return r.Retries
}

func (r *retrier) shouldFallBack(failure *llm.Error, stillTrying bool) bool {
	if r.Fallback == nil || r.displaced != nil || stillTrying {
		return false
	}
	return failure.Kind == llm.UnknownModel || failure.Kind == llm.Overloaded || failure.Kind == llm.RateLimited || failure.Kind == llm.Stalled
}

func (r *retrier) fallBack(ctx context.Context, step *agent.Step, logged Failure) error {
	logged.Fallback = r.Fallback.Info().ID
	if err := step.Agent.Record(Retried.New(logged)); err != nil {
		return err
	}
	step.Agent.Notify("%s is not available: %s. Going on with %s.", step.Model.Info().ID, logged.Cause, logged.Fallback)
	r.displaced = step.Model
	step.Agent.SetModel(r.Fallback)
	return step.Use(ctx, r.Fallback)
}

// dropRejected starts an epoch without the thinking or the media that the
// server will not take. Left in, they would fail every later request too.
func dropRejected(ctx context.Context, step *agent.Step, failure *llm.Error, logged Failure) error {
	if err := step.Agent.Record(Retried.New(logged)); err != nil {
		return err
	}
	what, media := "earlier thinking", failure.Kind == llm.BadMedia
	if media {
		what = "images and PDFs"
	}
	step.Agent.Notify("The server rejected the request: %s. Going on without the %s.", failure.Cause(), what)
	if err := step.Agent.Renew(ctx, step.Model, session.Epoch{Reason: string(failure.Kind), DropMedia: media}); err != nil {
		return err
	}
	return step.Use(ctx, step.Model)
}

func (r *retrier) wait(ctx context.Context, step *agent.Step, failure *llm.Error, logged Failure, attempt, most int) error {
	wait := pause(failure, attempt)
	if failure.Kind == llm.Stalled {
		step.Request.IdleTimeout *= 2
	}
	logged.Wait = wait.Milliseconds()
	if err := step.Agent.Record(Retried.New(logged)); err != nil {
		return err
	}
	step.Agent.Emit(agent.Retrying{Attempt: attempt, Of: most, Wait: wait, Err: failure})
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// pause returns how long to wait before a retry, counted from 1.
func pause(failure *llm.Error, attempt int) time.Duration {
	switch asked := failure.RetryAfter; {
	case asked == 0:
		wait := min(firstWait<<min(attempt-1, 10), longestWait)
		return wait - rand.N(wait/4) // so that agents that failed together do not return together
	case failure.Kind == llm.RateLimited && attempt > fewRetries:
		// Some servers ask for one second throughout the minute that a limit lasts.
		return max(asked, min(asked<<min(attempt-fewRetries, 10), longestWait))
	default:
		return asked
	}
}

func giveUp(failure *llm.Error, retries int) error {
	switch {
	case failure.Transient() && failure.RetryAfter > maxRetryAfter:
		return fmt.Errorf("the server asks for a wait of %v: %w", failure.RetryAfter.Round(time.Second), failure)
	case retries > 0:
		return fmt.Errorf("gave up after %d tries: %w", retries+1, failure)
	default:
		return failure
	}
}
