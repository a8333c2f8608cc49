package rein

import (
	"path/filepath"

	"rein/agent"
	"rein/internal/crew/job"
	"rein/internal/tool/shell"
)

// Job describes a command or an agent in the background.
type Job = job.Info

// JobRunning is the state of a [Job] that has not ended.
const JobRunning = job.Running

// Jobs lists the agent's background jobs, oldest first, from any goroutine.
func (a *Agent) Jobs() []Job { return a.parts.jobs.List() }

// StopJob ends a background job, from any goroutine. It does not wait for that.
func (a *Agent) StopJob(id string) error { return a.parts.jobs.Stop(id) }

func (s *seat) shell() agent.Mechanism {
	return shell.New(s.ws, filepath.Join(s.log.Folder(), "output"), func(a *agent.Agent, p *shell.Process) (string, error) {
		return s.jobs.Adopt(a, p)
	})
}
