// Package goal checks the model's work when it wants to stop.
package goal

import (
	"rein/agent"
	"rein/internal/workspace"
	"rein/llm"
)

// Options say what done means. Each may be empty.
type Options struct {
	Verify, Goal, JSONSchema string
	// Judge returns the model that judges the work of main.
	Judge func(main llm.Model) (llm.Model, error)
}

// New returns the mechanism.
func New(ws *workspace.Workspace, o Options) (agent.Mechanism, error) {
	return agent.Mechanism{Name: "goal"}, nil
}
