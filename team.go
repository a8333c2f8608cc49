package rein

import (
	"context"
	"slices"

	"rein/agent"
	"rein/internal/crew"
	"rein/internal/crew/team"
	"rein/internal/guard/goal"
)

func (s *seat) team() agent.Mechanism {
	s.mates = team.New(team.Options{
		Settings: s.teamSettings, Board: s.board, Lead: s.actor(), Folder: s.log.Folder(), Size: s.options.Team, Standby: s.options.Standby,
		Open: s.openChild, Tasks: s.teammateTasks, Repo: s.repo, Worktree: s.readyWorktree, Root: s.ws.Root, Start: s.ws.Start,
		Guards: s.gate.Guards, OwesCheck: string(goal.Unchecked),
		Subagents: func() bool {
			return slices.ContainsFunc(s.jobs.List(), func(j Job) bool { return !j.Command && j.State == JobRunning })
		},
	})
	return s.mates.Mechanism()
}

// hire is the main agent's [crew.Hire].
func (s *seat) hire(ctx context.Context, call *agent.Call, h crew.Hiring) (agent.Result, error) {
	return s.mates.Hire(ctx, call, h)
}

// Teammate describes a member of the team: its state, its task, its spend and its log.
type Teammate = team.Member

// Teammates lists the team. It is cheap, and safe from any goroutine. A resumed
// session has its team from its first run on.
func (a *Agent) Teammates() []Teammate { return a.parts.mates.Roster() }

// WriteTo gives the user's words to the teammate with this name, or with "*" to all.
func (a *Agent) WriteTo(teammate, text string) error { return a.parts.mates.Write(teammate, text) }

// StopTeam interrupts the agent and its teammates, and waits for the teammates
// to stop, so a listener must not call it. They go on with the next run.
func (a *Agent) StopTeam() {
	a.Interrupt()
	a.parts.mates.Pause()
}
