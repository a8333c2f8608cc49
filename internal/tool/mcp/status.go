package mcp

import (
	"context"
	"errors"
	"slices"
)

// The states of a server, as Claude Code's programs name them.
const (
	Pending    = "pending"
	Connected  = "connected"
	Failed     = "failed"
	NeedsLogin = "needs-auth"
)

// Status describes a server to a front. Its text may come from the server.
type Status struct {
	Name    string `json:"name"`
	State   string `json:"status"`
	Problem string `json:"error,omitempty"`
	// Source is the file or the flag that names it, and Target its command or address.
	Source    string   `json:"source"`
	Target    string   `json:"target"`
	Sandboxed bool     `json:"sandboxed"`
	Tools     []string `json:"tools"`
	Prompts   []Prompt `json:"prompts"`
}

// Prompt is one that a server offers, as a slash command.
type Prompt struct {
	Name        string `json:"name"` // as typed after the slash
	Description string `json:"description"`
	Hint        string `json:"hint"` // its arguments
}

// Only leaves out all but the named servers, if any are named. None may have started.
func (set *Servers) Only(names []string) error {
	var kept []*server
	for _, name := range names {
		s, err := set.named(name)
		if err != nil {
			return err
		}
		kept = append(kept, s)
	}
	if kept != nil {
		set.list = kept
	}
	return nil
}

// List describes the servers. It starts them, and waits for them while ctx lasts.
func (set *Servers) List(ctx context.Context) (list []Status) {
	set.Start()
	set.settle(ctx)
	for _, s := range set.all() {
		status := Status{Name: s.name, Source: s.source, Target: s.target, Sandboxed: s.confined}
		status.State, status.Problem = s.state()
		known := s.known()
		for _, t := range known.tools {
			status.Tools = append(status.Tools, t.Name)
		}
		for _, p := range known.prompts {
			status.Prompts = append(status.Prompts, p.Prompt)
		}
		status.Tools = slices.DeleteFunc(status.Tools, set.denied)
		list = append(list, status)
	}
	return list
}

func (s *server) state() (state, problem string) {
	s.mu.Lock()
	l := s.link
	s.mu.Unlock()
	switch {
	case l == nil:
		return Pending, ""
	case errors.Is(context.Cause(l.life), errLogin):
		return NeedsLogin, s.explain(context.Cause(l.life))
	case l.life.Err() != nil:
		return Failed, s.explain(context.Cause(l.life))
	case l.up.Err() != nil:
		return Connected, ""
	default:
		return Pending, ""
	}
}

// Restart ends the connection to a server, if there is one, and waits for a new one.
func (set *Servers) Restart(ctx context.Context, name string) error {
	s, err := set.named(name)
	if err != nil {
		return err
	}
	s.mu.Lock()
	if s.link != nil {
		s.link.end(errRestarted)
	}
	s.mu.Unlock()
	return s.failure(ctx, s.start(true).wait(ctx))
}
