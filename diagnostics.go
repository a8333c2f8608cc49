package rein

import (
	"context"
	"errors"

	"rein/agent"
	"rein/internal/tool/lsp"
	"rein/internal/workspace"
	"rein/internal/workspace/sandbox"
)

func (s *seat) diagnostics() agent.Mechanism {
	if s.spec != nil && s.spec.Dir == "" {
		return s.servers.Mechanism()
	}
	servers := lsp.New(s.ws, s.languages, lsp.Options{Confine: s.readOnlyWorkspace, MayRead: s.gate.MayRead})
	m := servers.Mechanism()
	s.servers, m.Close = servers, func(*agent.Agent) error { return servers.Close() }
	return m
}

// readOnlyWorkspace returns the checkout in a sandbox of its own, in which
// nothing of it can be changed and no host reached.
func (s *seat) readOnlyWorkspace(ctx context.Context) (*workspace.Workspace, error) {
	ws, off := s.cfg.Workspace(), s.sandbox.Off()
	ws.Boundary = workspace.Boundary{Secret: s.ws.Boundary.Secret, Readable: s.ws.Boundary.Readable}
	box, err := sandbox.New(s.cfg, ws, sandbox.Options{
		Off: off, DeniedReads: s.gate.DeniedReads, DeniedWrites: func() []string { return nil },
		MayConnect: func(context.Context, string, int) error { return errors.New("a language server reaches no host") },
	})
	if err == nil && !off && !box.InForce(ctx) {
		return nil, errors.Join(lsp.ErrNoSandbox, ws.Close())
	}
	return ws, err
}
