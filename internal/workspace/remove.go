package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
)

// RemoveTree is [os.RemoveAll] that also removes what commands have made
// read-only, as Go does with its modules.
func RemoveTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	// Through a root, so that a link which is swapped in meanwhile leads no further out.
	if parent, err := os.OpenRoot(filepath.Dir(dir)); err == nil {
		defer parent.Close()
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error { // RemoveAll says what is in the way
			if name, err := filepath.Rel(parent.Name(), path); err == nil && entry != nil && entry.IsDir() {
				_ = parent.Chmod(name, 0o700)
			}
			return nil
		})
	}
	return os.RemoveAll(dir)
}
