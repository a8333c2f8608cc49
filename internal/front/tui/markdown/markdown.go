// Package markdown renders Markdown while it arrives.
//
// A parser for whole documents would have to start again with every piece. This
// one reads by lines, and a line that is complete becomes a [Node] for good. So
// a line break stays a line break, and emphasis ends with its line.
package markdown

import (
	"slices"
	"strings"

	"rein/internal/clip"
	"rein/internal/front/tui/syntax"
	"rein/internal/front/tui/text"
)

// Node is a part of a document, which can be laid out at any width.
type Node func(width int) []text.Line

// Stream is a document that is arriving. The zero value is an empty one.
type Stream struct {
	partial string // the line that has not ended
	nodes   []Node // not handed out yet
	begun   bool
	blank   bool  // a blank line is owed before the next node
	items   []int // for each open list item, the column of its text in the source
	fence   fence
	table   table
}

// fence is an open block of code.
type fence struct {
	marker string // empty if there is none
	indent int
	quotes int         // how many it is inside
	margin []text.Span // what goes before each of its lines
	code   syntax.Highlighter
}

// longLine is where a line is broken, which bounds the work for each piece.
const longLine = 4 << 10

// Render lays out a whole document.
func Render(source string, width int) (lines []text.Line) {
	var s Stream
	for _, node := range append(s.Write(source), s.Rest()...) {
		lines = append(lines, node(width)...)
	}
	return lines
}

// Write takes more of the document, and returns the nodes that are now final.
func (s *Stream) Write(piece string) []Node {
	for s.partial += piece; ; {
		head := clip.Head(s.partial, longLine)
		end := strings.IndexByte(head, '\n')
		if end < 0 && len(head) == len(s.partial) {
			break
		}
		if end < 0 {
			end = strings.LastIndexByte(head, ' ')
		}
		next := end + 1
		if end < 0 {
			end, next = len(head), len(head)
		}
		s.line(strings.TrimSuffix(head[:end], "\r"))
		s.partial = s.partial[next:]
	}
	nodes := s.nodes
	s.nodes = nil
	return nodes
}

// Rest returns the other nodes, as they would be if the document ended here.
func (s *Stream) Rest() []Node {
	end := *s
	end.items, end.table.rows = slices.Clone(s.items), slices.Clip(s.table.rows)
	if end.partial != "" {
		end.line(end.partial)
	}
	end.closeTable()
	return end.nodes
}

func (s *Stream) add(node Node) {
	if s.blank && s.begun {
		s.nodes = append(s.nodes, func(int) []text.Line { return []text.Line{{}} })
	}
	s.nodes, s.begun, s.blank = append(s.nodes, node), true, false
}

func (s *Stream) line(line string) {
	body, indent := unindent(line)
	if s.code(line) || s.tableRow(body) {
		return
	}
	if body == "" {
		s.blank = true
		return
	}
	for len(s.items) > 0 && indent < s.items[len(s.items)-1] {
		s.items = s.items[:len(s.items)-1]
	}
	switch _, listed := listMark(body, 0); {
	case s.openFence(body, fence{indent: indent, margin: []text.Span{text.Spaces(indent)}}):
	case startsWithAny(body, "-*_") && strings.Trim(body, body[:1]+" ") == "" && strings.Count(body, body[:1]) >= 3:
		s.add(func(width int) []text.Line {
			return []text.Line{text.Row(text.Dim.Of(strings.Repeat("─", min(width, 40))))}
		})
	case indent >= 4 && len(s.items) == 0 && listed == 0: // code, by its indent
		s.add(func(width int) []text.Line { return text.Chop(width, text.Plain.Of(line)) })
	default:
		s.prose(body, indent)
	}
}

func startsWithAny(s, chars string) bool { return strings.ContainsAny(s[:1], chars) }

// run returns how often s[at] repeats from there on.
func run(s string, at int) int {
	n := 1
	for at+n < len(s) && s[at+n] == s[at] {
		n++
	}
	return n
}

func unindent(line string) (body string, indent int) {
	body = strings.TrimLeft(line, " \t")
	return body, text.Columns(line[:len(line)-len(body)])
}

// openFence reports whether body starts a block of code, and then opens it where f says.
func (s *Stream) openFence(body string, f fence) bool {
	if !strings.HasPrefix(body, "```") && !strings.HasPrefix(body, "~~~") {
		return false
	}
	n := run(body, 0)
	if strings.Contains(body[n:], "`") {
		return false
	}
	name, _, _ := strings.Cut(strings.TrimSpace(body[n:]), " ")
	f.marker, f.code = body[:n], syntax.For(name)
	s.fence = f
	return true
}

// code takes line if it belongs to the open block of code, which ends with its quote.
func (s *Stream) code(line string) bool {
	f := &s.fence
	for range f.quotes {
		after, quoted := strings.CutPrefix(strings.TrimLeft(line, " "), ">")
		if line = strings.TrimPrefix(after, " "); !quoted {
			*f = fence{}
		}
	}
	if f.marker == "" {
		return false
	}
	if body, indent := unindent(line); indent < f.indent+4 && strings.HasPrefix(body, f.marker) && strings.Trim(body, f.marker[:1]+" \t") == "" {
		*f = fence{}
		return true
	}
	spaces := len(line) - len(strings.TrimLeft(line, " "))
	spans, whole := f.code.Line(line[min(spaces, f.indent):]), f.margin
	s.add(func(width int) []text.Line {
		margin := text.Cut(whole, 0, width/2)
		return text.Filled(text.Hang(text.Chop(width-text.Width(margin...), spans...), margin, margin), text.Shade)
	})
	return true
}

// maxDepth bounds the quotes and list items that one line can open.
const maxDepth = 8

// prose adds a line of text, with the marks of its quotes and list items.
func (s *Stream) prose(body string, indent int) {
	first, style := []text.Span{text.Spaces(indent)}, text.Plain
	rest, inner := slices.Clone(first), fence{indent: indent}
	for range maxDepth {
		if after, ok := strings.CutPrefix(body, ">"); ok {
			bar := text.Dim.Of("│ ")
			first, rest, body, style = append(first, bar), append(rest, bar), strings.TrimPrefix(after, " "), text.Italic
			inner.quotes, inner.indent = inner.quotes+1, 0
		} else if mark, size := listMark(body, len(s.items)); size > 0 {
			s.items = append(s.items, text.Width(first...)+min(size, text.Width(mark)))
			first, rest, body = append(first, mark), append(rest, text.Spaces(text.Width(mark))), body[size:]
			inner.indent += size
		}
	}
	if inner.margin = rest; s.openFence(body, inner) {
		if body = ""; slices.Equal(first, rest) { // there is no bullet to show
			return
		}
	}
	if level := len(body) - len(strings.TrimLeft(body, "#")); 0 < level && level <= 6 && strings.HasPrefix(body[level:]+" ", " ") {
		body, style, s.blank = strings.TrimSpace(body[level:]), text.Bold, true
		if level <= 2 {
			style |= text.Accent
		}
	}
	spans := inline(strings.TrimRight(body, " \t"), style)
	s.add(func(width int) []text.Line {
		if text.Width(first...) > width/2 { // too deep to hang the text beside
			return text.Wrap(width, slices.Concat(first[1:], spans)...)
		}
		lines := text.Hang(text.Wrap(width-text.Width(first...), spans...), nil, rest)
		lines[0].Spans = slices.Concat(first, lines[0].Spans) // a bullet is worth copying
		return lines
	})
}

// listMark returns how to show the mark that starts a list item, and its size
// in the source, which is 0 if body starts no item.
func listMark(body string, depth int) (mark text.Span, size int) {
	digits := len(body) - len(strings.TrimLeft(body, "0123456789"))
	switch after := body[digits:]; {
	case 0 < digits && digits < 10 && (strings.HasPrefix(after, ". ") || strings.HasPrefix(after, ") ")):
		return text.Accent.Of(body[:digits+2]), digits + 2
	case len(body) < 2 || body[1] != ' ' || !startsWithAny(body, "-*+"):
		return mark, 0
	case strings.HasPrefix(body[2:], "[ ] "):
		return text.Dim.Of("○ "), 6
	case strings.HasPrefix(body[2:], "[x] "), strings.HasPrefix(body[2:], "[X] "):
		return text.Good.Of("✓ "), 6
	default:
		return text.Accent.Of([]string{"• ", "◦ "}[depth%2]), 2
	}
}
