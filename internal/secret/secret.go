// Package secret takes keys and passwords out of text.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

const hidden = "[secret]"

// shape is the look of one family of secrets. The pattern's first group stays,
// and the rest is the secret. Hints spare most text the pattern.
type shape struct {
	hints   []string // in lower case
	pattern func() *regexp.Regexp
}

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	privateKey = lazy(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|$)`)

	shapes = []shape{
		{[]string{"sk-", "k_live_", "k_test_", "ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-", "xox", "npm_", "hf_", "pypi-", "aiza"},
			lazy(`()\b(?:(?:sk-|[sr]k_(?:live|test)_|gh[posur]_|github_pat_|glpat-|xox[abeprs]-|npm_|hf_|pypi-)(?:[\w-]*[_-])?[A-Za-z0-9]{16,}[\w-]*|(?:sk-ant-|sk-proj-|glpat-|AIza)[\w-]{20,})`)},
		{[]string{"akia", "asia", "eyj"}, lazy(`()\b(?:A[KS]IA[A-Z0-9]{16}\b|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*)`)},
		{[]string{"bearer "}, lazy(`(?i)(bearer )[\w.~+/=-]*\d[\w.~+/=-]{15,}`)},
	}

	// In these, the second group is a secret only if it looks like one.
	assignment = lazy(`(?i)((?:passw(?:or)?d|secret|token|api[ _-]?key|access[_-]?key|密码|密钥)["']?(?:\s*[:=：是]| is)\s*["'` + "`" + `]?)([\w!@#$%^&*+/=.~-]{8,})`)
	login      = lazy(`(://[^\s/:@]*:)([^\s/@]{4,})@`)
)

// Redact returns text with a mark in the place of each of the known secrets,
// and of all that has the shape of one.
func Redact(text string, known []string) string {
	for _, secret := range known {
		text = strings.ReplaceAll(text, secret, hidden)
	}
	if strings.Contains(text, "PRIVATE KEY") {
		text = privateKey().ReplaceAllString(text, hidden)
	}
	var clean strings.Builder
	clean.Grow(len(text))
	for line := range strings.Lines(text) {
		clean.WriteString(redactLine(line))
	}
	return clean.String()
}

// RedactNamed hides a value that only its name shows to be a secret, such as
// that of a parameter called password. It returns any other as it is.
func RedactNamed(name, value string) string {
	if !strings.ContainsAny(value, " \n") && len(value) < 1000 && redactLine(name+"="+value) == name+"="+hidden {
		return hidden
	}
	return value
}

func redactLine(line string) string {
	lower := strings.ToLower(line)
	holds := func(hints ...string) bool {
		return slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(lower, hint) })
	}
	for _, s := range shapes {
		if holds(s.hints...) {
			line = s.pattern().ReplaceAllString(line, "${1}"+hidden)
		}
	}
	if holds("passw", "secret", "token", "key", "密") && holds("0", "1", "2", "3", "4", "5", "6", "7", "8", "9") {
		line = hideIf(assignment(), line, func(value string) bool {
			// Not a variable, a path, a number or a word.
			return !strings.ContainsAny(value[:1], "$/.~") && strings.ContainsAny(value, "0123456789") && strings.ToLower(value) != strings.ToUpper(value)
		})
	}
	if holds("://") && holds("@") {
		line = hideIf(login(), line, func(value string) bool {
			return !strings.ContainsAny(value[:1], "$<{[*") && !slices.Contains([]string{"pass", "password", "postgres"}, strings.ToLower(value))
		})
	}
	return line
}

func hideIf(pattern *regexp.Regexp, line string, secret func(value string) bool) string {
	return pattern.ReplaceAllStringFunc(line, func(match string) string {
		if m := pattern.FindStringSubmatch(match); m != nil && secret(m[2]) {
			return m[1] + hidden + match[len(m[1])+len(m[2]):]
		}
		return match
	})
}
