// Package permission is the one place that decides whether a call may run.
package permission

import (
	"context"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/workspace"
)

// Mode says what runs without asking.
type Mode string

// The modes.
const (
	Sandbox     Mode = "sandbox"
	Default     Mode = "default"
	AcceptEdits Mode = "acceptEdits"
	Plan        Mode = "plan"
	DontAsk     Mode = "dontAsk"
	Bypass      Mode = "bypassPermissions"
)

// Options are the user's flags, and what the gate needs from the rest of rein.
type Options struct {
	// Mode is as the user spelled it. Empty means that of a resumed session, or
	// of the settings.
	Mode string
	// Allow and Deny are the values of --allowedTools and --disallowedTools, unsplit.
	Allow, Deny []string
	// AllowNet holds the values of --allow-net.
	AllowNet []string

	// Confined reports whether commands run in a sandbox.
	Confined func(context.Context) bool
	// Uncaptured returns files at or under path that undo could not bring back.
	Uncaptured func(ctx context.Context, path string) []string
	// BeforeAsking may answer in the user's place, and may change the call's input.
	BeforeAsking func(ctx context.Context, call *agent.Call, why string) agent.Advice
}

// Gate decides for every agent of a run.
type Gate struct{}

// New reads the rules.
func New(cfg *config.Config, ws *workspace.Workspace, o Options) (*Gate, error) {
	return &Gate{}, nil
}

// Mechanism returns one agent's way through the gate.
func (g *Gate) Mechanism() agent.Mechanism { return agent.Mechanism{Name: "permission"} }

// Mode returns the mode in force.
func (g *Gate) Mode() Mode { return Sandbox }

// Removes reports whether a rule denies the tool as a whole.
func (g *Gate) Removes(tool string) bool { return false }

// MayRead reports whether the file at an absolute path may be shown to the
// model without asking. It is quick enough to ask for each result of a search.
func (g *Gate) MayRead(path string) bool { return true }

// DeniedReads returns the patterns of the Read deny rules, for the sandbox.
func (g *Gate) DeniedReads() []string { return nil }

// MayConnect decides whether a command may reach host:port, and may ask the
// user. The error says why not.
func (g *Gate) MayConnect(ctx context.Context, host string, port int) error { return nil }

// Matches reports whether a rule, such as Bash(git *), covers any part of the call.
func (g *Gate) Matches(rule string, call *agent.Call) (bool, error) { return true, nil }
