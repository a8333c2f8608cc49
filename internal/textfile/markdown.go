package textfile

import "strings"

// A Markdown library would add half a millisecond to every start for this much.

// fence is the run of marks that opened the block of code which is open, or "".
type fence string

// holds takes the next line, and reports whether it belongs to a block of code.
func (f *fence) holds(line string) bool {
	text := strings.TrimSpace(strings.TrimLeft(line, " \t>-*"))
	rest := strings.TrimLeft(text, text[:min(1, len(text))])
	switch run := text[:len(text)-len(rest)]; {
	case *f != "":
		if strings.HasPrefix(run, string(*f)) && rest == "" {
			*f = ""
		}
	case strings.HasPrefix(run, "~~~"), strings.HasPrefix(run, "```") && !strings.Contains(rest, "`"):
		*f = fence(run)
	default:
		return false
	}
	return true
}

// WithoutComments drops the HTML comments that start a line outside code. One
// that is never closed stays, with all that follows it.
func WithoutComments(markdown string) string {
	if !strings.Contains(markdown, "<!--") {
		return markdown
	}
	var out, comment strings.Builder
	var code fence
	for line := range strings.Lines(markdown) {
		if comment.Len() == 0 && (code.holds(line) || !strings.HasPrefix(line, "<!--")) {
			out.WriteString(line)
		} else if _, rest, closed := strings.Cut(line, "-->"); closed {
			out.WriteString(strings.TrimLeft(rest, " \t\n"))
			comment.Reset()
		} else {
			comment.WriteString(line)
		}
	}
	return out.String() + comment.String()
}

// prose returns Markdown without its fenced blocks and code spans.
func prose(markdown string) string {
	var out strings.Builder
	var code fence
	for line := range strings.Lines(markdown) {
		if !code.holds(line) {
			out.WriteString(withoutSpans(line))
		}
	}
	return out.String()
}

// withoutSpans drops what stands between two runs of backticks of one length.
func withoutSpans(line string) string {
	var out strings.Builder
	for open := 0; line != ""; {
		before, _, _ := strings.Cut(line, "`")
		rest := strings.TrimLeft(line[len(before):], "`")
		switch run := len(line) - len(before) - len(rest); {
		case open == 0:
			out.WriteString(before + " ")
			open = run
		case run == open:
			open = 0
		}
		line = rest
	}
	return out.String() + "\n"
}
