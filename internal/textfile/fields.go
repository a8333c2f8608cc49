package textfile

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

// Fields is the front matter of a Markdown file, under lower-case keys.
type Fields map[string]any

// Folded returns the fields under keys without hyphens and underscores, since
// people write disallowed-tools and disallowedTools alike. See [Fold].
func (f Fields) Folded() Fields {
	folded := make(Fields, len(f))
	for key, value := range f {
		folded[Fold(key)] = value
	}
	return folded
}

// Fold returns a key as [Fields.Folded] has it.
func Fold(key string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(key, "-", ""), "_", ""))
}

// String returns a field as text, or "".
func (f Fields) String(key string) string {
	if f[key] == nil {
		return ""
	}
	return strings.TrimSpace(fmt.Sprint(f[key]))
}

// Bool returns a field that says yes or no, or unset if it is not there.
func (f Fields) Bool(key string, unset bool) (bool, error) {
	switch strings.ToLower(f.String(key)) {
	case "":
		return unset, nil
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	default:
		return false, fmt.Errorf("%s is %q; it must be true or false", key, f.String(key))
	}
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

// Words returns a field whose items stand between commas or spaces. See [Words].
func (f Fields) Words(key string) []string { return Words(f.List(key)...) }

// Words cuts lists at the commas and spaces outside parentheses, so that a rule
// such as Bash(git add *) stays whole.
func Words(lists ...string) (words []string) {
	add := func(word string) {
		switch word = strings.TrimSpace(strings.TrimPrefix(word, ",")); {
		case strings.HasPrefix(word, "(") && len(words) > 0 && !strings.HasSuffix(words[len(words)-1], ")"): // as in Bash (ls)
			words[len(words)-1] += word
		case word != "":
			words = append(words, word)
		}
	}
	for _, list := range lists {
		depth, start := 0, 0
		for i, c := range list {
			switch {
			case c == '(':
				depth++
			case c == ')':
				depth--
			case depth == 0 && (c == ',' || unicode.IsSpace(c)):
				add(list[start:i])
				start = i
			}
		}
		add(list[start:])
	}
	return words
}

// MatchesAny reports whether a path, or a folder above it, matches one of the
// globs, as a paths field has them. One without a slash matches at any depth.
func MatchesAny(globs []string, path string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		glob, path := strings.TrimSuffix(strings.TrimPrefix(glob, "./"), "/"), filepath.ToSlash(path)
		return doublestar.MatchUnvalidated(glob, path) || doublestar.MatchUnvalidated(glob+"/**", path)
	})
}
