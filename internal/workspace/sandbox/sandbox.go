// Package sandbox confines the commands of a workspace: they write only to the
// project, cannot read keys, and reach other hosts only through a proxy.
//
// This package chooses a back end, tests it, and says what was blocked. Package
// helper starts the commands, and watch covers what the back end cannot.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"rein/internal/config"
	"rein/internal/workspace"
)

// Options are what the sandbox needs from the rest of rein.
type Options struct {
	// Off starts commands unconfined, because the user said so.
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

// The values of sandbox.backend.
const (
	backendAuto       = "auto"
	backendNamespaces = "namespaces"
	backendLandlock   = "landlock"
	backendSeatbelt   = "seatbelt"
	backendNone       = "none"
)

// Sandbox confines the commands of one workspace.
type Sandbox struct {
	o   Options
	cfg *config.Config
	ws  *workspace.Workspace
	// backends are to be tried in turn. If there is none, noBackend says why.
	backends  []string
	noBackend error
	passEnv   []string
	notes     notes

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
	if err := s.readSettings(); err != nil {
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

func (s *Sandbox) readSettings() (err error) {
	enabled, backend := true, backendAuto
	s.passEnv, err = s.cfg.List("sandbox.passEnv")
	if err = errors.Join(err, s.cfg.Get("sandbox.enabled", &enabled), s.cfg.Get("sandbox.backend", &backend)); err != nil {
		return err
	}
	for _, pattern := range s.passEnv {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("sandbox.passEnv in the settings has %q: give a variable's name, in which * stands for any text", pattern)
		}
	}
	known := []string{backendAuto, backendNamespaces, backendLandlock, backendSeatbelt, backendNone}
	switch backend = strings.ToLower(strings.TrimSpace(backend)); {
	case !slices.Contains(known, backend):
		return fmt.Errorf("sandbox.backend in the settings is %q: it must be one of %s", backend, strings.Join(known, ", "))
	case s.o.Off || !enabled || backend == backendNone:
		s.noBackend = errors.New("it is switched off in the settings")
	case runtime.GOOS != "linux" && runtime.GOOS != "darwin":
		s.noBackend = errors.New("rein has none for " + runtime.GOOS)
	case backend != backendAuto:
		s.backends = []string{backend}
	case runtime.GOOS == "darwin":
		s.backends = []string{backendSeatbelt}
	default:
		s.backends = []string{backendNamespaces, backendLandlock}
	}
	return nil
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

// InForce reports whether commands really are confined. It waits for the self-test.
func (s *Sandbox) InForce(ctx context.Context) bool {
	if s.noBackend != nil {
		s.warn(s.noBackend)
		return false
	}
	c, err := s.inside.ready(ctx)
	if err == nil {
		err = c.shortfall()
	}
	if err != nil && ctx.Err() == nil {
		s.warn(err)
	}
	return err == nil
}

// Off reports whether the user has asked for unconfined commands.
func (s *Sandbox) Off() bool { return s.o.Off }

// Share names the parts of a worktree's git folder that are other checkouts' too,
// such as the branches. They are read-only but for the folders in own, where the
// back end can do that. It comes before the first command and [Sandbox.Mechanism].
func (s *Sandbox) Share(shared, own []string) { s.shared, s.own = shared, own }

// HoldsShared reports whether commands really cannot change what is shared.
func (s *Sandbox) HoldsShared(ctx context.Context) bool {
	return len(s.shared) > 0 && s.InForce(ctx) && s.inside.current().canSubtract()
}

// isOthers reports whether path lies beside one of the worktree's own folders, as
// the files of other worktrees do. The shared folder around both lasts as long as they.
func (s *Sandbox) isOthers(path string) bool {
	return !workspace.WithinAny(s.own, path) && slices.ContainsFunc(s.own, func(own string) bool {
		return slices.Contains(s.shared, filepath.Dir(own)) && workspace.Within(filepath.Dir(own), path)
	})
}

func (s *Sandbox) warn(why error) {
	if !s.o.Off {
		s.notes.tellUserOnce("No sandbox is in force, so each command that is not read-only needs your approval: " + why.Error() + ".")
	}
}

// Start implements [workspace.Starter].
func (s *Sandbox) Start(ctx context.Context, l workspace.Launch) (workspace.Process, error) {
	keeper := &s.inside
	if l.Unconfined && s.noBackend == nil {
		keeper = &s.outside
	}
	c, err := keeper.ready(ctx)
	if err != nil {
		return nil, err
	}
	if !s.o.Off && !l.Unconfined {
		l.Env = withoutTokens(l.Env, s.ws.Env, s.passEnv)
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
