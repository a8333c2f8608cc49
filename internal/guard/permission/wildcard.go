package permission

import (
	"strings"

	"rein/internal/cmdline"
)

// wildcard is a pattern in which * stands for any text: the pieces between its stars.
type wildcard []string

// parseWildcard reads a pattern, in which \* is a plain star.
func parseWildcard(pattern string) wildcard {
	var w wildcard
	piece := ""
	for {
		before, after, found := strings.Cut(pattern, "*")
		if !found {
			return append(w, piece+before)
		}
		if plain, escaped := strings.CutSuffix(before, `\`); escaped {
			piece += plain + "*"
		} else {
			w, piece = append(w, piece+before), ""
		}
		pattern = after
	}
}

// maxOffered is the longest command that a rule is offered for: one that can be
// read in a label.
const maxOffered = 500

// exactly returns the rule that covers this command and no other, or "".
func exactly(command string) string {
	if len(command) > maxOffered {
		return ""
	}
	return "Bash(" + strings.ReplaceAll(strings.TrimSpace(command), "*", `\*`) + ")"
}

func (w wildcard) matches(s string) bool {
	if len(w) == 1 {
		return s == w[0]
	}
	s, ok := strings.CutPrefix(s, w[0])
	for _, piece := range w[1 : len(w)-1] {
		if ok {
			_, s, ok = strings.Cut(s, piece)
		}
	}
	return ok && strings.HasSuffix(s, w[len(w)-1])
}

// matchesCommand is matches, except that "ls *" covers a bare "ls" too.
func (w wildcard) matchesCommand(s string) bool {
	return w.matches(s) || len(w) == 2 && w[1] == "" && w[0] == s+" "
}

// mayMatch reports whether some value for the unknown pieces of a command
// would make it match.
func (w wildcard) mayMatch(s string) bool {
	if !strings.Contains(s, cmdline.Unknown) {
		return false
	}
	// An unknown word may come to nothing, and take a space with it.
	if rest, ok := strings.CutSuffix(s, " "+cmdline.Unknown); ok && w.matchesCommand(strings.TrimRight(rest, " "+cmdline.Unknown)) {
		return true
	}
	known := wildcard(strings.Split(strings.ReplaceAll(s, cmdline.Unknown+" ", cmdline.Unknown), cmdline.Unknown))
	if len(w) == 1 {
		return known.matches(w[0])
	}
	// With a star in each, only their ends can disagree.
	start, end := known[0], known[len(known)-1]
	return (strings.HasPrefix(start, w[0]) || strings.HasPrefix(w[0], start)) &&
		(strings.HasSuffix(end, w[len(w)-1]) || strings.HasSuffix(w[len(w)-1], end))
}
