package cmdline

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// remember notes the value that an assignment gives.
func (w *walker) remember(a *syntax.Assign) {
	switch {
	case a.Name == nil:
	case a.Value != nil && !a.Append:
		w.set(a.Name.Value, w.words([]*syntax.Word{a.Value}))
	case !a.Naked:
		w.set(a.Name.Value, unknownWord(false))
	}
}

// maxGuess bounds a remembered value, which a line could double with each assignment.
const maxGuess = 1024

// set adds to the values that a variable may have. Any assignment may be
// skipped, so the earlier ones stay.
func (w *walker) set(name string, values []word) {
	if w.variables == nil {
		w.variables = map[string][]word{}
	}
	guesses := slices.Clip(w.variables[name])
	for _, value := range values {
		guesses = append(guesses, value.likely()...)
	}
	if len(guesses) > maxChoices || slices.ContainsFunc(guesses, func(w word) bool { return len(w.text) > maxGuess }) {
		guesses = unknownWord(false)
	}
	w.variables[name] = guesses
}

// likely returns the values that the word is expected to have.
func (w word) likely() []word {
	if len(w.guesses) > 0 {
		return w.guesses
	}
	return []word{w}
}

// assign gives a shell variable its values. That is an effect only if it
// changes what later commands mean.
func (w *walker) assign(name string, values []word, text string) {
	if w.set(name, values); steers(name) {
		w.construct(text)
	}
}

// steers reports whether the shell, the loader or a read-only program heeds
// the variable, given that it may be exported already.
func steers(name string) bool {
	prefix, _, _ := strings.Cut(name, "_")
	return strings.HasSuffix(name, "PATH") || strings.HasPrefix(name, "BASH") || among(prefix, "LD DYLD GIT XDG RIPGREP GREP POSIXLY") ||
		among(name, "HOME IFS ENV PWD OLDPWD SHELL SHELLOPTS GLOBIGNORE EXECIGNORE PS4 PAGER TMPDIR RANDOM SRANDOM OPTIND HISTCMD SECONDS")
}

// harmless reports whether a command is still the same command with this
// variable in its environment.
func harmless(name string) bool {
	return strings.HasPrefix(name, "LC_") || among(name, "LANG LANGUAGE TZ TERM COLUMNS LINES NO_COLOR FORCE_COLOR CI DEBUG NODE_ENV "+
		"GOOS GOARCH CGO_ENABLED RUST_LOG RUST_BACKTRACE PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE")
}
