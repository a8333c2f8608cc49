package prompt

import (
	"strings"
	"unicode"
)

// imports returns each path that Markdown names as @path, outside code.
func imports(markdown string) []string {
	if !strings.Contains(markdown, "@") {
		return nil
	}
	var paths []string
	const space = "\x00" // stands in for an escaped one
	for word := range strings.FieldsFuncSeq(strings.ReplaceAll(prose(markdown), `\ `, space), endsPath) {
		if path, ok := strings.CutPrefix(strings.TrimPrefix(word, "("), "@"); ok && path != "" {
			paths = append(paths, strings.ReplaceAll(path, space, " "))
		}
	}
	return paths
}

// endsPath is true of white space and of the punctuation that Chinese puts
// right beside a word.
func endsPath(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune("，。；：、（）！？", r)
}

// prose returns Markdown without its fenced blocks and code spans. A Markdown
// library would add half a millisecond to every start for this much.
func prose(markdown string) string {
	var out strings.Builder
	fence := "" // of the block that is open
	for line := range strings.Lines(markdown) {
		text := strings.TrimSpace(strings.TrimLeft(line, " \t>-*"))
		rest := strings.TrimLeft(text, text[:min(1, len(text))])
		switch run := text[:len(text)-len(rest)]; {
		case fence != "":
			if strings.HasPrefix(run, fence) && rest == "" {
				fence = ""
			}
		case strings.HasPrefix(run, "~~~"), strings.HasPrefix(run, "```") && !strings.Contains(rest, "`"):
			fence = run
		default:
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
