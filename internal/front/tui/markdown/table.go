package markdown

import (
	"slices"
	"strings"

	"rein/internal/front/tui/text"
)

// table is the rows that have arrived. They are held back, since a later one
// may widen a column.
type table struct {
	head  string   // the first line, which may yet prove to be prose
	align []string // the cells of the second, once it has come
	rows  []row
	// sizers are the first rows of a long table, which have been let go and
	// have fixed its columns.
	sizers []row
}

type row [][]text.Span

// heldRows is how many rows are held back at most.
const heldRows = 40

// maxColumns bounds what a row of one character can cost. A wider table stays text.
const maxColumns = 64

func isDivider(line string) bool {
	return strings.Contains(line, "|") && strings.Contains(line, "-") && strings.Trim(line, "|-: ") == ""
}

// tableRow takes line if it belongs to a table, and otherwise ends the open one.
func (s *Stream) tableRow(line string) bool {
	t := &s.table
	switch {
	case t.align != nil && strings.Contains(line, "|"):
		if t.rows = append(t.rows, t.parse(line, text.Plain)); len(t.rows) >= heldRows {
			s.releaseRows(false)
		}
		return true
	case t.align == nil && t.head != "" && isDivider(line) && len(cells(t.head)) <= maxColumns:
		t.align = make([]string, len(cells(t.head)))
		copy(t.align, cells(line))
		t.rows = []row{t.parse(t.head, text.Bold)}
		return true
	}
	s.closeTable()
	if strings.HasPrefix(line, "|") || strings.Contains(line, " | ") && !startsWithAny(line, "-*+>#`0123456789") {
		t.head = line
	}
	return t.head != ""
}

func (s *Stream) closeTable() {
	if s.table.align != nil {
		s.releaseRows(true)
	} else if s.table.head != "" {
		s.prose(s.table.head, 0)
	}
	s.table = table{}
}

func (s *Stream) releaseRows(last bool) {
	first := s.table.sizers == nil
	if first {
		s.table.sizers = s.table.rows
	}
	t := s.table
	s.table.rows = nil
	s.add(func(width int) []text.Line { return t.layOut(width, first, last) })
}

// cells splits a row at its bars, but for those that are escaped or in code.
func cells(line string) []string {
	var masked strings.Builder
	line = strings.ReplaceAll(strings.TrimSpace(line), `\|`, "\n") // which no line holds
	for at := strings.IndexByte(line, '`'); at >= 0; at = strings.IndexByte(line, '`') {
		_, size := codeSpan(line[at:])
		masked.WriteString(line[:at] + strings.ReplaceAll(line[at:at+size], "|", "\n"))
		line = line[at+size:]
	}
	list := strings.Split(strings.TrimSuffix(strings.TrimPrefix(masked.String()+line, "|"), "|"), "|")
	for i, cell := range list {
		list[i] = strings.ReplaceAll(strings.TrimSpace(strings.ReplaceAll(cell, "\n", "|")), "<br>", "\n")
	}
	return list
}

// parse gives a row as many cells as the head has. The last takes any others.
func (t *table) parse(line string, style text.Style) row {
	r := make(row, len(t.align))
	for i, cell := range cells(line) {
		if i >= len(r) {
			i, cell = len(r)-1, " | "+cell
		}
		r[i] = append(r[i], inline(cell, style)...)
	}
	return r
}

// narrowest is the least that a column is squeezed to.
const narrowest = 6

// widths shares out the room, and returns nil if there is too little.
func (t *table) widths(room int) []int {
	widths, total := make([]int, len(t.align)), 1
	for i := range widths {
		for _, r := range t.sizers {
			widths[i] = max(widths[i], 2, min(room, text.Width(r[i]...)))
		}
		total += widths[i] + 3
	}
	for ; total > room; total-- {
		widest := slices.Index(widths, slices.Max(widths))
		if widths[widest]--; widths[widest] < narrowest {
			return nil
		}
	}
	return widths
}

func (t *table) layOut(room int, first, last bool) (lines []text.Line) {
	widths := t.widths(room)
	if widths == nil {
		return t.asRecords(room, first)
	}
	border := func(left, middle, right string) {
		parts := make([]string, len(widths))
		for i, w := range widths {
			parts[i] = strings.Repeat("─", w+2)
		}
		lines = append(lines, text.Row(text.Dim.Of(left+strings.Join(parts, middle)+right)))
	}
	if first {
		border("╭", "┬", "╮")
	}
	for i, r := range t.rows {
		lines = append(lines, t.layOutRow(r, widths)...)
		if first && i == 0 {
			border("├", "┼", "┤")
		}
	}
	if last {
		border("╰", "┴", "╯")
	}
	return lines
}

func (t *table) layOutRow(r row, widths []int) []text.Line {
	columns, height := make([][]text.Line, len(r)), 0
	for i, cell := range r {
		columns[i] = text.Wrap(widths[i], cell...)
		height = max(height, len(columns[i]))
	}
	lines, bar := make([]text.Line, height), text.Dim.Of("│")
	for y := range lines {
		spans := []text.Span{bar}
		for i, column := range columns {
			var cell text.Line
			if y < len(column) {
				cell = column[y]
			}
			slack, before := widths[i]-cell.Width(), 0
			if strings.HasSuffix(t.align[i], ":") {
				if before = slack; strings.HasPrefix(t.align[i], ":") {
					before /= 2
				}
			}
			spans = append(append(append(spans, text.Spaces(1+before)), cell.Spans...), text.Spaces(1+slack-before), bar)
		}
		lines[y].Spans = spans
	}
	return lines
}

// asRecords gives each cell a line of its own, after its column's name.
func (t *table) asRecords(room int, first bool) (lines []text.Line) {
	for i, r := range t.rows {
		if first && i == 0 && len(t.rows) > 1 {
			continue
		}
		if len(lines) > 0 || !first {
			lines = append(lines, text.Line{})
		}
		for column, cell := range r {
			lines = append(lines, text.Wrap(room, slices.Concat(t.sizers[0][column], []text.Span{text.Dim.Of(": ")}, cell)...)...)
		}
	}
	return lines
}
