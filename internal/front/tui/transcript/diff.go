package transcript

import (
	"fmt"
	"strconv"
	"strings"

	"rein/internal/front/tui/syntax"
	"rein/internal/front/tui/text"
	"rein/internal/tool/file"
)

// diffLine is a line of a hunk. Its sign is + or - or a space, @ between hunks,
// or \ for a remark.
type diffLine struct {
	sign   byte
	number int
	code   string
}

// parseDiff reads the unified diff of one file.
func parseDiff(diff string) (lines []diffLine) {
	var old, now int
	inHunk := false
	for line := range strings.SplitSeq(diff, "\n") {
		if ranges := strings.Fields(line[:min(len(line), 50)]); strings.HasPrefix(line, "@@ ") && len(ranges) >= 3 {
			old, now = startOf(ranges[1]), startOf(ranges[2])
			if inHunk {
				lines = append(lines, diffLine{sign: '@'})
			}
			inHunk = true
			continue
		}
		if !inHunk || line == "" {
			continue
		}
		l := diffLine{line[0], now, line[1:]}
		switch l.sign {
		case '-':
			l.number = old
			old++
		case '+':
			now++
		case ' ':
			old, now = old+1, now+1
		}
		lines = append(lines, l)
	}
	return lines
}

// startOf returns the first line of a range such as -12,3.
func startOf(span string) int {
	first, _, _ := strings.Cut(span[1:], ",")
	n, _ := strconv.Atoi(first) // 0 will do
	return n
}

// stat counts the lines that a diff adds and removes.
func stat(diff string) (spans []text.Span) {
	count := map[byte]int{}
	for _, l := range parseDiff(diff) {
		count[l.sign]++
	}
	spans = append(spans, text.Spaces(1))
	if n := count['+']; n > 0 {
		spans = append(spans, text.Good.Of(fmt.Sprint(" +", n)))
	}
	if n := count['-']; n > 0 {
		spans = append(spans, text.Bad.Of(fmt.Sprint(" -", n)))
	}
	return spans
}

// Diff lays out the change to a file, with line numbers and highlighted code.
func Diff(change file.Detail, width int) (lines []text.Line) {
	parsed, digits := parseDiff(change.Diff), 0
	for _, l := range parsed {
		digits = max(digits, len(strconv.Itoa(l.number)))
	}
	gutter := []text.Span{text.Spaces(digits + 5)}
	code := syntax.For(change.Path)
	for _, l := range parsed {
		style, fill := text.Dim, text.Plain
		switch l.sign {
		case '+':
			style, fill = text.Good, text.Added
		case '-':
			style, fill = text.Bad, text.Removed
		case '@':
			code = syntax.For(change.Path)
			lines = append(lines, text.Line{Margin: []text.Span{text.Spaces(digits + 1), text.Dim.Of("⋮")}})
			continue
		case '\\':
			lines = append(lines, text.Line{Margin: gutter, Spans: text.Fit(width-digits-5, text.Dim.Of(strings.TrimSpace(l.code)))})
			continue
		}
		before := code
		spans := code.Line(l.code)
		if l.sign == '-' { // what it opens is not open in the new text
			code = before
		}
		margin := []text.Span{style.Of(fmt.Sprintf("  %*d %c ", digits, l.number, l.sign))}
		lines = append(lines, text.Filled(text.Hang(text.Chop(width-digits-5, spans...), margin, gutter), fill)...)
	}
	if change.DiffCut {
		lines = append(lines, Marked(width, text.Spaces(2), text.Warn.Of("… the change is too large to show in full"))...)
	}
	return lines
}

// Patch is a patch in git's form, of any number of files.
func Patch(patch string) Block {
	return func(width int, _ bool) (lines []text.Line) {
		for _, diff := range strings.Split("\n"+patch, "\ndiff --git ")[1:] {
			names, _, _ := strings.Cut(diff, "\n")
			name := strings.Replace(strings.TrimSpace(names[len(names)/2:]), "b/", "", 1) // a/NAME b/NAME
			if len(lines) > 0 {
				lines = append(lines, text.Line{})
			}
			lines = append(lines, Marked(width, text.Dim.Of("● "), append([]text.Span{text.Bold.Of(name)}, stat(diff)...)...)...)
			lines = append(lines, Diff(file.Detail{Path: name, Diff: diff}, width)...)
		}
		return lines
	}
}
