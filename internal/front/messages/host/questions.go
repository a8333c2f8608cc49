package host

import (
	"context"
	"sync"

	"rein"
	"rein/agent"
	"rein/session"
)

// Questions puts an agent's questions to the host, without holding up its events.
type Questions struct {
	Agent *rein.Agent
	// Ask gets the host's answer. If it fails, the question counts as unattended.
	Ask func(context.Context, agent.Question, agent.Event) (agent.Answer, error)

	open sync.Map // question id → openQuestion
}

type openQuestion struct {
	agent    string
	withdraw context.CancelFunc
}

// Show takes the next event. A run that ends early takes its questions back.
func (qs *Questions) Show(ctx context.Context, e agent.Event) {
	switch what := e.What.(type) {
	case agent.Question:
		ctx, withdraw := context.WithCancel(ctx)
		qs.open.Store(what.ID, openQuestion{e.Agent, withdraw})
		go func() {
			defer withdraw()
			answer, err := qs.Ask(ctx, what, e)
			if qs.open.Delete(what.ID); err != nil {
				answer = agent.Answer{Unattended: true}
			}
			_ = qs.Agent.Answer(what.ID, answer) // the run may have ended meanwhile
		}()
	case *session.Record:
		if stop, ok := agent.Stopped.Of(what); ok && stop.Reason != agent.Completed {
			for _, value := range qs.open.Range {
				if q := value.(openQuestion); q.agent == e.Agent {
					q.withdraw()
				}
			}
		}
	}
}
