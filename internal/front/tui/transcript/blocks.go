package transcript

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"rein/internal/clip"
	"rein/internal/front/tui/markdown"
	"rein/internal/front/tui/text"
)

// How many rows each kind of thing takes while it is folded.
const (
	promptRows   = 12
	thinkingRows = 3
	outputRows   = 5
	failureRows  = 12
	newFileRows  = 12
)

var (
	indent = []text.Span{text.Spaces(2)}
	bar    = []text.Span{text.Dim.Of("  │ ")}
)

// Marked lays spans out after a mark of two columns.
func Marked(width int, mark text.Span, spans ...text.Span) []text.Line {
	return text.Hang(text.Wrap(width-2, spans...), []text.Span{mark}, indent)
}

// Prompt is what the user said.
func Prompt(said string) Block {
	return func(width int, expanded bool) []text.Line {
		lines := Marked(width, (text.Accent | text.Bold).Of("› "), text.Bold.Of(said))
		return text.Filled(head(lines, promptRows, width, expanded), text.Shade)
	}
}

// Notice is something that rein says.
func Notice(said string) Block {
	return func(width int, _ bool) []text.Line { return Marked(width, text.Dim.Of("· "), text.Dim.Of(said)) }
}

// Failure is something that went wrong.
func Failure(said string) Block {
	return func(width int, _ bool) []text.Line { return Marked(width, text.Bad.Of("✗ "), text.Bad.Of(said)) }
}

// Markdown is a whole document.
func Markdown(source string) Block {
	return func(width int, _ bool) []text.Line { return markdown.Render(source, width) }
}

// Printed is the output of one of rein's own commands.
func Printed(output string) Block {
	return func(width int, _ bool) []text.Line {
		return text.Hang(text.Wrap(width-2, text.Plain.Of(strings.Trim(output, "\n"))), indent, indent)
	}
}

func quiet(b Block) Block {
	return func(width int, expanded bool) []text.Line {
		lines := b(width, expanded)
		for i := range lines {
			lines[i].Spans = text.Restyle(lines[i].Spans, text.Dim)
		}
		return lines
	}
}

const thought = text.Dim | text.Italic

func thinking(said string) Block {
	return func(width int, expanded bool) []text.Line {
		return head(Marked(width, text.Dim.Of("∴ "), thought.Of(said)), thinkingRows, width, expanded)
	}
}

// thinkingNow shows the end of a thought, whose length then costs nothing.
func thinkingNow(said string, width int) []text.Line {
	const step = 1 << 10 // the start moves seldom, so the rows break where they did
	said = clip.Tail(said, step+len(said)%step)
	lines := text.Wrap(width-2, thought.Of(strings.TrimSpace(said)))
	return text.Hang(lines[max(0, len(lines)-thinkingRows):], []text.Span{text.Dim.Of("∴ ")}, indent)
}

// head keeps the first rows, unless that would hide no more than its note takes.
func head(lines []text.Line, rows, width int, expanded bool) []text.Line {
	if expanded || len(lines) <= rows+1 {
		return lines
	}
	lines[rows-1].Wrapped = false
	return append(lines[:rows:rows], folded(len(lines)-rows, "more", width, indent))
}

func folded(n int, which string, width int, margin []text.Span) text.Line {
	note := text.Dim.Of(fmt.Sprintf("… %d %s lines (ctrl+o)", n, which))
	return text.Line{Margin: margin, Spans: text.Fit(width-text.Width(margin...), note)}
}

// tail lays out a tool's output, or its last rows unless all is wanted.
func tail(output string, style text.Style, rows, width int, all bool) []text.Line {
	if output = strings.Trim(output, "\r\n"); output == "" {
		return nil
	}
	source := strings.Split(ansi.Strip(output), "\n")
	for i, line := range source {
		line = strings.TrimRight(line, "\r")
		source[i] = line[strings.LastIndexByte(line, '\r')+1:] // as a progress bar leaves it
	}
	hidden := 0
	if !all && len(source) > rows+1 {
		hidden, source = len(source)-rows, source[len(source)-rows:]
	}
	lines := text.Chop(width-text.Width(bar...), style.Of(strings.Join(source, "\n")))
	if !all && len(lines) > 2*rows {
		hidden, lines = hidden+len(lines)-2*rows, lines[len(lines)-2*rows:]
	}
	if lines = text.Hang(lines, bar, bar); hidden > 0 {
		return append([]text.Line{folded(hidden, "earlier", width, bar)}, lines...)
	}
	return lines
}
