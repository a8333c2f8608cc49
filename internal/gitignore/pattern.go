package gitignore

import "strings"

// pattern is a wildcard pattern, cut at its slashes. Like git, it knows bytes,
// not characters.
type pattern []segment

// segment matches one name or, if deep, any number of them.
type segment struct {
	items []item
	deep  bool
}

// item matches a run of bytes if it is a star, else one byte: any in set, or
// without a set just char.
type item struct {
	set  *byteSet
	char byte
	star bool
}

type byteSet [256]bool

// compile reports false for a malformed pattern, which matches nothing. With
// fold, the pattern is for names in lower case.
func compile(text string, fold bool) (p pattern, ok bool) {
	var items []item
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '/':
			p, items = p.add(items, true), nil
		case strings.HasPrefix(text[i:], `\/`):
			p, items = p.add(items, false), nil
			i++
		case c == '\\':
			if i++; i == len(text) {
				return nil, false
			}
			items = append(items, item{char: text[i]})
		case c == '*':
			items = append(items, item{star: true})
		case c == '?':
			items = append(items, item{set: new(byteSet).invert()})
		case c == '[':
			set, rest, ok := parseSet(text[i+1:], fold)
			if !ok {
				return nil, false
			}
			items, i = append(items, item{set: set}), len(text)-len(rest)-1
		case fold:
			items = append(items, item{char: lower(c)})
		default:
			items = append(items, item{char: c})
		}
	}
	return p.add(items, false), true
}

// add appends a segment. Two or more stars alone stand for any number of
// names, though for none only before a plain slash.
func (p pattern) add(items []item, beforeSlash bool) pattern {
	deep := len(items) > 1
	for _, it := range items {
		deep = deep && it.star
	}
	if !deep || !beforeSlash {
		p = append(p, segment{items: items})
	}
	if deep {
		p = append(p, segment{deep: true})
	}
	return p
}

// parseSet reads what follows a "[", and returns what follows its "]".
func parseSet(text string, fold bool) (set *byteSet, rest string, ok bool) {
	set = new(byteSet)
	negated := strings.HasPrefix(text, "!") || strings.HasPrefix(text, "^")
	if negated {
		text = text[1:]
	}
	var low byte // the member just read, which may start a range
	for first := true; text != ""; first = false {
		class, after, closed := strings.Cut(text, "]")
		switch {
		case class == "" && !first:
			if negated {
				set.invert()
			}
			return set, after, true
		case closed && len(class) > 2 && strings.HasPrefix(class, "[:") && strings.HasSuffix(class, ":"):
			ranges := classRanges(class[2 : len(class)-1])
			if ranges == "" {
				return nil, "", false
			}
			for ; ranges != ""; ranges = ranges[2:] {
				set.add(ranges[0], ranges[1], fold)
			}
			low, text = 0, after
		case text[0] == '-' && low != 0 && len(class) > 1:
			var high byte
			high, text = member(text[1:])
			set.add(low, high, fold)
			low = 0
		default:
			low, text = member(text)
			set[low] = true
		}
	}
	return nil, "", false
}

// member takes one byte, perhaps escaped, from the start of text.
func member(text string) (c byte, rest string) {
	if text[0] == '\\' && len(text) > 1 {
		text = text[1:]
	}
	return text[0], text[1:]
}

// classRanges returns a POSIX class as pairs of a first and a last byte.
func classRanges(name string) string {
	return map[string]string{
		"alnum": "09AZaz", "alpha": "AZaz", "blank": "\t\t  ", "cntrl": "\x00\x1f\x7f\x7f",
		"digit": "09", "graph": "!~", "lower": "az", "print": " ~",
		"punct": "!/:@[`{~", "space": "\t\n\r\r  ", "upper": "AZ", "xdigit": "09AFaf",
	}[name]
}

func (s *byteSet) add(low, high byte, fold bool) {
	for c := int(low); c <= int(high); c++ {
		if s[c] = true; fold {
			s[lower(byte(c))] = true
		}
	}
}

func (s *byteSet) invert() *byteSet {
	for c := range s {
		s[c] = !s[c]
	}
	return s
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

// matches goes back only as far as the last deep segment, and lets that take
// one name more. So no pattern costs more than its length times the path's.
func (p pattern) matches(names []string) bool {
	at, deep, taken := 0, -1, 0
	for n := 0; n < len(names); {
		switch {
		case at < len(p) && p[at].deep:
			deep, taken, at = at, n, at+1
		case at < len(p) && p[at].matches(names[n]):
			at, n = at+1, n+1
		case deep < 0:
			return false
		default:
			taken++
			at, n = deep+1, taken
		}
	}
	for at < len(p) && p[at].deep {
		at++
	}
	return at == len(p)
}

// matches treats stars and bytes as [pattern.matches] treats deep segments and
// names. It works from the end, where most names differ from a rule like *.o.
func (s *segment) matches(name string) bool {
	at, star, taken := len(s.items)-1, -1, 0
	for n := len(name) - 1; n >= 0; {
		switch {
		case at >= 0 && s.items[at].star:
			star, taken, at = at, n, at-1
		case at >= 0 && s.items[at].accepts(name[n]):
			at, n = at-1, n-1
		case star < 0:
			return false
		default:
			taken--
			at, n = star-1, taken
		}
	}
	for at >= 0 && s.items[at].star {
		at--
	}
	return at < 0
}

func (it *item) accepts(c byte) bool {
	if it.set != nil {
		return it.set[c]
	}
	return it.char == c
}
