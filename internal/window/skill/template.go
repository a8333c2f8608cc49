package skill

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// part is a stretch of a skill's body: prose, or a shell command whose output
// takes its place. The body is split before anything is put into it, so that
// neither arguments nor output can become a snippet.
type part struct {
	text    string
	snippet bool
}

var (
	snippets = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?m)^[ \t]*```![ \t]*\n((?s:.*?))\n[ \t]*```[ \t]*$|(?:^|[ \t])!`([^`\n]+)`")
	})
	placeholders = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(\\*)\$(ARGUMENTS\[\d+\]|\{CLAUDE_[A-Z_]+\}|\w+)`)
	})
)

func split(body string) []part {
	if !strings.Contains(body, "!`") && !strings.Contains(body, "```!") {
		return []part{{text: body}}
	}
	var parts []part
	done := 0
	for _, m := range snippets().FindAllStringSubmatchIndex(body, -1) {
		start, from, to := m[0], m[2], m[3]
		if from < 0 {
			start, from, to = m[4]-len("!`"), m[4], m[5]
		}
		parts, done = append(parts, part{text: body[done:start]}, part{body[from:to], true}), m[1]
	}
	return append(parts, part{text: body[done:]})
}

// values are what the placeholders stand for.
type values struct {
	all       string            // the arguments as typed
	words     []string          // and one by one
	names     []string          // of the words, by position
	variables map[string]string // such as CLAUDE_SKILL_DIR
	used      bool              // an argument has been put somewhere
}

// value is what one placeholder stands for.
type value struct {
	placeholder, text string
	words             []string // of $ARGUMENTS; nil for a value that is one word
	argument          bool
	missing           bool // there is no argument at its position
}

func (v *values) lookUp(name string) (val value, known bool) {
	val = value{placeholder: "$" + name, argument: true}
	position := slices.Index(v.names, name)
	switch n, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(name, "ARGUMENTS["), "]")); {
	case name == "ARGUMENTS":
		val.text, val.words = v.all, v.words
		return val, true
	case err == nil:
		position, val.missing = n, n >= len(v.words)
	case position < 0:
		val.text, known = v.variables[strings.Trim(name, "{}")]
		val.argument = false
		return val, known && name[0] == '{'
	}
	if position < len(v.words) {
		val.text = v.words[position]
	}
	return val, true
}

// replace puts what with returns in the place of each placeholder, in one pass.
// One after a backslash stays, and loses the backslash unless the text is shell.
func (v *values) replace(text string, shell bool, with func(value) string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	return placeholders().ReplaceAllStringFunc(text, func(match string) string {
		slashes, name, _ := strings.Cut(match, "$")
		val, known := v.lookUp(name)
		switch escaped := len(slashes)%2 == 1; {
		case !known, escaped && shell:
			return match
		case escaped:
			return match[1:]
		}
		return slashes + with(val)
	})
}

// prose fills in text that is for the model to read.
func (v *values) prose(text string) string {
	return v.replace(text, false, func(val value) string {
		if val.missing {
			return val.placeholder // it may well be a price
		}
		v.used = v.used || val.argument
		return val.text
	})
}

// splitWords splits at white space, except between quotes that stand around a
// word. Nothing else is special, so "it's", $HOME and C:\dir stay as they are.
func splitWords(text string) []string {
	var words []string
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		if quote := text[:1]; quote == `"` || quote == "'" {
			word, rest, closed := strings.Cut(text[1:], quote)
			if closed && (rest == "" || unicode.IsSpace(rune(rest[0]))) {
				words, text = append(words, word), rest
				continue
			}
		}
		end := strings.IndexFunc(text, unicode.IsSpace)
		if end < 0 {
			end = len(text)
		}
		words, text = append(words, text[:end]), text[end:]
	}
	return words
}
