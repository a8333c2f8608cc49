package rein

import (
	"context"
	"errors"

	"rein/agent"
	"rein/internal/crew"
	"rein/internal/crew/board"
)

type teamParts struct {
	board       *board.Board
	mainSession string
}

func (p *parts) openTeam(Options) error {
	p.board = board.New(p.cfg.ProjectState)
	return nil
}

func (s *seat) team() agent.Mechanism { return agent.Mechanism{Name: "team"} }

// hire is the main agent's [crew.Hire].
func (s *seat) hire(context.Context, *agent.Call, crew.Hiring) (agent.Result, error) {
	return agent.Result{}, errors.ErrUnsupported
}
