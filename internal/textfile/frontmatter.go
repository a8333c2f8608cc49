package textfile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// maxFrontMatter bounds the YAML that is parsed, in bytes.
const maxFrontMatter = 64 << 10

// FrontMatter splits Markdown into the YAML between two lines of three dashes
// at its top, if any, and the rest. An error names its line in the whole text.
func FrontMatter(text string) (fields Fields, body string, err error) {
	head, body, err := splitFrontMatter(text)
	if head == "" {
		return nil, body, err
	}
	if len(head) > maxFrontMatter {
		return nil, body, fmt.Errorf("the front matter is larger than %d KiB", maxFrontMatter>>10)
	}
	var exact map[string]any
	if err := yaml.Unmarshal([]byte(head), &exact); err != nil {
		// No-break spaces come with text that is copied from a web page.
		exact, head = nil, quoteValues(strings.ReplaceAll(head, "\u00a0", " "))
		if err := yaml.Unmarshal([]byte(head), &exact); err != nil {
			return nil, body, withLine(err, head)
		}
	}
	fields = make(Fields, len(exact))
	for key, value := range exact {
		fields[strings.ToLower(strings.TrimSpace(key))] = value
	}
	return fields, body, nil
}

// withLine restates the parser's error for the person who wrote the file.
func withLine(err error, head string) error {
	e, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return err
	}
	line := e.Mark.Line
	if strings.Contains(e.ContextMsg, "simple key") { // a line without its colon is only noticed on the next
		line = e.ContextMark.Line
	} else if line == 0 { // a character that YAML forbids has only an offset
		line = 1 + strings.Count(head[:min(e.Mark.Index, len(head))], "\n")
	}
	return fmt.Errorf("line %d: %s; write the front matter as lines of `key: value`", line, e.Message)
}

// splitFrontMatter keeps the head's line numbers by padding it.
func splitFrontMatter(text string) (head, body string, err error) {
	opened, offset := -1, 0
	for line := range strings.Lines(text) {
		switch trimmed := strings.TrimSpace(line); {
		case trimmed == "---" && opened >= 0 && !strings.HasPrefix(line, "  "): // an indented one is inside a value
			return strings.Repeat("\n", strings.Count(text[:opened], "\n")) + text[opened:offset], text[offset+len(line):], nil
		case trimmed == "---" && opened < 0:
			opened = offset + len(line)
		case trimmed != "" && opened < 0:
			return "", text, nil
		}
		offset += len(line)
	}
	if opened >= 0 {
		// Dashes above prose are a rule; above a key, they open something.
		if first, _, _ := strings.Cut(strings.TrimSpace(text[opened:]), "\n"); isKey(first) {
			err = fmt.Errorf("line %d: the front matter is never closed; end it with a line of ---", strings.Count(text[:opened], "\n"))
		}
	}
	return "", text, err
}

func isKey(line string) bool {
	key, _, found := strings.Cut(line, ":")
	return found && key != "" && !strings.ContainsAny(key, " \t#")
}

// quoteValues quotes the values that people write bare and YAML does not
// allow so: "Use when: x", "**/*.go", "[file] [line]". Lines keep their numbers.
func quoteValues(head string) string {
	lines := strings.Split(head, "\n")
	for i := 0; i < len(lines); i++ {
		line, end := lines[i], i+1
		_, value, found := strings.Cut(line, ": ")
		if item, isItem := strings.CutPrefix(strings.TrimSpace(line), "- "); isItem {
			value, found = item, true
		} else if strings.HasPrefix(line, " ") {
			continue // a nested map
		} else {
			for end < len(lines) && (lines[end] == "" || lines[end][0] == ' ') {
				end++ // the value may go on
			}
		}
		bare := strings.TrimSpace(value)
		if !found || bare == "" {
			continue
		}
		var parsed any
		if whole := bare + "\n" + strings.Join(lines[i+1:end], "\n"); yaml.Unmarshal([]byte("key: "+whole), &parsed) != nil {
			lines[i] = line[:strings.LastIndex(line, bare)] + strconv.Quote(strings.Join(strings.Fields(whole), " "))
			clear(lines[i+1 : end])
		}
		i = end - 1
	}
	return strings.Join(lines, "\n")
}
