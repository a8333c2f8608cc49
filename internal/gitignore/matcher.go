package gitignore

import "path/filepath"

// Matcher judges single paths by the .gitignore files alone, without running
// git. It reads each file once, so it serves for one pass over a tree. The zero
// value is ready.
type Matcher struct{ folders map[string]folder }

// Ignores reports whether the files from top down ignore a path under top. It
// does not ask whether a folder above the path is ignored.
func (m *Matcher) Ignores(top, path string, isDir bool) bool {
	f := m.enter(top, filepath.Dir(path)).child(filepath.Base(path))
	return f.rules.ignore(f.keys, isDir)
}

func (m *Matcher) enter(top, dir string) folder {
	f, known := m.folders[dir]
	if known {
		return f
	}
	if f.checkout = new(checkout); len(dir) > len(top) {
		f = m.enter(top, filepath.Dir(dir)).child(filepath.Base(dir))
	}
	if m.folders == nil {
		m.folders = map[string]folder{}
	}
	m.folders[dir] = f.withIgnoreFile(dir)
	return m.folders[dir]
}
