// Package gitignore tells which files git would ignore, and walks the others.
package gitignore

import (
	"io"
	"os"
	"slices"
	"strings"
)

// rules is one ignore file, on top of those that it overrides. Nil has no rules.
type rules struct {
	list  []rule
	depth int // how many folders below the top of the checkout the file speaks from
	under *rules
}

// rule is one line of an ignore file.
type rule struct {
	pattern  pattern
	anchored bool // matches the whole path, not the last name
	negated  bool
	dirOnly  bool
}

// maxFileSize is the size past which git, too, passes an ignore file over.
const maxFileSize = 100 << 20

// withFile returns r overridden by the ignore file at path, if it can be read.
func (r *rules) withFile(path string, depth int, fold bool) *rules {
	return r.with(readFile(path), depth, fold)
}

// with returns r overridden by the rules in text.
func (r *rules) with(text string, depth int, fold bool) *rules {
	var list []rule
	for line := range strings.SplitSeq(strings.TrimPrefix(text, "\uFEFF"), "\n") {
		if rule, ok := parseRule(line, fold); ok {
			list = append(list, rule)
		}
	}
	if list == nil {
		return r
	}
	slices.Reverse(list) // the last line that matches decides
	return &rules{list, depth, r}
}

func parseRule(line string, fold bool) (r rule, ok bool) {
	line, _, _ = strings.Cut(strings.TrimSuffix(line, "\r"), "\x00")
	if strings.HasPrefix(line, "#") {
		return r, false
	}
	line, r.negated = strings.CutPrefix(trimSpaces(line), "!")
	line, r.dirOnly = strings.CutSuffix(line, "/")
	r.anchored = strings.Contains(line, "/")
	r.pattern, ok = compile(strings.TrimPrefix(line, "/"), fold)
	return r, ok && line != ""
}

// trimSpaces drops the spaces at the end that no backslash protects.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	if backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); backslashes%2 == 1 && trimmed != line {
		return line[:len(trimmed)+1]
	}
	return trimmed
}

// ignore reports whether the rules ignore a path, given as its names from the
// top of the checkout. It does not ask about the folders above the path.
func (r *rules) ignore(path []string, isDir bool) bool {
	for ; r != nil; r = r.under {
		for i := range r.list {
			rule := &r.list[i]
			switch {
			case rule.dirOnly && !isDir:
			case rule.anchored && rule.pattern.matches(path[r.depth:]),
				!rule.anchored && rule.pattern[0].matches(path[len(path)-1]):
				return !rule.negated
			}
		}
	}
	return false
}

// readFile returns the bytes of a regular file, or "" for anything else.
func readFile(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxFileSize))
	return string(text)
}
