// Package lsp tells the model of the errors that its edits have caused, as a
// language server finds them.
//
// A check runs beside the loop. A step waits for it a moment, unless the server
// has shown itself slow; what comes later goes with a later step.
package lsp

import (
	"context"
	"errors"
	"sync"
	"time"

	"rein/agent"
	"rein/internal/workspace"
	"rein/session"
)

const (
	name = "diagnostics"
	// stepWait is the longest that a step waits for a check, and stopWait the end of a run.
	stepWait = 300 * time.Millisecond
	stopWait = 3 * time.Second
	maxShown = 12
)

// ErrNoSandbox is why no server starts where it could not be confined: one runs
// the project's code, such as its build scripts, and nobody is asked.
var ErrNoSandbox = errors.New("there is no sandbox")

// Options are what the servers need from the rest of rein.
type Options struct {
	// Confine returns the workspace for servers to run in. It is called once,
	// when the first is needed.
	Confine func(context.Context) (*workspace.Workspace, error)
	// MayRead says which files the model may be shown at all.
	MayRead func(path string) bool
}

// Servers are those of one checkout, which its agents share.
type Servers struct {
	Options
	ws       *workspace.Workspace
	all      []*server
	found    sync.Map // *server → whether it is installed
	life     context.Context
	end      context.CancelFunc
	checking sync.WaitGroup

	confine    sync.Once
	confined   *workspace.Workspace
	unconfined error // why not
}

// New starts nothing, and looks for nothing.
func New(ws *workspace.Workspace, definitions []Definition, o Options) *Servers {
	s := &Servers{Options: o, ws: ws}
	s.life, s.end = context.WithCancel(context.Background())
	for _, d := range definitions {
		s.all = append(s.all, &server{Definition: d})
	}
	return s
}

// Close ends the servers.
func (s *Servers) Close() error {
	s.end()
	s.checking.Wait()
	for _, server := range s.all {
		server.close()
	}
	if s.confined == nil {
		return nil
	}
	return s.confined.Close()
}

// check runs one check, in the servers' own workspace.
func (s *Servers) check(server *server, edits map[string]edit) ([]problem, error) {
	s.confine.Do(func() { s.confined, s.unconfined = s.Confine(s.life) })
	if errors.Is(s.unconfined, ErrNoSandbox) {
		return nil, nil // the user has been told of that
	}
	if s.unconfined != nil {
		return nil, s.unconfined
	}
	return server.check(s.life, s.confined, edits)
}

// serving returns the installed server for a file of the project, or nil.
func (s *Servers) serving(path string) *server {
	for _, server := range s.all {
		if server.language(path) == "" || !workspace.Within(s.ws.Root, path) {
			continue
		}
		installed, known := s.found.Load(server)
		if !known {
			_, err := s.ws.LookPath(server.Command[0])
			installed, _ = s.found.LoadOrStore(server, err == nil)
		}
		if installed.(bool) {
			return server
		}
	}
	return nil
}

func (s *Servers) markStale() {
	for _, server := range s.all {
		server.stale.Store(true)
	}
}

// Mechanism returns one agent's. Its place is inside the permission gate.
func (s *Servers) Mechanism() agent.Mechanism {
	w := &watcher{Servers: s, before: map[*server]map[string]string{}, running: map[*server]*check{}}
	return agent.Mechanism{
		Name: name, WrapTool: w.watch, BeforeStep: w.beforeStep, AtStop: w.atStop,
		Observe: func(r *session.Record) {
			if r.From == session.FromUser {
				s.markStale()
			}
		},
	}
}
