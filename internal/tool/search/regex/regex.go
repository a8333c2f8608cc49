// Package regex runs regular expressions over much text. The standard library
// parses and compiles them, but its matchers are far too slow to
// search a repository. Three stages take their place, each for less text than
// the one before: a scan for literals that every match holds, an automaton that
// says whether text matches, and a simulation that says exactly where.
//
// Text is UTF-8, in which an invalid byte stands for U+FFFD and CRLF for LF.
package regex

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Options say how a pattern is read.
type Options struct {
	IgnoreCase bool
	// Multiline lets a match span lines, and a dot match a line end. Without it,
	// each line is a text of its own.
	Multiline bool
}

// Pattern is a compiled expression. It is safe for concurrent use.
type Pattern struct {
	prog      *syntax.Prog
	needles   []needle
	multiline bool
	keepCR    bool // the pattern spells out a CR, so it must see them
}

// ErrLineEnd is the error for a pattern that needs Multiline to match.
var ErrLineEnd = errors.New("the pattern holds a line end")

// Compile reads RE2 syntax, in which \w, \d, \s and \b know all of Unicode, and
// \< and \> stand for \b.
func Compile(expr string, o Options) (*Pattern, error) {
	flags := syntax.Perl &^ syntax.OneLine
	if o.IgnoreCase {
		flags |= syntax.FoldCase
	}
	if o.Multiline {
		flags |= syntax.DotNL
	}
	if _, err := syntax.Parse(expr, flags); err != nil { // first as written, for an error in the writer's terms
		return nil, err
	}
	tooLarge := &syntax.Error{Code: syntax.ErrLarge, Expr: expr}
	wide, ok := widen(expr)
	if !ok {
		return nil, tooLarge
	}
	re, err := syntax.Parse(wide, flags)
	if err != nil {
		return nil, err
	}
	if !o.Multiline && spells(re, '\n') {
		return nil, ErrLineEnd
	}
	p := &Pattern{multiline: o.Multiline, keepCR: spells(re, '\r'), needles: needlesOf(re)}
	if p.prog, err = syntax.Compile(re.Simplify()); err == nil && len(p.prog.Inst) > maxInstructions {
		return nil, tooLarge
	}
	return p, err
}

const (
	maxInstructions = 20_000  // bounds the work for one character
	maxWidened      = 1 << 20 // bounds the work of parsing
)

// spells reports whether re has r in a literal.
func spells(re *syntax.Regexp, r rune) bool {
	return re.Op == syntax.OpLiteral && slices.Contains(re.Rune, r) ||
		slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return spells(sub, r) })
}

// widen replaces the Perl classes of a valid expression, which RE2 keeps to
// ASCII, with their Unicode forms. It gives up if the result grows too long.
func widen(expr string) (wide string, ok bool) {
	var out strings.Builder
	setStart := -1 // where the members of the open [set] start
	for i := 0; i < len(expr) && out.Len() <= maxWidened; {
		token := nextToken(expr[i:], setStart >= 0)
		members, negated := perlClass(token)
		switch {
		case members != "" && setStart >= 0 && negated:
			out.WriteString(complement(members))
		case members != "" && setStart >= 0:
			out.WriteString(members)
		case members != "" && negated:
			out.WriteString("[^" + members + "]")
		case members != "":
			out.WriteString("[" + members + "]")
		case setStart < 0 && (token == `\<` || token == `\>`):
			out.WriteString(`\b`)
		default:
			out.WriteString(token)
		}
		if setStart < 0 && token[0] == '[' {
			setStart = i + len(token)
		} else if token == "]" && i > setStart {
			setStart = -1
		}
		i += len(token)
	}
	return out.String(), out.Len() <= maxWidened
}

// nextToken returns the start of expr that must be read as one.
func nextToken(expr string, inSet bool) string {
	switch {
	case strings.HasPrefix(expr, `\Q`):
		_, rest, _ := strings.Cut(expr, `\E`)
		return expr[:len(expr)-len(rest)]
	case inSet && strings.HasPrefix(expr, "[:") && strings.Contains(expr[2:], ":]"):
		return expr[:strings.Index(expr[2:], ":]")+4]
	case expr[0] == '\\', !inSet && strings.HasPrefix(expr, "[^"):
		return expr[:2]
	default:
		return expr[:1]
	}
}

// perlClass returns the members of a class such as \w, or "" for another token.
func perlClass(token string) (members string, negated bool) {
	switch token {
	case `\w`, `\W`:
		members = `\pL\pM\p{Nd}\p{Pc}`
	case `\d`, `\D`:
		members = `\p{Nd}`
	case `\s`, `\S`:
		members = `\t-\r\x85\pZ`
	}
	return members, members != "" && token[1] < 'a'
}

// complement spells out, as members of a set, all that members leave out.
func complement(members string) string {
	re, _ := syntax.Parse("[^"+members+"]", syntax.Perl) // the members are our own
	var out strings.Builder
	for pair := range slices.Chunk(re.Rune, 2) {
		fmt.Fprintf(&out, `\x{%x}-\x{%x}`, pair[0], pair[1])
	}
	return out.String()
}

func isWord(r rune) bool {
	if r < utf8.RuneSelf {
		return syntax.IsWordChar(r)
	}
	return unicode.In(r, unicode.L, unicode.M, unicode.Nd, unicode.Pc)
}

// edge stands for the character before the start of a text and after its end.
const edge rune = -1

// decode returns the first character of text, and its size.
func (p *Pattern) decode(text []byte) (rune, int) {
	switch {
	case len(text) == 0:
		return edge, 0
	case text[0] == '\r' && len(text) > 1 && text[1] == '\n' && !p.keepCR:
		return '\n', 2
	default:
		return utf8.DecodeRune(text)
	}
}

// kindOf reduces a character to what assertions such as ^ and \b can tell of it.
func kindOf(r rune) rune {
	switch {
	case r == edge || r == '\n':
		return r
	case isWord(r):
		return 'w'
	default:
		return ' '
	}
}
