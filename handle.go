package rein

import (
	"context"

	"rein/internal/guard/permission"
	"rein/internal/handle"
)

// SetPermissionMode changes the mode at once, from any goroutine.
func (a *Agent) SetPermissionMode(mode string) error {
	return a.parts.gate.SetMode(permission.Mode(mode))
}

// Sandboxed reports whether commands are confined. It waits for the sandbox's self-test.
func (a *Agent) Sandboxed(ctx context.Context) bool { return a.parts.sandbox.InForce(ctx) }

// UseModel goes on with the model of this name, as --model takes it, also after
// a resume. No run may be under way.
func (a *Agent) UseModel(ctx context.Context, name string) error {
	model, err := handle.Of(a).OpenModel(ctx, name)
	if err != nil {
		return err
	}
	return model.Serve(a.Agent)
}

// holder is how rein's own fronts reach what the library does not export.
type holder = handle.Holder

// holder comes after the seat's mechanisms are listed, which makes some of these.
func (s *seat) holder() holder {
	return handle.Hold(&handle.Handle{
		Config: s.cfg, Workspace: s.ws, Gate: s.gate, Roles: s.roles,
		Timetable: s.timetable, Board: s.board, Actor: s.actor(), ModelName: s.modelName,
	})
}
