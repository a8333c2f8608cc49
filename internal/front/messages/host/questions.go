package host

import (
	"context"
	"sync"

	"rein"
	"rein/agent"
)

// Questions puts an agent's questions to the host, without holding up its events.
type Questions struct {
	Agent *rein.Agent
	// Ask gets the host's answer. If it fails, the question counts as unattended.
	Ask func(context.Context, agent.Question, agent.Event) (agent.Answer, error)

	open sync.Map // question id → the context.CancelFunc that takes it back
}

// Show takes the next event.
func (qs *Questions) Show(ctx context.Context, e agent.Event) {
	switch what := e.What.(type) {
	case agent.Question:
		ctx, withdraw := context.WithCancel(ctx)
		qs.open.Store(what.ID, withdraw)
		go func() {
			defer withdraw()
			answer, err := qs.Ask(ctx, what, e)
			if qs.open.Delete(what.ID); err != nil {
				answer = agent.Answer{Unattended: true}
			}
			_ = qs.Agent.Answer(what.ID, answer) // the run may have ended meanwhile
		}()
	case agent.Withdrawn:
		if withdraw, ok := qs.open.Load(string(what)); ok {
			withdraw.(context.CancelFunc)()
		}
	}
}
