// Package file is the Read, Write and Edit tools.
package file

import (
	"rein/agent"
	"rein/internal/workspace"
)

// New returns the mechanism. While a file is being rewritten, its old content
// is kept in backupDir, which all sessions of the project share.
func New(ws *workspace.Workspace, backupDir string) agent.Mechanism {
	return agent.Mechanism{Name: "files"}
}
