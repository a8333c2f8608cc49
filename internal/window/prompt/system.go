// Package prompt is what the model is told before the conversation: how to
// work, where it is, and the user's instruction files.
package prompt

import (
	"cmp"
	"context"
	_ "embed"

	"rein/agent"
	"rein/session"
)

//go:embed system.md
var system string

// Custom is the user's change to the system prompt.
type Custom struct {
	Replace string `json:"replace,omitempty"`
	Append  string `json:"append,omitempty"`
}

const customised session.Kind[Custom] = "system_prompt"

// System returns the mechanism that tells the model how to work. A resumed
// session keeps the parts of its own Custom that this one leaves empty.
func System(wanted Custom) agent.Mechanism {
	var logged Custom
	merged := func() Custom {
		return Custom{cmp.Or(wanted.Replace, logged.Replace), cmp.Or(wanted.Append, logged.Append)}
	}
	return agent.Mechanism{
		Name:    "system",
		Observe: customised.Into(&logged),
		Start: func(ctx context.Context, a *agent.Agent) error {
			if a.Window().Epoch == nil || merged() == logged {
				return nil
			}
			return a.Renew(ctx, a.Model(), session.Epoch{Reason: "system_prompt"})
		},
		Section: func(context.Context, *agent.Agent) (text string, records []*session.Record, err error) {
			custom := merged()
			if custom != logged {
				records = append(records, customised.New(custom))
			}
			return cmp.Or(custom.Replace, system) + "\n" + custom.Append, records, nil
		},
	}
}
