package config

import (
	"path/filepath"
	"slices"

	"rein/internal/workspace"
)

// secretsAtHome are where tools keep keys and logins, under the home directory.
var secretsAtHome = []string{".ssh", ".gnupg", ".aws", ".netrc", ".git-credentials", ".claude.json"}

// Boundary returns the boundary of the project, with addDirs and those of the
// settings writable too. The home directory, and any folder above it, never is.
func (c *Config) Boundary(addDirs []string) (workspace.Boundary, error) {
	var b workspace.Boundary
	more, err := c.List("permissions.additionalDirectories")
	if err != nil {
		return b, err
	}
	ws := c.Workspace()
	for _, dir := range slices.Concat([]string{c.Root}, addDirs, more) {
		if dir = workspace.Real(ws.Abs(dir)); !workspace.Within(dir, c.Home) {
			b.Writable = append(b.Writable, dir)
		}
	}
	b.Secret = []string{c.StateDir}
	for _, name := range secretsAtHome {
		b.Secret = append(b.Secret, workspace.Real(filepath.Join(c.Home, name)))
	}
	return b, nil
}
