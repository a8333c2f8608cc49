// Package skill loads skills and command files when they are asked for.
package skill

import (
	"rein/agent"
	"rein/internal/config"
	"rein/internal/workspace"
	"rein/llm"
)

// Options are what skills need from the rest of rein.
type Options struct {
	// MayRead says which files the model may be shown at all.
	MayRead func(path string) bool
	// Allow pre-approves permission rules until the user's next input.
	Allow func(rules []string) error
	// OpenModel returns the model with this name.
	OpenModel func(name string) (llm.Model, error)
}

// New returns the mechanism.
func New(cfg *config.Config, ws *workspace.Workspace, o Options) agent.Mechanism {
	return agent.Mechanism{Name: "skills"}
}

// Grants returns what in the project's skills needs the user's trust.
func Grants(cfg *config.Config) []config.Grant { return nil }
