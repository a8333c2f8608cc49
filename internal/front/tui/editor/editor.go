// Package editor is a field of text, with readline's keys and folded pastes.
package editor

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/clipperhouse/displaywidth"

	"rein/internal/clip"
)

// Editor is text and a caret. The zero value is empty.
type Editor struct {
	text   string
	caret  int
	killed string
	undo   []edit
	// folded maps what stands in the text for a big paste to the paste.
	folded map[string]string
	width  int // of the last view
}

// edit is how to take a change back: old was where the text now has from up to to.
type edit struct {
	from, to, caret int
	old             string
}

// A paste of more than this is folded.
const (
	foldLines = 6
	foldBytes = 800
)

// Text returns what is shown, with pastes folded.
func (e *Editor) Text() string { return e.text }

// Before returns the text before the caret.
func (e *Editor) Before() string { return e.text[:e.caret] }

// Unfold returns shown, a text that the editor has had, with its pastes in full.
func (e *Editor) Unfold(shown string) string {
	var pairs []string
	for label, paste := range e.folded {
		pairs = append(pairs, label, paste)
	}
	return strings.NewReplacer(pairs...).Replace(shown)
}

// Expand unfolds the pastes in the text, and reports whether there were any.
func (e *Editor) Expand() bool {
	whole := e.Unfold(e.text)
	if whole == e.text {
		return false
	}
	e.Set(whole)
	return true
}

// Set replaces the text, and puts the caret at its end.
func (e *Editor) Set(s string) { e.replace(0, len(e.text), s) }

// Insert types s at the caret.
func (e *Editor) Insert(s string) { e.Complete(0, s) }

// Complete puts s in place of the n bytes before the caret.
func (e *Editor) Complete(n int, s string) { e.replace(e.caret-n, e.caret, s) }

// Paste inserts s, folded if it is big. The same paste again unfolds it.
func (e *Editor) Paste(s string) {
	s = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s)
	lines := strings.Count(strings.TrimSuffix(s, "\n"), "\n") + 1
	if lines <= foldLines && len(s) <= foldBytes {
		e.Insert(s)
		return
	}
	for label, paste := range e.folded {
		if paste == s && strings.HasSuffix(e.Before(), label) {
			e.Complete(len(label), s)
			return
		}
	}
	size := fmt.Sprintf("%d lines", lines)
	if lines == 1 {
		size = fmt.Sprintf("%d characters", len([]rune(s)))
	}
	if e.folded == nil {
		e.folded = map[string]string{}
	}
	label := fmt.Sprintf("[Paste %d: %s]", len(e.folded)+1, size)
	e.folded[label] = s
	e.Insert(label)
}

const maxUndo = 200

func (e *Editor) replace(from, to int, s string) {
	s = clip.Inert(s)
	// A word that is being typed is undone as one.
	if n := len(e.undo) - 1; from == to && len(s) <= 4 && s != " " && n >= 0 && e.undo[n].to == from && e.text != "" {
		e.undo[n].to += len(s)
	} else {
		e.undo = append(e.undo[max(0, len(e.undo)-maxUndo):], edit{from, from + len(s), e.caret, strings.Clone(e.text[from:to])})
	}
	e.text, e.caret = e.text[:from]+s+e.text[to:], from+len(s)
}

// Key does what a key says, and reports whether it is one of the editor's.
func (e *Editor) Key(key string) bool {
	if to, ok := e.motion(key); ok {
		e.caret = e.outsideFolds(to)
		return true
	}
	motions := map[string]string{
		"backspace": "left", "shift+backspace": "left", "ctrl+h": "left", "delete": "right", "ctrl+d": "right",
		"ctrl+w": "word", "alt+backspace": "alt+b", "ctrl+backspace": "alt+b", "alt+d": "alt+f", "ctrl+u": "home", "ctrl+k": "end",
	}
	switch motion := motions[key]; {
	case motion != "":
		e.kill(motion)
	case key == "ctrl+y":
		e.Insert(e.killed)
	case slices.Contains([]string{"ctrl+_", "ctrl+-", "ctrl+/", "ctrl+shift+-"}, key):
		if n := len(e.undo) - 1; n >= 0 {
			last := e.undo[n]
			e.text, e.caret, e.undo = e.text[:last.from]+last.old+e.text[last.to:], last.caret, e.undo[:n]
		}
	default:
		return false
	}
	return true
}

// kill deletes what a motion passes over.
func (e *Editor) kill(motion string) {
	to, _ := e.motion(motion)
	if to == e.caret && motion == "end" {
		to, _ = e.motion("right")
	}
	to = e.outsideFolds(to)
	from, to := min(to, e.caret), max(to, e.caret)
	if motion != "left" && motion != "right" && from < to {
		e.killed = e.text[from:to]
	}
	e.replace(from, to, "")
}

// motion returns where a key takes the caret.
func (e *Editor) motion(key string) (to int, ok bool) {
	before, after := e.text[:e.caret], e.text[e.caret:]
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	between := func(r rune) bool { return !inWord(r) }
	lineStart := strings.LastIndexByte(before, '\n') + 1
	switch key {
	case "left", "ctrl+b":
		last := min(1, len(before))
		for g := displaywidth.StringGraphemes(clip.Tail(before[lineStart:], 1<<10)); g.Next(); {
			last = len(g.Value())
		}
		return e.caret - last, true
	case "right", "ctrl+f":
		if g := displaywidth.StringGraphemes(after); g.Next() {
			return e.caret + len(g.Value()), true
		}
		return e.caret, true
	case "home", "ctrl+a":
		return lineStart, true
	case "end", "ctrl+e":
		return e.caret + strings.IndexByte(after+"\n", '\n'), true
	case "alt+b", "alt+left", "ctrl+left":
		return len(strings.TrimRightFunc(strings.TrimRightFunc(before, between), inWord)), true
	case "alt+f", "alt+right", "ctrl+right":
		return len(e.text) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(after, between), inWord)), true
	case "word":
		return strings.LastIndexAny(strings.TrimRight(before, " \t\n"), " \t\n") + 1, true
	default:
		return 0, false
	}
}

// outsideFolds carries a move of the caret on through a folded paste, which is
// one character, so that no edit can part it from what it stands for.
func (e *Editor) outsideFolds(to int) int {
	for label := range e.folded {
		from := max(0, to-len(label)+1)
		if i := strings.Index(e.text[from:], label); i >= 0 && from+i < to {
			if to < e.caret {
				return from + i
			}
			return from + i + len(label)
		}
	}
	return to
}
