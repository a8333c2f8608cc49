package cmdline

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// word is one argument, as far as it is known before the line runs.
type word struct {
	source string // as written
	text   string // without quotes; may hold Unknown
	// pattern is text with its quoted wildcards escaped. It counts only if glob is set.
	pattern string
	glob    bool
	home    bool // text starts with a ~ that means the home directory
	splits  bool // it may become any number of arguments
	// guesses are what an unknown word comes to with the line's own variables.
	guesses []word
}

func literal(text string) word { return word{source: text, text: text, pattern: EscapeGlob(text)} }

func (w word) known() bool { return !strings.Contains(w.text, Unknown) }

// hasVariable reports whether the word may take a value from the environment.
func (w word) hasVariable() bool {
	return !w.known() && (!strings.Contains(w.source, "$") || // so it is from outside this script
		slices.ContainsFunc(strings.Split(w.source, "$")[1:], func(s string) bool { return strings.IndexAny(s, "(?#") != 0 }))
}

// mayBeOption reports whether the word could turn into an option at run time.
func (w word) mayBeOption() bool {
	return w.splits || (w.glob || !w.known()) && strings.ContainsAny(w.text[:1], "-*?["+Unknown)
}

// from returns the word without its first n bytes, such as an option's name.
func (w word) from(n int) word { return literal(w.text[n:]) }

// then returns the word with more at its end.
func (w word) then(more word) word {
	if w.text == "" {
		w.home = more.home
	}
	w.text, w.pattern = w.text+more.text, w.pattern+more.pattern
	w.glob, w.splits = w.glob || more.glob, w.splits || more.splits
	return w
}

// EscapeGlob returns the pattern that matches just s.
func EscapeGlob(s string) string {
	if !strings.ContainsAny(s, `*?[]{}\`) {
		return s
	}
	var b strings.Builder
	for i := range len(s) {
		if strings.IndexByte(`*?[]{}\`, s[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

// maxPieces bounds the quotes, braces and expansions that are followed in one word.
const maxPieces = 256

// words evaluates arguments as far as that can be done without running anything.
func (w *walker) words(nodes []*syntax.Word) []word {
	words := make([]word, 0, len(nodes))
	for _, node := range nodes {
		source, split := w.text(node), *node // a copy: a word with braces split cannot be walked
		if strings.Count(source, "{") <= maxChoices {
			syntax.SplitBraces(&split)
		} else if slices.ContainsFunc(node.Parts, hasBrace) {
			split.Parts = []syntax.WordPart{&syntax.BraceExp{Sequence: true}}
		}
		values := w.expand(split.Parts, false, false)
		for _, value := range values {
			if value.source = source; len(values) > 1 && value.known() {
				value.source = value.text
			}
			if !value.known() && len(values) == 1 {
				value.guesses = w.expand(split.Parts, false, true)
			}
			if value.text != "" || len(values) == 1 { // braces drop an empty word
				words = append(words, value)
			}
		}
	}
	return words
}

func hasBrace(part syntax.WordPart) bool {
	lit, ok := part.(*syntax.Lit)
	return ok && strings.Contains(lit.Value, "{")
}

// expand returns the words that pieces make: one, unless there are braces or,
// when guessing, variables with several values.
func (w *walker) expand(pieces []syntax.WordPart, quoted, guess bool) []word {
	if len(pieces) > maxPieces {
		return unknownWord(true)
	}
	words := []word{{}}
	for i, piece := range pieces {
		choices := w.piece(piece, i == 0, quoted, guess)
		if len(words)*len(choices) > maxChoices {
			choices = unknownWord(true)
		}
		next := make([]word, 0, len(words)*len(choices))
		for _, start := range words {
			for _, choice := range choices {
				next = append(next, start.then(choice))
			}
		}
		words = next
	}
	return words
}

func unknownWord(splits bool) []word {
	return []word{{text: Unknown, pattern: Unknown, splits: splits}}
}

func (w *walker) piece(piece syntax.WordPart, first, quoted, guess bool) []word {
	switch p := piece.(type) {
	case *syntax.Lit:
		if quoted {
			return []word{literal(unescape(p.Value, "$`\"\\"))}
		}
		return []word{bare(p.Value, first)}
	case *syntax.SglQuoted:
		if p.Dollar {
			return []word{literal(ansiC(p.Value))}
		}
		return []word{literal(p.Value)}
	case *syntax.DblQuoted:
		return w.expand(p.Parts, true, guess)
	case *syntax.BraceExp:
		if p.Sequence {
			break
		}
		var choices []word
		for _, elem := range p.Elems {
			choices = append(choices, w.expand(elem.Parts, false, guess)...)
		}
		return choices
	case *syntax.ParamExp:
		return w.parameter(p, first, quoted, guess)
	case *syntax.ProcSubst:
		return []word{literal("/dev/fd/63")}
	case *syntax.ArithmExp:
		return unknownWord(false)
	case *syntax.CmdSubst:
		switch source := w.text(p); {
		case guess && source == "$(pwd)":
			return []word{literal(".")}
		case guess && (source == "$(mktemp)" || source == "$(mktemp -d)"):
			return []word{literal("/tmp/tmp.XXXXXXXXXX")}
		}
	}
	return unknownWord(!quoted)
}

func (w *walker) parameter(p *syntax.ParamExp, first, quoted, guess bool) []word {
	source := w.text(p)
	name := strings.Trim(source, "${}")
	values, assigned := w.variables[name]
	switch {
	case guess && len(values) > 0:
		return values
	case name == "HOME" && first && !assigned:
		return []word{{text: "~", pattern: "~", home: true}}
	case name == "PWD" && first && guess:
		return []word{literal(".")}
	}
	return unknownWord(!quoted || strings.Contains(source, "@"))
}

// bare evaluates text outside quotes.
func bare(s string, first bool) word {
	w := word{text: s, pattern: s}
	if first && strings.HasPrefix(s, "~") {
		if w.home = s == "~" || s[1] == '/'; !w.home { // ~user, ~+ or ~-
			return unknownWord(false)[0]
		}
	}
	if !strings.ContainsAny(s, `*?[{}\`) || s == "[" {
		return w
	}
	var pattern strings.Builder
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\' && i+1 < len(s):
			i++
			pattern.WriteString(EscapeGlob(s[i : i+1]))
		case c == '*' && i > 0 && s[i-1] == '*' && w.glob: // to bash, ** is *
		case strings.IndexByte("*?[]", c) >= 0:
			w.glob = w.glob || c != ']'
			pattern.WriteByte(c)
		default:
			pattern.WriteString(EscapeGlob(s[i : i+1]))
		}
	}
	w.text, w.pattern = unescape(s, ""), pattern.String()
	return w
}

// unescape drops the backslash before each of the special bytes, or before any
// byte if none is given.
func unescape(s, special string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (special == "" || strings.IndexByte(special, s[i+1]) >= 0) {
			i++
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

// ansiC decodes $'...' as far as its escapes are also Go's.
func ansiC(s string) string {
	var text []byte
	for s != "" {
		r, multibyte, rest, err := strconv.UnquoteChar(s, '\'')
		switch {
		case err != nil || r == 0:
			return string(text) + Unknown
		case multibyte:
			text = append(text, string(r)...)
		default:
			text = append(text, byte(r))
		}
		s = rest
	}
	return string(text)
}

// hereDocument walks a here-document, and returns its text.
func (w *walker) hereDocument(r *syntax.Redirect) *word {
	if r.Hdoc == nil {
		return &word{}
	}
	w.inside(r.Hdoc)
	if strings.ContainsAny(w.text(r.Word), `'"\`) {
		return &word{text: r.Hdoc.Lit()}
	}
	var text strings.Builder
	for _, piece := range r.Hdoc.Parts {
		if lit, ok := piece.(*syntax.Lit); ok {
			text.WriteString(unescape(lit.Value, "$`\\"))
		} else {
			text.WriteString(Unknown)
		}
	}
	return &word{text: text.String()}
}
