// Package memory keeps notes from one session to the next, and searches them and past sessions.
package memory

import (
	"rein/agent"
	"rein/internal/config"
)

// New returns the mechanism.
func New(cfg *config.Config) agent.Mechanism { return agent.Mechanism{Name: "memory"} }
