// Package search is the Grep and Glob tools.
package search

import (
	"rein/agent"
	"rein/internal/workspace"
)

// New returns the mechanism. Files for which mayRead is false are left out of
// every result.
func New(ws *workspace.Workspace, mayRead func(path string) bool) agent.Mechanism {
	return agent.Mechanism{Name: "search"}
}
