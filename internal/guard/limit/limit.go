// Package limit is the reins: on steps, on spend, and on going round in circles.
// Each counts from the user's last input, so that a stopped run can be resumed.
package limit

import (
	"context"
	"fmt"

	"rein/agent"
	"rein/session"
)

// The ways in which this package ends a run.
const (
	MaxTurns  agent.Reason = "max_turns"
	MaxBudget agent.Reason = "max_budget_usd"
	Circling               = agent.Circling
)

// The default limits.
const (
	DefaultSteps = 250
	DefaultUSD   = 10.0
)

// Steps returns a mechanism that ends a run after so many replies of the model.
func Steps(most int) agent.Mechanism {
	return countSteps(most, "--max-turns changes it.", func(r *session.Record) bool { return r.From == session.FromUser })
}

// ChildSteps is [Steps] for an agent that the user need not speak to. It counts
// each run afresh.
func ChildSteps(most int) agent.Mechanism {
	return countSteps(most, "maxTurns in the file of its type changes it.", func(r *session.Record) bool { return r.Type == string(agent.Stopped) })
}

func countSteps(most int, cure string, resets func(*session.Record) bool) agent.Mechanism {
	steps := 0
	return agent.Mechanism{
		Name: "steps",
		Observe: func(r *session.Record) {
			switch {
			case resets(r):
				steps = 0
			case r.From == session.FromModel:
				steps++
			}
		},
		BeforeStep: func(context.Context, *agent.Agent) ([]*session.Record, error) {
			if steps < most {
				return nil, nil
			}
			return nil, &agent.Stop{Reason: MaxTurns, Detail: fmt.Sprintf("Stopped at step %d, the limit. %s", most, cure)}
		},
	}
}
