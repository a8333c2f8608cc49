package rein

import (
	"context"
	"errors"

	"rein/agent"
	"rein/internal/crew"
)

type crewParts struct{}

func (p *parts) openCrew(Options) error { return nil }

func (s *seat) subagents() agent.Mechanism { return agent.Mechanism{Name: "subagents"} }

// openChild is the [crew.Open] of the main agent.
func (s *seat) openChild(context.Context, *agent.Agent, crew.Spec) (*agent.Agent, error) {
	return nil, errors.ErrUnsupported
}
