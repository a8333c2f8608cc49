package cmdline

import (
	"slices"
	"strings"
)

// ShowsFiles reports whether some part of the line prints a file or a diff,
// whatever the others do. A filter at the end of a pipe shows none.
func (l *Line) ShowsFiles() bool {
	isGit := func(alias string) bool { return strings.HasPrefix(alias, "git ") }
	return slices.ContainsFunc(l.Parts, func(p Part) bool {
		return p.prints == fileText && (len(p.Files) > 0 || slices.ContainsFunc(p.Aliases, isGit))
	})
}
