// Package syntax highlights code a line at a time, so that a line that has
// arrived is never looked at again. It tells comments, strings, numbers,
// keywords and calls apart, which takes only a few facts about each language.
package syntax

import (
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/front/tui/text"
)

// Highlighter goes through some code. A copy goes on from the same place. The
// zero value leaves text plain.
type Highlighter struct {
	*language
	// open ends the comment or string that an earlier line began.
	open      string
	openStyle text.Style
}

// For returns a highlighter for a language's name, or for a file's.
func For(name string) Highlighter {
	name = strings.ToLower(filepath.Base(name))
	name = name[strings.LastIndexByte(name, '.')+1:]
	for i := range languages {
		if listed(languages[i].names, name) {
			return Highlighter{language: &languages[i]}
		}
	}
	return Highlighter{}
}

// listed reports whether word is among the words of list.
func listed(list, word string) bool {
	for from := 0; word != ""; {
		i := strings.Index(list[from:], word)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(word)
		if (start == 0 || list[start-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return true
		}
		from = end
	}
	return false
}

// Line highlights the next line.
func (h *Highlighter) Line(line string) (spans []text.Span) {
	switch {
	case h.language == nil || line == "":
		return []text.Span{text.Plain.Of(line)}
	case h.patch:
		return []text.Span{map[byte]text.Style{'+': text.Good, '-': text.Bad, '@': text.Accent}[line[0]].Of(line)}
	}
	start, style := 0, text.Plain
	for at := 0; at < len(line); {
		size, next := h.token(line, at)
		if next != style && at > 0 {
			spans, start = append(spans, style.Of(line[start:at])), at
		}
		at, style = at+size, next
	}
	return append(spans, style.Of(line[start:]))
}

// token returns the size and the style of what starts at line[at].
func (h *Highlighter) token(line string, at int) (int, text.Style) {
	rest := line[at:]
	if h.open != "" {
		return h.close(rest, 0), h.openStyle
	}
	for _, pair := range h.long {
		if strings.HasPrefix(rest, pair.open) {
			h.open, h.openStyle = pair.close, pair.style
			return h.close(rest, len(pair.open)), pair.style
		}
	}
	switch c := rest[0]; {
	case h.comment != "" && strings.HasPrefix(rest, h.comment) && (c != '#' || at == 0 || line[at-1] == ' ' || line[at-1] == '\t'):
		return len(rest), text.Dim
	case c == '"' || c == '\'':
		end := find(rest, 1, rest[:1])
		if end < 0 || c == '\'' && h.apostrophes && end > 3 && rest[1] != '\\' {
			return 1, text.Plain
		}
		if h.keys && strings.HasPrefix(rest[end:], ":") {
			return end, text.Name
		}
		return end, text.Good
	case inWord(c):
		return h.word(rest)
	default:
		return 1, text.Plain
	}
}

func (h *Highlighter) word(rest string) (size int, style text.Style) {
	number := '0' <= rest[0] && rest[0] <= '9'
	for size < len(rest) && (inWord(rest[size]) || number && rest[size] == '.' || h.keys && rest[size] == '-') {
		size++
	}
	word, after := rest[:size], rest[size:]
	if h.anyCase {
		word = strings.ToLower(word)
	}
	switch {
	case number || listed("true false nil null None True False undefined", word):
		return size, text.Warn
	case listed(h.keywords, word):
		return size, text.Keyword
	case strings.HasPrefix(after, "("), h.keys && slices.ContainsFunc([]string{": ", " ="}, func(s string) bool { return strings.HasPrefix(after+" ", s) }):
		return size, text.Name
	default:
		return size, text.Plain
	}
}

func inWord(c byte) bool {
	return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// close returns how much of s belongs to the open comment or string.
func (h *Highlighter) close(s string, from int) int {
	i := strings.Index(s[from:], h.open)
	if i < 0 {
		return len(s)
	}
	end := from + i + len(h.open)
	h.open = ""
	return end
}

// find returns where the first quote that is not escaped ends, or -1.
func find(s string, from int, quote string) int {
	for i := from; i < len(s); i++ {
		if s[i] == '\\' {
			i++
		} else if strings.HasPrefix(s[i:], quote) {
			return i + len(quote)
		}
	}
	return -1
}
