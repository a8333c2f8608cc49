package rein

import (
	"errors"
	"path/filepath"

	"rein/agent"
	"rein/internal/crew"
	"rein/internal/tool/shell"
)

type jobParts struct{}

func (s *seat) shell() agent.Mechanism {
	return shell.New(s.ws, filepath.Join(s.log.Folder(), "output"))
}

func (s *seat) jobs() agent.Mechanism { return agent.Mechanism{Name: "jobs"} }

// background is the agent's [crew.Background].
func (s *seat) background(*agent.Agent, crew.Work) (string, error) { return "", errors.ErrUnsupported }
