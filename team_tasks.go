package rein

import (
	"context"
	"path/filepath"

	"rein/agent"
	"rein/internal/crew/board"
	"rein/internal/crew/task"
)

// actor is who the seat's agent is to the board.
func (s *seat) actor() board.Actor {
	as := board.Actor{Name: "lead", Session: s.log.ID, Lease: filepath.Join(s.log.Folder(), "tasks.lock"), Leads: true}
	if s.spec != nil {
		as.Name, as.Session, as.Leads = s.spec.Name, s.mainSession, false
	}
	return as
}

func (s *seat) tasks() agent.Mechanism {
	if s.spec == nil {
		s.mainSession = s.log.ID
	}
	m := task.New(task.Options{Board: s.board, As: s.actor(), Finish: func(ctx context.Context, call *agent.Call, t board.Task) board.Try {
		return board.RunCheck(ctx, call.Agent, t, s.ws.Start)
	}})
	m.Close = func(*agent.Agent) error {
		if s.spec != nil {
			return s.board.Leave(s.actor())
		}
		return s.board.Close()
	}
	return m
}
