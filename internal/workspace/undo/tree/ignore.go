package tree

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"rein/internal/textfile"
)

// ignores holds the lines of .gitignore files, by folder. They choose only
// which limits apply, so neither git's settings nor its index are consulted.
type ignores map[string][]string

// match reports whether the nearest rule that speaks of path ignores it.
func (m ignores) match(root, path string, isDir bool) bool {
	for dir := path; dir != root; {
		dir = filepath.Dir(dir)
		name := filepath.ToSlash(Relative(dir, path))
		for _, line := range slices.Backward(m.lines(dir)) {
			pattern, negated := strings.CutPrefix(line, "!")
			pattern, dirOnly := strings.CutSuffix(pattern, "/")
			target := name
			if !strings.Contains(pattern, "/") {
				target = filepath.Base(path)
			}
			if (isDir || !dirOnly) && doublestar.MatchUnvalidated(strings.TrimPrefix(pattern, "/"), target) {
				return !negated
			}
		}
	}
	return false
}

func (m ignores) lines(dir string) []string {
	lines, ok := m[dir]
	if !ok {
		text, _ := textfile.Read(filepath.Join(dir, ".gitignore")) // most folders have none
		for line := range strings.Lines(text) {
			if line = strings.TrimRight(line, " \n"); line != "" && line[0] != '#' {
				lines = append(lines, line)
			}
		}
		m[dir] = lines
	}
	return lines
}
