package shell

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"rein/agent"
	"rein/internal/clip"
)

const (
	liveEvery = 100 * time.Millisecond
	liveSize  = 1 << 10
	// lineMemory is how much of an unfinished line a watcher keeps.
	lineMemory = 4 << 10
)

// live holds a running command's unread output, and now and then shows the
// fronts its end. A command that is over sooner, or is silent, causes no event.
type live struct {
	mu       sync.Mutex
	call     *agent.Call // nil once no call waits for the command
	out      *output
	timer    *time.Timer // nil while there is nothing new
	watchers []*watcher
}

func (l *live) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timer == nil && l.call != nil {
		l.timer = time.AfterFunc(liveEvery, l.show)
	}
	for _, w := range l.watchers {
		_, _ = w.Write(p) // it cannot fail
	}
	return l.out.Write(p)
}

func (l *live) show() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timer != nil {
		l.timer = nil
		l.call.Agent.Emit(agent.CallOutput{ID: l.call.ID, Tail: clip.Tail(string(l.out.tail), liveSize)})
	}
}

// detach ends the events.
func (l *live) detach() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timer != nil {
		l.timer.Stop()
	}
	l.call, l.timer = nil, nil
}

// take returns the output so far, for the caller to finish, and starts afresh.
func (l *live) take() *output {
	l.mu.Lock()
	defer l.mu.Unlock()
	out := l.out
	l.out = &output{spills: out.spills, command: out.command}
	return out
}

func (l *live) watch(pattern *regexp.Regexp) (line <-chan string, stop func()) {
	w := &watcher{pattern: pattern, found: make(chan string, 1)}
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = io.Copy(w, l.out.kept()) // what cannot be read back cannot match
	l.watchers = append(l.watchers, w)
	return w.found, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.watchers = slices.DeleteFunc(l.watchers, func(other *watcher) bool { return other == w })
	}
}

// watcher looks for the first line that matches. A line counts before its end
// has come, since a prompt has none.
type watcher struct {
	pattern *regexp.Regexp // nil after the match
	line    []byte
	found   chan string
}

func (w *watcher) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if w.pattern == nil {
			break
		}
		w.line = append(append(w.line[:0], w.line[max(0, len(w.line)-lineMemory):]...), part...)
		text := bytes.TrimRight(w.line, "\r\n")
		if bytes.IndexByte(text, ansi.ESC) >= 0 {
			text = []byte(ansi.Strip(string(text)))
		}
		if w.pattern.Match(text) {
			w.pattern = nil
			w.found <- clip.Line(string(text), liveSize)
		}
		if part[len(part)-1] == '\n' {
			w.line = w.line[:0]
		}
	}
	return len(p), nil
}
