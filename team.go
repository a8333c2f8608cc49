package rein

import (
	"context"
	"errors"

	"rein/agent"
	"rein/internal/crew"
)

type teamParts struct{}

func (p *parts) openTeam(Options) error { return nil }

func (s *seat) tasks() agent.Mechanism { return agent.Mechanism{Name: "tasks"} }

func (s *seat) team() agent.Mechanism { return agent.Mechanism{Name: "team"} }

// hire is the main agent's [crew.Hire].
func (s *seat) hire(context.Context, *agent.Call, crew.Hiring) (agent.Result, error) {
	return agent.Result{}, errors.ErrUnsupported
}
