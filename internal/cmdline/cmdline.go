// Package cmdline says what a shell command will do, from a real parse of it.
package cmdline

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Line is a parsed command line.
type Line struct {
	programs []string // "" where the name is only known at run time
	writes   bool
}

// Parse never fails: a line that cannot be parsed may do anything.
func Parse(command string) *Line {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return &Line{programs: []string{""}}
	}
	l := new(Line)
	for node := range syntax.Preorder(file) {
		switch n := node.(type) {
		case *syntax.CallExpr:
			if len(n.Args) > 0 {
				l.programs = append(l.programs, n.Args[0].Lit())
			}
		case *syntax.Redirect:
			l.writes = true
		}
	}
	return l
}

func (l *Line) runs(names ...string) bool {
	return slices.ContainsFunc(l.programs, func(p string) bool { return slices.Contains(names, p) })
}

// ReadOnly reports whether the line is known to change no file and reach no host.
func (l *Line) ReadOnly() bool {
	harmless := []string{"cat", "ls", "echo", "sleep", "head", "tail", "wc", "pwd", "grep", "cd", "true", "false"}
	return !l.writes && !slices.ContainsFunc(l.programs, func(p string) bool { return !slices.Contains(harmless, p) })
}

// ChangesDir reports whether the shell may end up in another directory.
func (l *Line) ChangesDir() bool {
	return l.runs("", "cd", "pushd", "popd", "source", ".", "eval", "builtin", "command")
}

// Waits reports whether the line means to let time pass, as polling does.
func (l *Line) Waits() bool { return l.runs("sleep", "wait", "timeout", "inotifywait") }
