package lsp

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/textfile"
	"rein/internal/workspace"
	"rein/llm"
	"rein/session"
)

// watcher follows one agent's edits.
type watcher struct {
	*Servers
	mu      sync.Mutex
	before  map[*server]map[string]string // the texts of the files edited since the last check began
	running map[*server]*check
}

type check struct {
	edits map[string]edit
	done  chan struct{}
	fresh []problem
}

func (w *watcher) watch(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
	if !call.Effects.ReadOnly {
		defer func() {
			if len(call.Effects.Writes) == 0 || slices.ContainsFunc(call.Effects.Writes, isManifest) {
				w.markStale()
			}
		}()
	}
	for _, path := range call.Effects.Writes {
		if path = workspace.Real(path); w.serving(path) != nil {
			if text, err := textfile.Read(path); err == nil || textfile.Missing(err) {
				w.remember(w.serving(path), path, text, false)
			}
		}
	}
	return next(ctx, call)
}

func (w *watcher) remember(s *server, path, text string, older bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.before[s] == nil {
		w.before[s] = map[string]string{}
	}
	if _, known := w.before[s][path]; !known || older {
		w.before[s][path] = text
	}
}

func (w *watcher) beforeStep(ctx context.Context, a *agent.Agent) ([]*session.Record, error) {
	if text := w.news(ctx, a, stepWait); text != "" {
		return []*session.Record{agent.Note(name, text)}, nil
	}
	return nil, nil
}

func (w *watcher) atStop(ctx context.Context, a *agent.Agent, _ *llm.Message) error {
	if text := w.news(ctx, a, stopWait); text != "" {
		a.Tell(name, text)
	}
	return nil
}

// news starts the checks that are due, and reports on those that end within the limit.
func (w *watcher) news(ctx context.Context, a *agent.Agent, limit time.Duration) string {
	var fresh []problem
	deadline := time.Now().Add(limit)
	for _, s := range w.all {
		for c := w.next(a, s); c != nil; c = w.next(a, s) {
			wait := time.Until(deadline)
			if limit == stepWait && s.slow.Load() {
				wait = 0
			}
			if !c.await(ctx, wait) {
				s.slow.Store(true)
				break
			}
			delete(w.running, s)
			fresh = append(fresh, w.conclude(s, c)...)
		}
	}
	return w.describe(fresh)
}

func (c *check) await(ctx context.Context, wait time.Duration) (done bool) {
	if wait > 0 {
		select {
		case <-c.done:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// next returns the server's check under way, which it starts if there are edits for one.
func (w *watcher) next(a *agent.Agent, s *server) *check {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running[s] != nil || len(w.before[s]) == 0 {
		return w.running[s]
	}
	c := &check{edits: map[string]edit{}, done: make(chan struct{})}
	for path, before := range w.before[s] {
		if after, err := textfile.Read(path); err == nil && after != before {
			c.edits[path] = edit{before, after}
		}
	}
	if delete(w.before, s); len(c.edits) == 0 {
		return nil
	}
	w.running[s] = c
	w.checking.Go(func() {
		defer close(c.done)
		began := time.Now()
		var err error
		if c.fresh, err = w.check(s, c.edits); err != nil && w.life.Err() == nil {
			a.Notify("The language server %s has failed: %v. \"languageServers\": {%[1]q: false} in the settings turns it off.", s.Name, err)
		}
		s.slow.Store(time.Since(began) > stepWait)
	})
	return c
}

// conclude returns what a check found, unless later edits may have mended that.
// Then the next check covers its edits too.
func (w *watcher) conclude(s *server, c *check) []problem {
	w.mu.Lock()
	outdated := len(w.before[s]) > 0
	w.mu.Unlock()
	if !outdated || len(c.fresh) == 0 {
		return c.fresh
	}
	for path, e := range c.edits {
		w.remember(s, path, e.before, true)
	}
	return nil
}

func (w *watcher) describe(fresh []problem) string {
	if fresh = slices.DeleteFunc(fresh, func(p problem) bool { return !w.MayRead(p.path) }); len(fresh) == 0 {
		return ""
	}
	lines := []string{"Your edits have caused these errors, says the language server:"}
	for _, p := range fresh[:min(len(fresh), maxShown)] {
		lines = append(lines, fmt.Sprintf("%s:%d: %s", w.ws.Rel(p.path), p.line, clip.Line(p.message, 300)))
	}
	if len(fresh) > maxShown {
		lines = append(lines, fmt.Sprintf("and %d more", len(fresh)-maxShown))
	}
	return strings.Join(lines, "\n")
}
