package trace

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/clipperhouse/displaywidth"

	"rein/internal/clip"
	"rein/internal/secret"
	"rein/internal/telemetry/ledger"
)

// Look says how a tree is drawn.
type Look struct {
	Width  int // in columns
	Colour bool
}

// WriteTree writes the session whose log is at path, one line for each thing
// that happened, without the keys or anything that has the shape of one.
func WriteTree(w io.Writer, path string, keys []string, look Look) error {
	t, err := read(path)
	if err != nil {
		return err
	}
	p := &printer{Writer: bufio.NewWriter(w), Look: look, keys: keys}
	p.Width = max(p.Width, 2*figuresWidth)
	p.say(bold, "Session "+t.ID)
	p.say(dim, strings.Join(append([]string{t.Began.Local().Format(time.DateTime), t.Dir}, t.Models...), " · "))
	p.row(dim, "", "", "", fmt.Sprintf(figuresFormat, "time", "in", "cached", "out", "cost"))
	p.items(t.Main.Items, "", true)
	p.row(bold, "", "total", counts(t.Main), figures(t.Main))
	if t.Main.Sum.Saved != (ledger.Dollars{}) {
		p.say(dim, "Saved by caching: "+t.Main.Sum.Saved.String())
	}
	for _, warning := range t.Warnings {
		p.say(yellow, warning)
	}
	return p.Flush()
}

// The parameters of the terminal's escape sequence for each style.
const (
	plain  = ""
	bold   = "1"
	dim    = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	blue   = "34"
	purple = "35"
)

const (
	figuresFormat = "%7s %6s %6s %6s %8s"
	figuresWidth  = 37
)

type printer struct {
	*bufio.Writer
	Look
	keys []string
}

func (p *printer) styled(style, text string) string {
	if !p.Colour || style == plain || text == "" {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[m"
}

// line makes text safe, and one line of it. Keys go before anything is cut, so
// that no half of one is left.
func (p *printer) line(text string) string {
	const longest = 2000 // bytes, which is wider than a terminal
	return clip.Inert(clip.Line(secret.Redact(text, p.keys), longest))
}

func (p *printer) say(style, text string) { fmt.Fprintln(p, p.styled(style, p.line(text))) }

// row writes as much of the name and the text as fits, and the figures at the right edge.
func (p *printer) row(style, branches, name, text, figures string) {
	room := p.Width - displaywidth.String(branches)
	if figures != "" {
		room -= figuresWidth + 1
	}
	name = displaywidth.TruncateString(p.line(name), max(room, 8), "…")
	room -= displaywidth.String(name)
	if text = p.line(text); text != "" && room > 4 {
		text = displaywidth.TruncateString("  "+text, room, "…")
	} else {
		text = ""
	}
	if figures != "" {
		text += strings.Repeat(" ", max(room-displaywidth.String(text), 0)+1)
	}
	fmt.Fprintln(p, p.styled(dim, branches)+p.styled(style, name)+text+p.styled(dim, figures))
}

func (p *printer) items(items []*item, above string, top bool) {
	for i, it := range items {
		branch, beneath := "├─ ", "│  "
		switch {
		case top:
			branch, beneath = "", ""
		case i == len(items)-1:
			branch, beneath = "└─ ", "   "
		}
		name, text := label(it)
		p.row(styleOf(it), above+branch, name, text, figures(it))
		p.items(it.Items, above+beneath, false)
	}
}

func label(it *item) (name, text string) {
	name, text = it.Name, it.Subject
	switch it.Kind {
	case promptItem, stepItem, stopItem:
		text = it.Text
	case noteItem:
		name, text = "note", it.Name+": "+it.Text
	case agentItem:
		name, text = "agent", it.Name+" ("+it.Subject+")"
	case callItem:
		if it.Failed {
			name += " ✗"
		}
	}
	if it.Rewound {
		name += " (rewound)"
	}
	return name, text
}

func styleOf(it *item) string {
	switch {
	case it.Rewound:
		return dim
	case it.Failed && it.Kind != retryItem:
		return red
	}
	switch it.Kind {
	case promptItem:
		return bold
	case stepItem, requestItem:
		return blue
	case callItem, stopItem:
		return green
	case retryItem, approvalItem:
		return yellow
	case agentItem, compactionItem:
		return purple
	default:
		return dim
	}
}

func figures(it *item) string {
	switch s := it.Sum; {
	case s.Requests > 0:
		return fmt.Sprintf(figuresFormat, duration(it.Millis), ledger.Tokens(s.Prompt()), s.Cached(), ledger.Tokens(s.Output), s.Cost)
	case it.Kind == callItem || it.Millis > 0:
		return fmt.Sprintf("%7s", duration(it.Millis))
	default:
		return ""
	}
}

func duration(millis int64) string {
	switch seconds := millis / 1000; {
	case seconds == 0:
		return fmt.Sprintf("%dms", millis)
	case seconds < 60:
		return fmt.Sprintf("%.1fs", float64(millis)/1000)
	case seconds < 3600:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	default:
		return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
	}
}

// counts says how many steps and calls there are beneath the agent.
func counts(agent *item) string {
	n := map[kind]int{}
	for it := range agent.all {
		n[it.Kind]++
	}
	return fmt.Sprintf("steps: %d, calls: %d", n[stepItem], n[callItem])
}
