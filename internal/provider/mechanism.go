package provider

import (
	"context"

	"rein/agent"
	"rein/llm"
	"rein/session"
)

const usedModel session.Kind[string] = "model"

// Mechanism keeps a session with its model: it resumes with that one, and its
// warm cache, unless the user has named another. It also learns the model's
// real window. named says that the agent's model is the user's choice.
func (s *Set) Mechanism(named bool) agent.Mechanism {
	var logged string
	return agent.Mechanism{
		Name:    "model",
		Observe: usedModel.Into(&logged),
		Start: func(ctx context.Context, a *agent.Agent) error {
			err := s.start(ctx, a, named, logged)
			if err == nil {
				inquireEarly(ctx, a)
			}
			return err
		},
		BeforeStep: func(ctx context.Context, a *agent.Agent) ([]*session.Record, error) {
			inquireEarly(ctx, a) // the model may have changed
			return nil, nil
		},
		WrapModel: func(ctx context.Context, step *agent.Step, next agent.ModelFunc) (*llm.Message, error) {
			reply, err := next(ctx, step)
			if m, ok := step.Model.(*Model); ok && err == nil {
				m.inquire(ctx, true, m.provider.Local || m.access.onThisMachine())
				if notice := m.review(step.Request, reply); notice != "" {
					step.Agent.Notify("%s", notice)
				}
			}
			return reply, err
		},
	}
}

// inquireEarly waits for a local server, which answers at once, and whose window
// may be too small for the usual prompt.
func inquireEarly(ctx context.Context, a *agent.Agent) {
	if m, ok := a.Model().(*Model); ok {
		m.inquire(ctx, false, m.provider.Local)
	}
}

func (s *Set) start(ctx context.Context, a *agent.Agent, named bool, logged string) error {
	m, ok := a.Model().(*Model)
	switch missing, isMissing := a.Model().(Missing); {
	case ok && m.Name == logged:
		return nil
	case !named && logged != "":
		m, err := s.Open(ctx, logged)
		if err == nil {
			a.SetModel(m)
		}
		return err
	case isMissing:
		return missing.Err
	case !ok:
		return nil
	case m.Found != "":
		a.Notify("%s", m.Found)
	}
	return a.Record(usedModel.New(m.Name))
}

// Missing stands in for a model that could not be found, in an agent whose
// session may yet name one.
type Missing struct{ Err error }

// Info implements [llm.Model].
func (Missing) Info() llm.Info { return llm.Info{} }

// Stream implements [llm.Model].
func (m Missing) Stream(context.Context, llm.Request) (*llm.Message, error) { return nil, m.Err }
