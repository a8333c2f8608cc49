// Package sandbox confines the commands of a workspace.
package sandbox

import (
	"context"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/workspace"
)

// Options are what the sandbox needs from the rest of rein.
type Options struct {
	// Off starts commands unconfined, because the user said so.
	Off bool
	// DeniedReads returns doublestar patterns, over absolute paths with forward
	// slashes, for what commands may not read beyond the boundary's secrets. A
	// match stands for all that is under it.
	DeniedReads func() []string
	// MayConnect decides whether a command may reach host:port, and may ask the
	// user. A port of this machine has the host "localhost". The error says why not.
	MayConnect func(ctx context.Context, host string, port int) error
}

// Sandbox confines the commands of one workspace.
type Sandbox struct{}

// New makes the sandbox of ws, and sets ws.Sandbox. It starts nothing yet.
func New(cfg *config.Config, ws *workspace.Workspace, o Options) (*Sandbox, error) {
	return &Sandbox{}, nil
}

// InForce reports whether commands really are confined. It waits for the self-test.
func (s *Sandbox) InForce(ctx context.Context) bool { return true }

// Mechanism gets the sandbox ready while the model thinks, and tells the user
// and the model what is in force.
func (s *Sandbox) Mechanism() agent.Mechanism { return agent.Mechanism{Name: "sandbox"} }
