package hook

import (
	"crypto/sha256"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/workspace"
)

// scriptFolders are those of a project that no command may change, so that a
// hook can count on the scripts in them.
var scriptFolders = []string{".claude", ".rein"}

// place returns the project folder and the directory in which a hook runs.
//
// In a worktree that is the worktree. But its files come from commits, which a
// model can write, so a hook that names a script folder runs in the user's
// checkout unless the scripts are the same in both.
func (h *Hooks) place(hook *handler) (root, dir string) {
	line := hook.Command + " " + strings.Join(hook.Args, " ")
	if h.ws.Root == h.checkout || !slices.ContainsFunc(scriptFolders, func(name string) bool { return strings.Contains(strings.ToLower(line), name) }) {
		return h.ws.Root, h.ws.Start
	}
	inside, _ := filepath.Rel(h.ws.Root, h.ws.Start) // the one holds the other
	for _, at := range slices.Compact([]string{".", inside}) {
		if !maps.Equal(scripts(filepath.Join(h.ws.Root, at)), scripts(filepath.Join(h.checkout, at))) {
			return h.checkout, filepath.Join(h.checkout, inside)
		}
	}
	return h.ws.Root, h.ws.Start
}

// scripts returns a digest of each file in dir's script folders, but for prose and settings.
func scripts(dir string) map[string][sha256.Size]byte {
	digests := map[string][sha256.Size]byte{}
	for _, folder := range scriptFolders {
		_ = filepath.WalkDir(filepath.Join(dir, folder), func(path string, entry fs.DirEntry, err error) error {
			switch ext := filepath.Ext(path); {
			case err != nil || ext == ".md" || ext == ".json":
			case entry.IsDir() && entry.Name() == "worktrees" && filepath.Dir(path) == filepath.Join(dir, folder): // Claude Code's
				return fs.SkipDir
			case entry.Type().IsRegular():
				content, _ := os.ReadFile(path)
				digests[path[len(dir):]] = sha256.Sum256(content)
			case !entry.IsDir():
				target := workspace.Real(path)
				digests[path[len(dir):]] = sha256.Sum256([]byte("link to " + strings.TrimPrefix(target, dir)))
			}
			return nil //nolint:nilerr // What cannot be read cannot be run.
		})
	}
	return digests
}
