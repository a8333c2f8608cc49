package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"rein/internal/front/tui/text"
)

// token is some text, or a run of marks that may turn out to be emphasis.
type token struct {
	text        string
	style       text.Style
	opens, ends bool
}

// inline renders the emphasis, code and links of one line.
func inline(s string, style text.Style) []text.Span {
	tokens := tokenize(s)
	emphasize(tokens)
	spans := make([]text.Span, 0, len(tokens))
	for _, t := range tokens {
		if t.text != "" {
			spans = append(spans, (t.style | style).Of(t.text))
		}
	}
	return spans
}

const punctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"

func tokenize(s string) (tokens []token) {
	for at := 0; at < len(s); {
		rest, size := s[at:], 1
		switch rest[0] {
		case '\\':
			if len(rest) > 1 && strings.Contains(punctuation, rest[1:2]) {
				size = 2
			}
			tokens = append(tokens, token{text: rest[size-1 : size]})
		case '`':
			var code token
			code, size = codeSpan(rest)
			tokens = append(tokens, code)
		case '[':
			var linked []token
			linked, size = link(rest)
			tokens = append(tokens, linked...)
		case '*', '_', '~':
			size = run(s, at)
			tokens = append(tokens, marks(s[:at], rest[:size], rest[size:]))
		default:
			if size = strings.IndexAny(rest, "\\`[*_~"); size < 0 {
				size = len(rest)
			}
			tokens = append(tokens, token{text: rest[:size]})
		}
		at += size
	}
	return tokens
}

func codeSpan(s string) (token, int) {
	n := run(s, 0)
	for at := n; at < len(s); at++ {
		if s[at] != '`' {
			continue
		}
		if size := run(s, at); size != n {
			at += size
			continue
		}
		code := s[n:at]
		if len(code) > 2 && code[0] == ' ' && code[len(code)-1] == ' ' {
			code = code[1 : len(code)-1]
		}
		return token{text: code, style: text.Accent}, at + n
	}
	return token{text: s[:n]}, n
}

// link shows where a link leads beside its words, so that it cannot mislead.
func link(s string) (tokens []token, size int) {
	end := 1 + strings.IndexAny(s[1:], "[]")
	target, _, closed := strings.Cut(s[end:], ")")
	if end == 0 || !closed || !strings.HasPrefix(target, "](") {
		return []token{{text: "["}}, 1
	}
	tokens = tokenize(s[1:end])
	for i := range tokens {
		tokens[i].style |= text.Underline
	}
	if target[2:] != s[1:end] {
		tokens = append(tokens, token{text: " (" + target[2:] + ")", style: text.Dim})
	}
	return tokens, end + len(target) + 1
}

// marks judges a run of *, _ or ~ by its neighbours, as CommonMark does, except
// beside wide characters: Chinese puts no space between punctuation and a word.
// And marks stay where they are more likely code: __init__, x**2, src/**/*.go.
func marks(before, these, after string) token {
	left, _ := utf8.DecodeLastRuneInString(" " + before[max(0, len(before)-utf8.UTFMax):])
	right, _ := utf8.DecodeRuneInString(after[:min(len(after), utf8.UTFMax)] + " ")
	inWord := func(r rune) bool { return (unicode.IsLetter(r) || unicode.IsDigit(r)) && text.Columns(string(r)) < 2 }
	flanks := func(inner, outer rune) bool {
		narrowMark := inner < utf8.RuneSelf && strings.ContainsRune(punctuation, inner)
		return !unicode.IsSpace(inner) && (!inWord(outer) || !narrowMark && these[0] != '_')
	}
	glob := left == '/' && (these == "*" && strings.ContainsRune("./_", right) || right == '/')
	if these[0] == '~' && len(these) != 2 || these == "__" || inWord(left) && inWord(right) || glob {
		return token{text: these}
	}
	return token{text: these, opens: flanks(right, left), ends: flanks(left, right)}
}

// emphasize pairs runs of marks, styles what is between them, and takes them out.
func emphasize(tokens []token) {
	var open []int
	for i := range tokens {
		closer := &tokens[i]
		for o := len(open) - 1; closer.ends && closer.text != "" && o >= 0; o-- {
			opener := &tokens[open[o]]
			for opener.text != "" && closer.text != "" && opener.text[0] == closer.text[0] {
				n, style := min(len(opener.text), len(closer.text), 2), text.Italic
				if n == 2 {
					style = text.Bold
				}
				if closer.text[0] == '~' {
					style = text.Strike
				}
				for j := open[o] + 1; j < i; j++ {
					tokens[j].style |= style
				}
				opener.text, closer.text, open = opener.text[n:], closer.text[n:], open[:o+1]
			}
		}
		if closer.opens && closer.text != "" {
			open = append(open, i)
		}
	}
}
