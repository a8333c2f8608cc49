package lsp

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"rein/internal/gitignore"
	"rein/internal/textfile"
	"rein/internal/workspace"
)

const (
	// startLimit is how long a server may take over anything.
	startLimit = 2 * time.Minute
	// idleLimit is how long one is kept with nothing to check. They are large.
	idleLimit = 3 * time.Minute
	// firstGuess is how long a server is taken to need before it has answered once.
	firstGuess = 10 * time.Second
	maxStarts  = 3 // in a row that end badly
	// maxWatched bounds the files whose changes a server is told of.
	maxWatched = 50_000
)

// edit is a file's text before and after a step.
type edit struct{ before, after string }

// server finds what edits break. It starts its process when it needs one.
type server struct {
	Definition
	// slow says that the last check took longer than a step will wait, and stale
	// that files may have changed in other ways than by edits.
	slow, stale atomic.Bool

	mu       sync.Mutex // held for a whole check
	process  *process
	failures int
	idle     *time.Timer
	open     map[string]string // the texts that the process was given
	seen     map[string]time.Time
	version  int
	usual    time.Duration // how long its last answer took
}

func (s *server) language(path string) string {
	return s.Extensions[strings.ToLower(filepath.Ext(path))]
}

// check shows the server the files as they were and as they are, and returns
// the errors, in any file, that only the second has.
func (s *server) check(ctx context.Context, ws *workspace.Workspace, edits map[string]edit) (fresh []problem, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failures >= maxStarts {
		return nil, nil
	}
	if s.process == nil || s.process.life.Err() != nil {
		if s.process, err = start(ctx, ws, s.Definition); err != nil {
			s.failures = maxStarts
			return nil, err
		}
		s.open, s.seen, s.usual = map[string]string{}, nil, firstGuess
		s.stale.Store(true)
	}
	before, after := s.catchUp(ctx, ws), map[string]string{}
	for path, e := range edits {
		before[path], after[path] = e.before, e.after
	}
	old := s.show(before)
	fresh = subtract(s.show(after), old)
	p := s.process
	if err := context.Cause(p.life); err != nil {
		s.failures++
		return nil, err
	}
	if s.failures = 0; s.idle != nil {
		s.idle.Stop()
	}
	s.idle = time.AfterFunc(idleLimit, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		p.stop(errors.New("idle"))
	})
	return fresh, nil
}

// catchUp tells the server of what commands and people have changed, and
// returns the present text of the files that it has open.
func (s *server) catchUp(ctx context.Context, ws *workspace.Workspace) map[string]string {
	texts := map[string]string{}
	if !s.stale.Swap(false) {
		return texts
	}
	for path := range s.open {
		if text, err := textfile.Read(path); err == nil {
			texts[path] = text
			continue
		}
		delete(s.open, path)
		s.process.notify("textDocument/didClose", object{"textDocument": object{"uri": uriOf(path)}})
	}
	now := s.modified(ctx, ws)
	if changes := differences(s.seen, now); s.seen != nil && len(changes) > 0 {
		s.process.notify("workspace/didChangeWatchedFiles", object{"changes": changes})
	}
	s.seen = now
	return texts
}

// isManifest reports whether a file says what a project depends on.
func isManifest(path string) bool {
	return slices.Contains([]string{"go.mod", "go.sum", "go.work", "Cargo.toml", "package.json", "tsconfig.json", "pyproject.toml"}, filepath.Base(path))
}

func (s *server) modified(ctx context.Context, ws *workspace.Workspace) map[string]time.Time {
	times := map[string]time.Time{}
	for f := range gitignore.Walk(ctx, ws, ws.Root, nil) {
		if path := filepath.Join(ws.Root, f.Path); s.language(path) != "" || isManifest(path) {
			if info, err := os.Stat(path); err == nil {
				times[path] = info.ModTime()
			}
		}
		if len(times) == maxWatched {
			break
		}
	}
	return times
}

func differences(was, now map[string]time.Time) (changes []object) {
	const created, changed, deleted = 1, 2, 3
	for path, at := range now {
		if old, known := was[path]; !known {
			changes = append(changes, object{"uri": uriOf(path), "type": created})
		} else if !old.Equal(at) {
			changes = append(changes, object{"uri": uriOf(path), "type": changed})
		}
	}
	for path := range was {
		if _, still := now[path]; !still {
			changes = append(changes, object{"uri": uriOf(path), "type": deleted})
		}
	}
	return changes
}

// show gives the server these texts, and returns all errors once it has settled.
func (s *server) show(texts map[string]string) []problem {
	p, began, sent := s.process, time.Now(), false
	for path, text := range texts {
		old, isOpen := s.open[path]
		if isOpen && old == text {
			continue
		}
		s.version++
		p.mu.Lock()
		p.awaited[path], s.open[path], sent = s.version, text, true
		p.mu.Unlock()
		if document := (object{"uri": uriOf(path), "version": s.version}); isOpen {
			p.notify("textDocument/didChange", object{"textDocument": document, "contentChanges": []object{{"text": text}}})
		} else {
			document["languageId"], document["text"] = s.language(path), text
			p.notify("textDocument/didOpen", object{"textDocument": document})
		}
	}
	if sent {
		// Some servers say nothing of a file that had no errors and still has none.
		patience := 3*s.usual + 2*time.Second
		if p.await(patience, 0, func() bool { return len(p.awaited) == 0 }) {
			s.usual = time.Since(began)
		}
		p.await(startLimit, time.Duration(s.SettleMillis)*time.Millisecond, func() bool { return len(p.busy) == 0 })
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.awaited)
	return slices.Concat(slices.Collect(maps.Values(p.errors))...)
}

// subtract returns the errors that are new. An edit moves lines, so an error is
// known by its file and words; of several alike, those on their old lines are old.
func subtract(now, old []problem) (fresh []problem) {
	exact, alike := map[problem]int{}, map[problem]int{}
	lineless := func(p problem) problem { return problem{path: p.path, message: p.message} }
	for _, p := range old {
		exact[p]++
		alike[lineless(p)]++
	}
	var moved []problem
	for _, p := range now {
		if exact[p]--; exact[p] >= 0 {
			alike[lineless(p)]--
		} else {
			moved = append(moved, p)
		}
	}
	for _, p := range moved {
		if alike[lineless(p)]--; alike[lineless(p)] < 0 {
			fresh = append(fresh, p)
		}
	}
	slices.SortStableFunc(fresh, func(a, b problem) int { return cmp.Or(strings.Compare(a.path, b.path), a.line-b.line) })
	return fresh
}

// close waits for the process, whose context has ended.
func (s *server) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.idle != nil {
		s.idle.Stop()
	}
	if s.process != nil {
		<-s.process.ended
	}
}
