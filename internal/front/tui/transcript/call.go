package transcript

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/front/tui/syntax"
	"rein/internal/front/tui/text"
	"rein/internal/tool/file"
	"rein/internal/tool/shell"
	"rein/llm"
)

// call is one use of a tool, running or finished.
type call struct {
	agent.CallStarted
	subject string
	began   time.Time
	waiting bool // for the user
	child   Annotation

	output       string
	done, failed bool
	change       file.Detail
	status       shell.Detail
}

func (c *call) finish(result llm.Block, detail []byte) {
	c.output, c.done, c.failed, c.Input = llm.JoinText(result.Content), true, result.IsError, nil
	_ = json.Unmarshal(detail, &c.change) // it is one of the two at most
	_ = json.Unmarshal(detail, &c.status)
	if code := c.status.ExitCode; code != 0 { // the title says so
		c.output = strings.TrimSuffix(c.output, fmt.Sprint("Exit code ", code))
	}
}

// brief reports whether the title says enough.
func (c *call) brief() bool {
	return c.status.Job != "" || !c.failed && c.Effects.Command == "" && len(c.Effects.Writes) == 0 && c.Tool != "AskUserQuestion"
}

func (c *call) layOut(width int, expanded bool) []text.Line {
	lines := c.title(width, expanded)
	switch {
	case c.change.Path != "":
		diff := Diff(c.change, width)
		if c.change.Created {
			diff = head(diff, newFileRows, width, expanded)
		}
		return append(lines, diff...)
	case c.failed && c.Effects.Command == "": // a tool names the cause first
		return append(lines, head(text.Hang(text.Wrap(width-4, text.Plain.Of(c.output)), bar, bar), failureRows, width, expanded)...)
	case c.failed:
		return append(lines, tail(c.output, text.Plain, failureRows, width, expanded)...)
	case !c.done && c.child.Doing != "":
		return append(lines, WithSpend(width, c.child.Spent, bar[0], text.Dim.Of(c.child.Doing)))
	case !c.done:
		rows := tail(c.output, text.Dim, outputRows, width, true)
		return append(lines, rows[max(0, len(rows)-outputRows):]...)
	case c.brief() && !expanded:
		return lines
	default:
		return append(lines, tail(c.output, text.Dim, outputRows, width, expanded)...)
	}
}

func (c *call) title(width int, expanded bool) []text.Line {
	mark := text.Good.Of("● ")
	switch {
	case c.failed:
		mark = text.Bad.Of("✗ ")
	case !c.done, c.status.Job != "":
		mark = text.Warn.Of("○ ")
	case c.brief():
		mark = text.Dim.Of("● ")
	}
	name, facts := []text.Span{text.Bold.Of(c.Tool + " ")}, c.facts()
	if expanded && c.Effects.Command != "" {
		return Marked(width, mark, slices.Concat(name, highlight(c.Effects.Command), facts)...)
	}
	if expanded {
		return Marked(width, mark, slices.Concat(name, []text.Span{text.Plain.Of(c.subject)}, facts)...)
	}
	spans := text.Fit(width-2-text.Width(facts...), append(name, text.Plain.Of(clip.Line(c.subject, 4*width)))...)
	return Marked(width, mark, append(spans, facts...)...)
}

// facts is what follows the subject: a size, a status, a time.
func (c *call) facts() (spans []text.Span) {
	add := func(style text.Style, format string, args ...any) {
		spans = append(spans, style.Of("  "+fmt.Sprintf(format, args...)))
	}
	took := time.Duration(c.status.Millis) * time.Millisecond
	switch lines := strings.Count(strings.TrimSpace(c.output), "\n") + 1; {
	case !c.done && c.waiting:
		add(text.Dim, "waits for you")
	case !c.done:
		took = time.Since(c.began).Truncate(time.Second)
	case c.status.Job != "":
		add(text.Dim, "goes on as %s", c.status.Job)
	case c.change.Path != "":
		spans = stat(c.change.Diff)
	case c.status.ExitCode > 0:
		add(text.Bad, "exit %d", c.status.ExitCode)
	case c.failed:
		add(text.Bad, "failed")
	case c.brief() && lines > 1:
		add(text.Dim, "%d lines", lines)
	}
	if took >= time.Second {
		add(text.Dim, "%v", took.Round(100*time.Millisecond))
	}
	return spans
}

// highlight highlights a shell command.
func highlight(command string) (spans []text.Span) {
	code := syntax.For("sh")
	for line := range strings.Lines(strings.TrimRight(command, "\n")) {
		spans = append(spans, code.Line(line)...)
	}
	return spans
}
