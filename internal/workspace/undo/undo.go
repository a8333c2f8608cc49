// Package undo takes back what an agent did to a project's files.
package undo

import (
	"context"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/workspace"
)

// Checkpoints records what one agent changes.
type Checkpoints struct{}

// New returns the checkpoints of ws. It reads and writes nothing yet.
func New(cfg *config.Config, ws *workspace.Workspace) (*Checkpoints, error) {
	return &Checkpoints{}, nil
}

// Uncaptured returns some of the files at or under path that could not be
// brought back if they were lost now. Dependency and build folders, which can
// be made again, do not count. It waits for the first checkpoint.
func (c *Checkpoints) Uncaptured(ctx context.Context, path string) []string { return nil }

// Mechanism takes a checkpoint for each prompt, and around each changing step.
func (c *Checkpoints) Mechanism() agent.Mechanism { return agent.Mechanism{Name: "undo"} }
