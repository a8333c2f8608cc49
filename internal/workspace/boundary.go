package workspace

import (
	"path/filepath"
	"slices"
	"strings"
)

// Boundary is the one account of which paths are the agent's business. The
// sandbox enforces it on commands, and permissions on rein's own tools. Its
// paths are absolute and free of links; each stands for all that is under it.
type Boundary struct {
	// Writable holds the project and the added folders.
	Writable []string
	// Repositories are the git folders of linked worktrees and submodules, where
	// those lie outside Writable. Commands write there, so that git works; they
	// are not part of the project, and their zone is Outside.
	Repositories []string
	// Protected paths would run code later, or widen rein's rights, if written.
	// They need not exist. One that is a link is listed beside its target.
	Protected []string
	// Secret paths hold keys, logins and rein's own state.
	Secret []string
	// Readable makes exceptions from Secret, such as the session's own folder.
	Readable []string
}

// Zone is where a path stands in a [Boundary].
type Zone int

// The zones, from the least allowed to the most.
const (
	Secret    Zone = iota // neither read nor written
	Outside               // read, not written
	Protected             // in the project; read, not written
	Writable
)

// Zone returns the zone of a path that has been through [Real].
func (b Boundary) Zone(path string) Zone {
	under := func(dirs []string) bool { return WithinAny(dirs, path) }
	switch {
	case under(b.Secret) && !under(b.Readable):
		return Secret
	case !under(b.Writable):
		return Outside
	case under(b.Protected) || b.hasProtectedName(path):
		return Protected
	default:
		return Writable
	}
}

// WithinAny reports whether path is [Within] one of dirs.
func WithinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(dir, path) })
}

// ProtectedNames are protected at any depth and in any letter case.
var ProtectedNames = []string{".git", ".rein", ".claude", ".mcp.json"}

func (b Boundary) hasProtectedName(path string) bool {
	inside := path
	for _, dir := range b.Writable { // what is above the nearest one does not count
		if Within(dir, path) && len(path)-len(dir) < len(inside) {
			inside = path[len(dir):]
		}
	}
	for name := range strings.SplitSeq(inside, string(filepath.Separator)) {
		if slices.Contains(ProtectedNames, strings.ToLower(name)) {
			return true
		}
	}
	return false
}
