package textfile

import (
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// maxFrontMatter bounds the YAML that is parsed, in bytes.
const maxFrontMatter = 64 << 10

// Fields is the front matter of a Markdown file, under lower-case keys.
type Fields map[string]any

// FrontMatter splits Markdown into the YAML between two lines of three dashes
// at its top, if any, and the rest. An error names its line in the whole text.
func FrontMatter(text string) (fields Fields, body string, err error) {
	head, body := splitFrontMatter(text)
	if head == "" {
		return nil, body, nil
	}
	if len(head) > maxFrontMatter {
		return nil, body, fmt.Errorf("the front matter is larger than %d KiB", maxFrontMatter>>10)
	}
	var exact map[string]any
	if err := yaml.Unmarshal([]byte(head), &exact); err != nil {
		exact = nil
		if yaml.Unmarshal([]byte(quoteValues(head)), &exact) != nil {
			return nil, body, err
		}
	}
	fields = make(Fields, len(exact))
	for key, value := range exact {
		fields[strings.ToLower(key)] = value
	}
	return fields, body, nil
}

// splitFrontMatter keeps the head's line numbers by padding it.
func splitFrontMatter(text string) (head, body string) {
	opened, offset := -1, 0
	for line := range strings.Lines(text) {
		switch trimmed := strings.TrimSpace(line); {
		case trimmed == "---" && opened >= 0:
			return strings.Repeat("\n", strings.Count(text[:opened], "\n")) + text[opened:offset], text[offset+len(line):]
		case trimmed == "---":
			opened = offset + len(line)
		case trimmed != "" && opened < 0:
			return "", text
		}
		offset += len(line)
	}
	return "", text
}

// quoteValues quotes the values that people write bare and YAML does not
// allow so: "Use when: x", "**/*.go", "[file] [line]".
func quoteValues(head string) string {
	lines := strings.Split(head, "\n")
	for i, line := range lines {
		_, value, found := strings.Cut(line, ": ")
		if item, isItem := strings.CutPrefix(strings.TrimSpace(line), "- "); isItem {
			value, found = item, true
		} else if strings.HasPrefix(line, " ") {
			continue // the inside of a block, or a nested map
		}
		var parsed any
		if bare := strings.TrimSpace(value); found && bare != "" && yaml.Unmarshal([]byte("key: "+bare), &parsed) != nil {
			lines[i] = line[:strings.LastIndex(line, bare)] + strconv.Quote(bare)
		}
	}
	return strings.Join(lines, "\n")
}

// String returns a field as text, or "".
func (f Fields) String(key string) string {
	if f[key] == nil {
		return ""
	}
	return strings.TrimSpace(fmt.Sprint(f[key]))
}

// List returns a field that is a list, or a text whose items stand between
// commas. Commas inside brackets, as in *.{c,h}, belong to their item.
func (f Fields) List(key string) []string {
	var items []string
	add := func(item string) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	if list, ok := f[key].([]any); ok {
		for _, item := range list {
			add(fmt.Sprint(item))
		}
		return items
	}
	text, start, depth := f.String(key), 0, 0
	for i, r := range text {
		switch {
		case r == '{' || r == '(':
			depth++
		case r == '}' || r == ')':
			depth--
		case r == ',' && depth <= 0:
			add(text[start:i])
			start = i + 1
		}
	}
	add(text[start:])
	return items
}
