package rein

import (
	"path/filepath"

	"rein/agent"
	"rein/internal/crew"
	"rein/internal/crew/job"
	"rein/internal/tool/shell"
)

// Job describes a command or an agent in the background.
type Job = job.Info

// JobRunning is the state of a [Job] that has not ended.
const JobRunning = job.Running

// Jobs lists the agent's background jobs, oldest first, from any goroutine.
func (a *Agent) Jobs() []Job { return a.parts.jobTable().List() }

// StopJob ends a background job, from any goroutine. It does not wait for that.
func (a *Agent) StopJob(id string) error { return a.parts.jobTable().Stop(id) }

type jobParts struct{ table *job.Table }

// jobTable is first called while the agent's mechanisms are listed.
func (s *seat) jobTable() *job.Table {
	if s.table == nil {
		s.table = job.New(s.options.Standby && s.spec == nil, s.checkpoints)
	}
	return s.table
}

func (s *seat) shell() agent.Mechanism {
	return shell.New(s.ws, filepath.Join(s.log.Folder(), "output"), func(a *agent.Agent, p *shell.Process) (string, error) {
		return s.table.Adopt(a, p)
	})
}

func (s *seat) jobs() agent.Mechanism { return s.jobTable().Mechanism() }

// background is the agent's [crew.Background].
func (s *seat) background(a *agent.Agent, w crew.Work) (string, error) { return s.table.Start(a, w) }
