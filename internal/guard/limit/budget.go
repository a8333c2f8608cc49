package limit

import (
	"context"
	"fmt"
	"sync"
	"time"

	"rein/agent"
	"rein/llm"
	"rein/session"
)

// tokensPerUSD turns a budget into tokens for a model of unknown price. A
// token read from the cache counts as a tenth.
const tokensPerUSD = 1_000_000

// Dollars is what a request takes from a budget.
func Dollars(spend session.Spend) float64 {
	if spend.USD != nil {
		return *spend.USD
	}
	u := spend.Usage
	return (float64(u.Input+u.Output+u.CacheWrite) + float64(u.CacheRead)/10) / tokensPerUSD
}

// Budget is the spend that all agents of a run draw on together.
type Budget struct {
	limit float64

	mu       sync.Mutex
	usd      float64
	unpriced bool // some of that stands for tokens
}

// NewBudget returns a budget of so many dollars.
func NewBudget(usd float64) *Budget { return &Budget{limit: usd} }

// Mechanism returns the main agent's tie to the budget. It must be the innermost
// model wrapper, so that it sees each retry and side request.
func (b *Budget) Mechanism() agent.Mechanism {
	return agent.Mechanism{Name: "budget", Observe: b.observe, WrapModel: b.meter}
}

// ChildMechanism is [Budget.Mechanism] for any other agent. Nothing said to it
// renews the budget, and what it spent in an earlier process is not counted again.
func (b *Budget) ChildMechanism() agent.Mechanism {
	started := false
	return agent.Mechanism{
		Name: "budget", WrapModel: b.meter,
		Start: func(context.Context, *agent.Agent) error { started = true; return nil },
		Observe: func(r *session.Record) {
			if started && r.From != session.FromUser {
				b.observe(r)
			}
		},
	}
}

func (b *Budget) observe(r *session.Record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch spend, ok := session.Spent.Of(r); {
	case r.From == session.FromUser:
		b.usd, b.unpriced = 0, false
	case ok:
		b.usd, b.unpriced = b.usd+Dollars(spend), b.unpriced || spend.USD == nil
	}
}

func (b *Budget) check() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.usd < b.limit:
		return nil
	case b.unpriced:
		return &agent.Stop{Reason: MaxBudget, Detail: fmt.Sprintf(
			"Stopped at the budget of %.0f tokens, which stands in for $%g since the model's price is unknown. "+
				"--max-budget-usd changes it, and the models setting takes a price.", b.limit*tokensPerUSD, b.limit)}
	default:
		return &agent.Stop{Reason: MaxBudget, Detail: fmt.Sprintf("Stopped at the budget of $%g, with $%.2f spent. --max-budget-usd changes it.", b.limit, b.usd)}
	}
}

func (b *Budget) meter(ctx context.Context, step *agent.Step, next agent.ModelFunc) (*llm.Message, error) {
	if err := b.check(); err != nil {
		return nil, err
	}
	began := time.Now()
	reply, err := next(ctx, step)
	if reply == nil {
		return nil, err
	}
	spend := session.NewSpend(step.Model.Info(), reply.Usage, 0, time.Since(began))
	if err := step.Agent.Record(session.Spent.New(spend)); err != nil {
		return nil, err
	}
	return reply, err
}
