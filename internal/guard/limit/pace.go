package limit

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"rein/agent"
	"rein/llm"
)

// The pause after a refusal that names no time doubles from the one to the other.
const (
	firstPause   = 350 * time.Millisecond
	longestPause = 20 * time.Second
	// longestAsked is the longest pause that a server can impose.
	longestAsked = 10 * time.Minute
)

// Pace has agents back off together: when a server tells one to slow down, none
// asks that model again until the pause is over. The zero value is ready.
type Pace struct {
	mu     sync.Mutex
	pauses map[string]pause // by model
}

type pause struct {
	until  time.Time
	length time.Duration // of the last one in this row of refusals
}

// Mechanism returns one agent's part in it. Its place is inside the retries.
func (p *Pace) Mechanism() agent.Mechanism {
	var caused time.Time // the end of the pause that this agent began, which its retry sits out
	return agent.Mechanism{Name: "pace", WrapModel: func(ctx context.Context, step *agent.Step, next agent.ModelFunc) (*llm.Message, error) {
		model := step.Model.Info().ID
		for until := p.until(model); time.Until(until) > 0 && !until.Equal(caused); until = p.until(model) {
			wait := time.Until(until)
			select {
			case <-time.After(wait + rand.N(min(wait/8, time.Second)+1)): // so that they do not all return at once
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
		sent := time.Now()
		reply, err := next(ctx, step)
		caused = p.note(model, sent, llm.AsError(err))
		return reply, err
	}}
}

func (p *Pace) until(model string) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pauses[model].until
}

// note takes in how a request fared, and returns the end of the pause if it set one.
func (p *Pace) note(model string, sent time.Time, failure *llm.Error) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := p.pauses[model]
	fresh := sent.After(last.until) // and not already under way when the last pause began
	if failure == nil && fresh {
		delete(p.pauses, model)
	}
	if failure == nil || !failure.Transient() || failure.Kind != llm.RateLimited && failure.Kind != llm.Overloaded || failure.RetryAfter > longestAsked {
		return time.Time{}
	}
	length := failure.RetryAfter
	if length == 0 && fresh {
		length = min(max(2*last.length, firstPause), longestPause)
	}
	until := time.Now().Add(length)
	if length == 0 || until.Before(last.until) {
		return time.Time{}
	}
	if p.pauses == nil {
		p.pauses = map[string]pause{}
	}
	p.pauses[model] = pause{until, length}
	return until
}
