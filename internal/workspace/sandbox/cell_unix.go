//go:build unix

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	"rein/internal/workspace"
	"rein/internal/workspace/sandbox/helper"
	"rein/internal/workspace/sandbox/seatbelt"
	"rein/internal/workspace/sandbox/watch"
)

// cell is a running helper, with all that goes with it.
type cell struct {
	s       *Sandbox
	helper  *helper.Helper
	backend string
	why     error // there is no back end

	// The rest is for a cell that confines.
	store       *store
	watch       *watch.Watch
	network     *network
	env         []string     // replaces the variables of the same names
	base, rules helper.Rules // what always holds, and what the helper was last told
	frozen      []string     // what rules deny writing to
	starting    sync.Mutex
	running     int // commands; guarded by starting

	// mu is held to change helper and parked, which also needs starting.
	mu     sync.Mutex
	parked bool // see park
}

// newCell returns a cell with the first back end that passes the self-test, or
// else an open one.
func newCell(s *Sandbox) (*cell, error) {
	if s.noBackend != nil {
		return newOpenCell(s, s.noBackend)
	}
	c := &cell{s: s}
	if err := c.confine(); err != nil {
		return newOpenCell(s, err)
	}
	return c, nil
}

// newOpenCell returns a cell that only sees to it that commands end with rein.
func newOpenCell(s *Sandbox, why error) (*cell, error) {
	c, err := &cell{s: s, backend: backendNone, why: why}, s.life.Err()
	if err == nil {
		c.helper, err = helper.Start(s.life, helper.Config{Backend: helper.None})
	}
	if err != nil {
		return nil, fmt.Errorf("the process that starts commands cannot be started: %w", err)
	}
	return c, nil
}

func (c *cell) confine() (err error) {
	s, b := c.s, c.s.ws.Boundary
	if c.store, err = openStore(s); err != nil {
		return err
	}
	c.base = helper.Rules{
		Writable: slices.Concat(b.Writable, b.Repositories, []string{c.store.temp, c.store.cache}),
		Readable: append(slices.Clone(b.Readable), c.store.shown),
		Hidden:   slices.DeleteFunc(slices.Clone(b.Secret), func(path string) bool { return workspace.WithinAny(b.Readable, path) }),
	}
	c.base.Readable = slices.DeleteFunc(c.base.Readable, func(path string) bool { return workspace.WithinAny(c.base.Writable, path) })
	// A file needs a pin, since git replaces it, and a folder must be under the own ones.
	var sharedFiles []string
	for _, path := range s.shared {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			c.base.Readable = append(c.base.Readable, path)
		} else {
			sharedFiles = append(sharedFiles, path)
		}
	}
	c.base.Writable = append(c.base.Writable, s.own...)
	watching := make(chan *watch.Watch, 1)
	go func() {
		c.frozen = append(watch.Matches(b.Writable, s.o.DeniedWrites(), s.life.Done()), sharedFiles...)
		watching <- watch.New(watch.Options{
			Boundary: b, Home: s.ws.Home, Denied: s.deniedReads(), Aside: filepath.Join(s.cfg.ProjectState, "set-aside"), Stop: s.life.Done(),
			Busy: c.busy, Sealed: s.isOthers,
			Report: func(note string) { s.notes.add(note); s.notes.tellUserOnce(note) },
		})
	}()
	var failures []string
	for _, c.backend = range s.backends {
		if err = c.audition(); err == nil {
			if c.watch = <-watching; c.backend != backendLandlock {
				c.watch.Pin()
			}
			c.noteIdle()
			return nil
		}
		failures = append(failures, fmt.Sprintf("%s failed (%v)", c.backend, err))
	}
	c.store.close()
	return errors.New(strings.Join(failures, ", and "))
}

// audition tests c.backend without the paths that settings hide. A project names
// those without trust, and must not be rid of the sandbox by hiding the shell.
func (c *cell) audition() error {
	all, named := c.base.Hidden, c.s.cfg.HiddenBySettings()
	c.base.Hidden = slices.DeleteFunc(slices.Clone(all), func(path string) bool {
		return slices.Contains(named, path) && path != workspace.Real(c.s.cfg.StateDir)
	})
	err := c.try(c.selfTest)
	if err == nil && len(c.base.Hidden) < len(all) && c.backend != backendSeatbelt {
		c.endHelper() // the first command starts one that hides them all, or fails
	}
	c.base.Hidden = all
	return err
}

// try starts the helper with c.backend, and tests it.
func (c *cell) try(test func() error) error {
	caches := findCaches(c.s)
	c.network, c.rules = newNetwork(c.s), c.base
	config := helper.Config{
		Backend: helper.Backend(c.backend), Rules: c.base, Home: c.s.ws.Home,
		Overlays: caches.folders(c.base), Layers: c.store.layers, TmpLayer: c.store.tmpLayer,
		MayDial: c.network.mayDial, Blocked: c.network.blocked,
	}
	if c.backend == backendSeatbelt {
		config.Backend = helper.None
	}
	started, err := helper.Start(c.s.life, config)
	if err != nil {
		c.network.close()
		return err
	}
	c.mu.Lock()
	c.helper = started
	c.mu.Unlock()
	if c.env, err = c.network.serve(c.helper.Proxy, c.backend); err == nil {
		// A home folder under /tmp is read-only, though /tmp is not.
		overlaid := slices.DeleteFunc(slices.Clone(c.helper.Overlaid), func(dir string) bool { return dir == "/tmp" && workspace.Within(dir, c.s.ws.Home) })
		c.env = slices.Concat(c.env, caches.redirect(slices.Concat(overlaid, c.base.Writable), c.store.cache), c.store.env())
		err = test()
	}
	if err != nil {
		c.helper.Close()
		c.network.close()
	}
	return err
}

func (c *cell) confines() bool { return c.watch != nil }

// canSubtract reports whether paths in a writable folder can be kept read-only.
func (c *cell) canSubtract() bool { return c != nil && c.confines() && c.backend != backendLandlock }

// shortfall says why commands cannot be left to the cell, or is nil.
func (c *cell) shortfall() error {
	if c.backend != backendLandlock {
		return c.why
	}
	if len(c.s.backends) > 1 {
		c.s.notes.tellUserOnce(`User namespaces do not work here, so commands run in the weaker Landlock sandbox (docs/sandbox.md). ` +
			`To hear no more of it, set sandbox.backend to "landlock".`)
	}
	for _, path := range c.hidden() {
		if !workspace.WithinAny(c.base.Writable, path) {
			continue
		}
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("user namespaces are not in use, and Landlock cannot hide %s, which is in a writable folder. "+
				"Move it out, or let commands read it with sandbox.filesystem.allowRead", path)
		}
	}
	return nil
}

func (c *cell) hidden() []string {
	denied := slices.DeleteFunc(c.watch.Denied(), func(path string) bool { return slices.Contains(c.s.ws.Boundary.Readable, path) })
	return slices.Concat(c.base.Hidden, denied)
}

func (c *cell) start(ctx context.Context, l workspace.Launch) (workspace.Process, error) {
	if !c.confines() {
		return c.helper.Start(ctx, l)
	}
	rules, notes := c.base, c.s.notes.collect()
	end := func() []string {
		c.watch.End()
		c.starting.Lock()
		c.running--
		c.starting.Unlock()
		c.noteIdle()
		return notes()
	}
	c.starting.Lock()
	if err := c.unpark(); err != nil {
		c.starting.Unlock()
		notes()
		return nil, err
	}
	c.running++
	rules.Hidden = c.hidden()
	rules.Pinned = c.watch.Begin()
	for _, path := range rules.Pinned {
		if dir := filepath.Dir(path); filepath.Base(dir) == ".git" && !slices.Contains(rules.Anchored, dir) {
			rules.Anchored = append(rules.Anchored, dir)
		}
	}
	rules.Pinned = append(rules.Pinned, c.frozen...)
	p, err := c.launch(ctx, l, rules)
	c.starting.Unlock()
	if err != nil {
		end()
		return nil, err
	}
	return process{p, end}, nil
}

func (c *cell) launch(ctx context.Context, l workspace.Launch, rules helper.Rules) (*helper.Process, error) {
	l.Env = append(slices.DeleteFunc(l.Env, c.replaces), c.env...)
	if c.backend == backendSeatbelt {
		policy := seatbelt.Policy{Writable: rules.Writable, Readable: rules.Readable, Hidden: rules.Hidden, ClosedPorts: c.network.closedPorts}
		if c.confines() { // not in the self-test, which a project's settings must not be able to fail
			policy.Protected = slices.Concat(c.s.ws.Boundary.Protected, rules.Pinned)
		}
		l.Path, l.Args = seatbelt.Program, policy.Args(append([]string{l.Path}, l.Args[1:]...)...)
	} else if !reflect.DeepEqual(rules, c.rules) {
		if err := c.helper.SetRules(rules); err != nil {
			return nil, err
		}
		c.rules = rules
	}
	return c.helper.Start(ctx, l)
}

// replaces reports whether the cell sets a variable itself, in any letter case,
// or it would lead past the proxy.
func (c *cell) replaces(pair string) bool {
	name := pair[:strings.IndexByte(pair, '=')+1]
	return hasPrefixFold(pair, "ALL_PROXY=") || slices.ContainsFunc(c.env, func(own string) bool { return hasPrefixFold(own, name) })
}

type process struct {
	*helper.Process
	end func() (notes []string)
}

func (p process) Wait() (workspace.Exit, error) {
	exit, err := p.Process.Wait()
	exit.Notes = p.end()
	return exit, err
}

func (c *cell) settle() {
	if c.confines() {
		c.watch.Settle()
	}
}

func (c *cell) excuse() (done func(approved bool)) {
	if !c.confines() {
		return func(bool) {}
	}
	return c.watch.Excuse()
}

func (c *cell) close() {
	c.forgetIdle()
	c.starting.Lock()
	defer c.starting.Unlock()
	c.setParked(false) // a late command must not start a helper on folders that are another cell's by then
	c.helper.Close()
	if c.confines() {
		c.network.close()
		c.watch.Settle()
		c.store.close()
	}
}
