// Package sandbox confines the commands of a workspace: they write only to the
// project, cannot read keys, and reach other hosts only through a proxy.
//
// This package chooses a back end, tests it, and says what was blocked. Package
// helper starts the commands, and watch covers what the back end cannot.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/config"
	"rein/internal/workspace"
)

// Options are what the sandbox needs from the rest of rein.
type Options struct {
	// Off starts commands unconfined and unasked, because the user said so.
	// Settings that insist on a sandbox keep it on all the same.
	Off bool
	// DeniedReads returns doublestar patterns, over absolute paths with forward
	// slashes, for what commands may not read beyond the boundary's secrets. A
	// match stands for all that is under it.
	DeniedReads func() []string
	// DeniedWrites is the same for what they may not change. It holds for what
	// matches at the start, where the back end can make single paths read-only.
	DeniedWrites func() []string
	// MayConnect decides whether a command may reach host:port, and may ask the
	// user. A port of this machine has the host "localhost". The error says why not.
	MayConnect func(ctx context.Context, host string, port int) error
}

// Sandbox confines the commands of one workspace.
type Sandbox struct {
	o   Options
	cfg *config.Config
	ws  *workspace.Workspace
	settings
	notes notes

	shared, own []string // see Share

	life  context.Context
	close context.CancelFunc

	// inside starts the confined commands. outside starts those that are let out,
	// so that they too end with rein.
	inside, outside keeper
}

// New makes the sandbox of ws, and sets ws.Sandbox. It starts nothing yet.
func New(cfg *config.Config, ws *workspace.Workspace, o Options) (*Sandbox, error) {
	s := &Sandbox{o: o, cfg: cfg, ws: ws}
	var err error
	if s.settings, err = readSettings(cfg, o.Off); err != nil {
		return nil, err
	}
	if s.o.DeniedWrites == nil {
		s.o.DeniedWrites = func() []string { return nil }
	}
	if s.o.MayConnect == nil {
		s.o.MayConnect = func(context.Context, string, int) error { return errors.New("no host is allowed here") }
	}
	s.life, s.close = context.WithCancel(context.Background())
	s.inside.make = func() (*cell, error) { return newCell(s) }
	s.outside.make = func() (*cell, error) { return newOpenCell(s, nil) }
	s.inside.life, s.outside.life = s.life, s.life
	ws.Sandbox = s
	return s, nil
}

// deniedReads adds those of sandbox.filesystem.denyRead that are patterns, which
// the boundary can hold only as plain names.
func (s *Sandbox) deniedReads() (patterns []string) {
	if s.o.DeniedReads != nil {
		patterns = slices.Clone(s.o.DeniedReads())
	}
	for _, secret := range s.ws.Boundary.Secret {
		if strings.Contains(secret, "*") {
			patterns = append(patterns, filepath.ToSlash(secret))
		}
	}
	for i, pattern := range patterns {
		patterns[i] = strings.TrimSuffix(pattern, "/**")
	}
	return patterns
}

// Shortfall says why commands are not really confined, or is nil. It waits for the self-test.
func (s *Sandbox) Shortfall(ctx context.Context) error {
	if s.noBackend != nil {
		return s.noBackend
	}
	c, err := s.inside.ready(ctx)
	if err != nil {
		return err
	}
	return c.shortfall()
}

// InForce reports whether there is no [Sandbox.Shortfall], and tells the user of one.
func (s *Sandbox) InForce(ctx context.Context) bool {
	err := s.Shortfall(ctx)
	if err != nil && ctx.Err() == nil && !s.off {
		effect := "each command that is not read-only needs your approval"
		if s.o.Off {
			effect = "commands run unconfined"
		}
		s.notes.tellUserOnce("No sandbox is in force, so " + effect + ": " + err.Error() + ".")
	}
	return err == nil
}

// require fails if the settings demand a sandbox, and none is in force.
func (s *Sandbox) require(ctx context.Context) error {
	if !s.required {
		if s.o.Off && !s.off {
			s.InForce(ctx) // for its notice, since no permission is checked
		}
		return nil
	}
	if err := s.Shortfall(ctx); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("sandbox.failIfUnavailable is set, and no sandbox is in force: %w", err))
	}
	return nil
}

// Off reports whether the user has asked for unconfined commands.
func (s *Sandbox) Off() bool { return s.o.Off }

// Share names the parts of a worktree's git folder that are other checkouts' too,
// such as the branches. They are read-only but for the folders in own, where the
// back end can do that. It comes before the first command and [Sandbox.Mechanism].
func (s *Sandbox) Share(shared, own []string) { s.shared, s.own = shared, own }

// HoldsShared reports whether commands really cannot change what is shared.
func (s *Sandbox) HoldsShared(ctx context.Context) bool {
	return len(s.shared) > 0 && s.Shortfall(ctx) == nil && s.inside.current().canSubtract()
}

// isOthers reports whether path lies beside one of the worktree's own folders, as
// the files of other worktrees do. The shared folder around both lasts as long as they.
func (s *Sandbox) isOthers(path string) bool {
	return !workspace.WithinAny(s.own, path) && slices.ContainsFunc(s.own, func(own string) bool {
		return slices.Contains(s.shared, filepath.Dir(own)) && workspace.Within(filepath.Dir(own), path)
	})
}

// Start implements [workspace.Starter].
func (s *Sandbox) Start(ctx context.Context, l workspace.Launch) (workspace.Process, error) {
	keeper := &s.inside
	if !l.Unconfined {
		if err := s.require(ctx); err != nil { // it may have been in force at the start
			return nil, err
		}
	} else if s.noBackend == nil {
		keeper = &s.outside
	}
	c, err := keeper.ready(ctx)
	if err != nil {
		return nil, err
	}
	if !s.off && !l.Unconfined {
		l.Env = withoutNames(withoutTokens(l.Env, s.ws.Env, s.passEnv), s.denyEnv)
	}
	return c.start(ctx, l)
}

// Close implements [workspace.Starter].
func (s *Sandbox) Close() error {
	s.close()
	s.outside.close()
	s.inside.close()
	return nil
}
