package rein

import (
	"context"
	"path/filepath"
	"slices"

	"rein/agent"
	"rein/internal/crew/board"
	"rein/internal/crew/task"
	"rein/internal/crew/team"
)

// actor is who the seat's agent is to the board.
func (s *seat) actor() board.Actor {
	as := board.Actor{Name: team.LeadName, Session: s.log.ID, Lease: filepath.Join(s.log.Folder(), "tasks.lock"), Leads: true}
	if s.spec != nil {
		as.Name, as.Session, as.Leads = s.spec.Name, s.mates.Lead.Session, false
	}
	return as
}

func (s *seat) tasks() agent.Mechanism {
	if s.spec != nil && slices.ContainsFunc(s.spec.Mechanisms, func(m agent.Mechanism) bool { return m.Name == task.Name }) {
		return agent.Mechanism{Name: task.Name} // a teammate brings its own
	}
	m := task.New(task.Options{Board: s.board, As: s.actor(), Finish: s.finishTask})
	m.Close = func(*agent.Agent) error {
		if s.spec != nil {
			return s.board.Leave(s.actor())
		}
		return s.board.Close()
	}
	return m
}

func (s *seat) finishTask(ctx context.Context, call *agent.Call, t board.Task) board.Try {
	if s.spec == nil {
		return s.mates.Finish(ctx, call, t)
	}
	return board.RunCheck(ctx, call.Agent, t, s.ws.Start)
}

func (s *seat) teammateTasks(as board.Actor, finish board.Finish) agent.Mechanism {
	return task.New(task.Options{Board: s.board, As: as, Finish: finish, Listed: []string{"TaskUpdate", "TaskGet", "TaskList"}})
}
