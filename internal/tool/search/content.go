package search

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"rein/internal/tool/search/regex"
)

// maxColumns is how many bytes of a line are shown.
const maxColumns = 500

// printer writes matching lines and their context as grep does: "name:7:text"
// for a match, "name-8-text" for context, and "--" between groups.
type printer struct {
	out           *page
	matcher       *regex.Matcher
	before, after int
	numbered      bool
	onlyMatches   bool
	multiline     bool

	name    string   // of the file; empty if only one is searched
	line    int      // the number of the next line
	printed int      // the number of the last line printed, or -1
	owed    int      // lines of context still due after a match
	recent  []string // the lines just passed, for the context before a match
}

func (p *printer) startFile(name string) {
	p.name, p.line, p.printed, p.owed, p.recent = name, 1, -1, 0, nil
}

// visit is a [visitor].
func (p *printer) visit(lines []byte, at int) bool {
	switch {
	case at < 0:
		p.pass(lines)
	case p.onlyMatches:
		p.printMatches(lines)
	default:
		for i, text := range p.recent {
			p.print(p.line-len(p.recent)+i, "-", text)
		}
		p.printLines(lines, at)
		p.line++
		p.recent, p.owed = nil, p.after
	}
	return !p.out.overflows()
}

// pass goes over lines that do not match, and looks only at those near its ends.
func (p *printer) pass(lines []byte) {
	for ; p.owed > 0 && len(lines) > 0; p.owed-- {
		var line []byte
		line, lines, _ = bytes.Cut(lines, []byte("\n"))
		p.print(p.line, "-", excerpt(line, 0))
		p.line++
	}
	p.line += bytes.Count(lines, []byte("\n"))
	start := len(lines)
	for n := 0; n < p.before && start > 0; n++ {
		start = bytes.LastIndexByte(lines[:start-1], '\n') + 1
	}
	for line := range bytes.Lines(lines[start:]) {
		p.recent = append(p.recent, excerpt(line, 0))
	}
	p.recent = slices.Delete(p.recent, 0, max(0, len(p.recent)-p.before))
}

// printLines prints matching text, and leaves p.line at its last line.
func (p *printer) printLines(text []byte, at int) {
	for line := range bytes.Lines(text) {
		if p.print(p.line, ":", excerpt(line, at)); p.out.overflows() {
			return
		}
		p.line, at = p.line+1, 0
	}
	p.line--
}

func (p *printer) printMatches(lines []byte) {
	first, text := p.line, lines
	if !p.multiline {
		text = trimEnd(lines)
	}
	counted, line := 0, first
	for start, end := range p.matcher.Spans(text) {
		line += bytes.Count(text[counted:start], []byte("\n"))
		p.line, counted = line, start
		if p.printLines(text[start:end], 0); p.out.overflows() {
			break
		}
	}
	p.line = first + bytes.Count(lines, []byte("\n"))
}

func (p *printer) print(number int, mark, text string) {
	if p.before+p.after > 0 && p.out.total > 0 && number != p.printed+1 {
		p.out.add("--")
	}
	p.printed = number
	if p.numbered {
		text = strconv.Itoa(number) + mark + text
	}
	if p.name != "" {
		text = p.name + mark + text
	}
	p.out.add(text)
}

func trimEnd(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
}

// excerpt returns a line as valid text. Of a long one it gives the part around at.
func excerpt(line []byte, at int) string {
	line = trimEnd(line)
	start := max(0, min(at-maxColumns/2, len(line)-maxColumns))
	end := min(len(line), start+maxColumns)
	var head, tail string
	if start > 0 {
		head, start = "…", runeStart(line, start)
	}
	if end < len(line) {
		tail, end = "…", runeStart(line, end)
	}
	return head + strings.ToValidUTF8(string(line[start:end]), "\uFFFD") + tail
}

// runeStart returns the start of the character that holds text[i].
func runeStart(text []byte, i int) int {
	for start := i; start >= 0 && start > i-utf8.UTFMax; start-- {
		if utf8.RuneStart(text[start]) {
			return start
		}
	}
	return i
}
