package regex

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// needle is a literal that is found by its rarest byte, since the processor
// scans for one byte far more quickly than for anything else.
type needle struct {
	text []byte // in lower case, if fold is set
	fold bool   // ASCII letters match in either case
	at   int    // where in text the rare byte is
	rare byte
}

// needlesOf returns literals of which every match holds one, or nil if there
// are none that would be quicker to look for than the pattern itself.
func needlesOf(re *syntax.Regexp) []needle {
	var choices [][]needle
	switch re.Op {
	case syntax.OpLiteral:
		fold := re.Flags&syntax.FoldCase != 0
		for run := range strings.FieldsFuncSeq(string(re.Rune), func(r rune) bool { return !hasFixedBytes(r, fold) }) {
			choices = append(choices, literal(run, fold))
		}
	case syntax.OpCharClass:
		var members []needle
		for pair := range slices.Chunk(re.Rune, 2) {
			for r := pair[0]; r <= pair[1]; r++ {
				if !hasFixedBytes(r, false) || len(members) == maxMembers {
					return nil
				}
				members = append(members, literal(string(r), false)...)
			}
		}
		choices = append(choices, members)
	case syntax.OpAlternate:
		var all []needle
		for _, sub := range re.Sub {
			some := needlesOf(sub)
			if some == nil {
				return nil
			}
			all = append(all, some...)
		}
		choices = append(choices, all)
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat:
		for _, sub := range re.Sub {
			if re.Op != syntax.OpRepeat || re.Min > 0 {
				choices = append(choices, needlesOf(sub))
			}
		}
	}
	var best []needle
	for _, choice := range choices {
		if cost(choice) < cost(best) {
			best = choice
		}
	}
	return best
}

const maxMembers = 10

// hasFixedBytes reports whether r matches only its own bytes, ASCII case aside.
func hasFixedBytes(r rune, fold bool) bool {
	for other := unicode.SimpleFold(r); fold && other != r; other = unicode.SimpleFold(other) {
		if max(r, other) >= utf8.RuneSelf { // k and s among them
			return false
		}
	}
	return r != '\n' && r != utf8.RuneError && utf8.ValidRune(r)
}

// literal returns the needles for text: one for each case of its rarest byte.
func literal(text string, fold bool) []needle {
	n := needle{text: []byte(text), fold: fold}
	for i, c := range n.text {
		if fold {
			n.text[i] = lower(c)
		}
		if frequency(n.text[i]) <= frequency(n.text[n.at]) {
			n.at, n.rare = i, n.text[i]
		}
	}
	if upper := n; fold && 'a' <= n.rare && n.rare <= 'z' {
		upper.rare -= 'a' - 'A'
		return []needle{n, upper}
	}
	return []needle{n}
}

// cost estimates the time that a search by needles takes for each byte of text,
// as a share of what the automaton would take alone.
func cost(needles []needle) float64 {
	const (
		pass  = 0.02 // the scan for a byte
		stop  = 8    // each time that it finds the byte
		check = 80   // the automaton on a line that has the literal
	)
	if needles == nil {
		return 1
	}
	total := 0.0
	for _, n := range needles {
		whole := frequency(n.rare)
		for i, c := range n.text {
			if i != n.at {
				whole *= 0.2 + frequency(c) // neighbours are far from independent
			}
		}
		total += pass + stop*frequency(n.rare) + check*whole
	}
	return total
}

// frequency is a rough guess at the share of source text that is this byte.
func frequency(c byte) float64 {
	const commonFirst = " et\tranosi0lc,udpf.m()x_/g1h=v\"b2:ySA-TR{}EICwk*OPN3468MDL5FB79'[]UV;G<>&H+W#z!\\XqjK|Y%`$ZQJ@?^~"
	switch rank := strings.IndexByte(commonFirst, c); {
	case rank >= 0:
		return 0.35 / float64(3+rank+rank*rank/20)
	case c >= 0xC0: // few bytes start all the characters of a script
		return 0.01
	default:
		return 0.001
	}
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

func (m *Matcher) forgetNeedles() {
	for i := range m.found {
		m.found[i] = -1
	}
}

// nextNeedle returns where the first needle at or after from starts, or len(text).
func (m *Matcher) nextNeedle(text []byte, from int) int {
	first := len(text)
	for i := range m.needles {
		if m.found[i] < from {
			m.found[i] = m.needles[i].index(text, from)
		}
		first = min(first, m.found[i])
	}
	return first
}

func (n *needle) index(text []byte, from int) int {
	for ; from+len(n.text) <= len(text); from++ {
		skip := bytes.IndexByte(text[from+n.at:], n.rare)
		if skip < 0 {
			break
		}
		if from += skip; n.starts(text[from:]) {
			return from
		}
	}
	return len(text)
}

func (n *needle) starts(text []byte) bool {
	if len(text) < len(n.text) {
		return false
	}
	for i, c := range n.text {
		if text[i] != c && (!n.fold || lower(text[i]) != c) {
			return false
		}
	}
	return true
}
