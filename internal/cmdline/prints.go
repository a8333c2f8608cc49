package cmdline

import (
	"slices"
	"strings"
)

// printing is what a part adds to the line's output.
type printing int

const (
	other printing = iota
	silent
	fileText
)

// PrintsFiles reports whether the line only prints files or diffs, so that
// every line of its output is content and none is noise.
func (l *Line) PrintsFiles() bool {
	prints := func(kind printing) bool {
		return slices.ContainsFunc(l.Parts, func(p Part) bool { return p.prints == kind })
	}
	return l.ReadOnly() && prints(fileText) && !prints(other)
}

// ShowsFiles reports whether some part of the line prints a file or a diff,
// whatever the others do. A filter at the end of a pipe shows none.
func (l *Line) ShowsFiles() bool {
	isGit := func(alias string) bool { return strings.HasPrefix(alias, "git ") }
	return slices.ContainsFunc(l.Parts, func(p Part) bool {
		return p.prints == fileText && (len(p.Files) > 0 || slices.ContainsFunc(p.Aliases, isGit))
	})
}
