// Package file is the Read, Write and Edit tools.
//
// They run inside rein, where no sandbox holds them. So each declares the real
// path of its file, and opens that path alone, following no link.
package file

import (
	_ "embed"

	"rein/agent"
	"rein/internal/workspace"
)

var (
	//go:embed read.md
	readDescription string
	//go:embed write.md
	writeDescription string
	//go:embed edit.md
	editDescription string
)

type files struct {
	ws      *workspace.Workspace
	seen    seen
	backups backups
}

// New returns the mechanism. While a file is being rewritten, its old content
// is kept in backupDir, which all sessions of the project share.
func New(ws *workspace.Workspace, backupDir string) agent.Mechanism {
	f := &files{ws: ws, backups: backups{backupDir}}
	return agent.Mechanism{
		Name: "files",
		Tools: []*agent.Tool{
			agent.NewTool("Read", readDescription, f.readEffects, f.read),
			agent.NewTool("Write", writeDescription, f.writeEffects, f.write),
			agent.NewTool("Edit", editDescription, f.editEffects, f.edit),
		},
		Observe: f.seen.observe,
		Start:   f.backups.report,
	}
}

// paths returns a path as it was written and, if links lead elsewhere, where they lead.
func (f *files) paths(written string) []string {
	abs := f.ws.Abs(written)
	if resolved := workspace.Real(abs); resolved != abs {
		return []string{abs, resolved}
	}
	return []string{abs}
}

// judged returns the real path among those that a call declared.
func judged(paths []string) string { return paths[len(paths)-1] }
