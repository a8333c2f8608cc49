package tui

import (
	"fmt"
	"slices"
	"strings"

	"rein/internal/clip"
	"rein/internal/front/tui/editor"
	"rein/internal/front/tui/text"
	"rein/internal/front/tui/transcript"
)

// item is something to pick from a list.
type item struct {
	label, detail string
	current       bool             // it is selected at first
	hint          string           // what may follow the label
	preview       transcript.Block // may be nil
	pick          func()
}

func (it item) name(width int, style text.Style) []text.Span {
	return []text.Span{style.Of(clip.Line(it.label, 4*width)), text.Dim.Of(strings.TrimRight(" "+clip.Line(it.hint, 24), " "))}
}

// list is some items, one of which is selected.
type list struct {
	items []item
	at    int
}

func (l *list) move(by int) {
	if n := len(l.items); n > 0 {
		l.at = (l.at + by + n) % n
	}
}

// view shows at most height items, with their details in a column.
func (l *list) view(width, height int) (lines []text.Line) {
	top := max(0, min(l.at-height/2, len(l.items)-height))
	shown := l.items[top:min(len(l.items), top+height)]
	labels, details := 0, 0
	for _, it := range shown {
		labels, details = max(labels, text.Width(it.name(width, text.Plain)...)), max(details, text.Columns(clip.Line(it.detail, 4*width)))
	}
	labels = min(labels, max(width*2/3, width-4-details))
	for i, it := range shown {
		mark, style := "  ", text.Plain
		if top+i == l.at {
			mark, style = "› ", text.Accent|text.Bold
		}
		spans := text.Fit(labels, it.name(width, style)...)
		spans = append(spans, text.Spaces(labels-text.Width(spans...)+2), text.Dim.Of(clip.Line(it.detail, 4*width)))
		lines = append(lines, text.Line{Margin: []text.Span{style.Of(mark)}, Spans: text.Fit(width-2, spans...)})
	}
	return lines
}

// picker is a list to search. It takes the composer's place.
type picker struct {
	list
	title  string
	all    []item
	filled bool
	holds  bool // news does not wake the agent while it is open
	search editor.Editor

	preview []text.Line
	// previewed is the item and the width that it is for.
	previewed *item
	width     int
}

// pick opens a picker at once, so that it has the keys that follow, and fills it when it can.
func (u *ui) pick(title string, find func() ([]item, error)) {
	p := &picker{title: title}
	u.picker = p
	u.background(func() func() {
		items, err := find()
		return func() {
			if p.fill(items); u.report(err) && u.picker == p {
				u.picker = nil
			}
		}
	})
}

func (p *picker) fill(items []item) {
	p.all, p.filled = items, true
	if p.filter(); p.search.Text() == "" {
		p.at = max(0, slices.IndexFunc(items, func(it item) bool { return it.current }))
	}
}

func (p *picker) filter() {
	words := strings.Fields(strings.ToLower(p.search.Text()))
	p.list = list{items: slices.DeleteFunc(slices.Clone(p.all), func(it item) bool {
		about := strings.ToLower(it.label + " " + it.detail)
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(about, word) })
	})}
}

func (u *ui) pickerKey(k key) {
	switch p := u.picker; {
	case k.name == "esc" || k.name == "ctrl+c":
		u.picker = nil
	case k.step() != 0:
		p.move(k.step())
	case k.name == "ctrl+r":
		p.move(1)
	case k.name != "enter":
		k.edit(&p.search)
		p.filter()
	case len(p.items) > 0:
		u.picker = nil
		p.items[p.at].pick()
	}
}

const (
	listRows    = 8
	previewRows = 8
)

// view keeps its height while the user searches, so that nothing jumps.
func (p *picker) view(width, height int) (v part) {
	count := "…"
	if p.filled {
		count = fmt.Sprintf("%d of %d", min(p.at+1, len(p.items)), len(p.items))
	}
	v.add(text.Spread(width, []text.Span{text.Bold.Of(p.title)}, []text.Span{text.Dim.Of(count)}))
	rows := max(1, min(listRows, len(p.all), height-1))
	lines := p.list.view(width, rows)
	if p.filled && len(lines) == 0 {
		lines = []text.Line{text.Row(text.Dim.Of("  Nothing."))}
	}
	v.add(padded(lines, rows)...)
	if room := min(previewRows, height-rows-2); room > 0 && len(p.all) > 0 && p.all[0].preview != nil {
		v.add(text.Line{})
		v.add(padded(p.viewPreview(width), room)...)
	}
	return v
}

func (p *picker) viewPreview(width int) []text.Line {
	if len(p.items) == 0 {
		return nil
	}
	if it := &p.items[p.at]; it != p.previewed || width != p.width {
		bar := []text.Span{text.Dim.Of("  │ ")}
		p.previewed, p.width, p.preview = it, width, text.Hang(it.preview(width-4, false), bar, bar)
	}
	return p.preview
}

// padded returns exactly so many rows.
func padded(lines []text.Line, rows int) []text.Line {
	return slices.Concat(lines, make([]text.Line, rows))[:rows]
}
