// Package serve hosts one project's sessions over HTTP, for programs and for a
// page in the browser. openapi.yaml describes the API, and docs/serve.md the rest.
//
// A session is its log and a small [record]. It has an agent only while it works
// and for a while after: see attend.go. The server keeps no events. Each client
// reads the log at its own pace, so a slow one costs nothing: see stream.go.
package serve

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"rein"
	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/crew/worktree"
	"rein/internal/guard/permission"
)

// Options configure a server. Each has a flag of rein serve.
type Options struct {
	// Agent is what every session starts from. No client can widen it.
	Agent rein.Options

	Listen            string
	CertFile, KeyFile string
	// Insecure allows plain HTTP on an address other than loopback.
	Insecure bool
	// Hosts are names by which clients may address the server.
	Hosts []string

	MaxSessions int
	DailyUSD    float64
	// Idle is how long a session keeps its agent with nothing to do.
	Idle      time.Duration
	Schedules bool

	// Say is given lines for whoever runs the server, from any goroutine.
	Say func(line string)
}

const (
	maxStreams = 1024
	// maxChores bounds the sessions that git works for at one time.
	maxChores = 4
)

type server struct {
	Options
	life    context.Context
	cfg     *config.Config
	gate    *permission.Gate // as a new session would have it
	door    *door
	spend   *spend
	hasGit  bool
	streams chan struct{}
	chores  chan struct{}
	starts  chan struct{} // see stagger

	mu       sync.Mutex
	sessions map[string]*hosted
	making   int // sessions that count towards the limit, and have no id yet
}

// Run serves until ctx ends. What is running then goes on at the next start.
func Run(ctx context.Context, o Options) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s := &server{Options: o, life: ctx, streams: make(chan struct{}, maxStreams), chores: make(chan struct{}, maxChores)}
	s.starts = make(chan struct{}, 4*runtime.GOMAXPROCS(0))
	if err := s.configure(); err != nil {
		return err
	}
	lock, err := claim(s.cfg)
	if err != nil {
		return err
	}
	defer lock.Close()
	if s.spend, err = openSpend(filepath.Join(folder(s.cfg), "spend-v1"), o.DailyUSD, time.Now); err != nil {
		return err
	}
	if s.door, err = openDoor(ctx, s.cfg, o); err != nil {
		return err
	}
	s.Agent.Standby, s.Agent.PermissionMode = true, string(s.gate.Mode())
	s.Agent.DisallowedTools = slices.Concat(s.Agent.DisallowedTools, s.door.rulesAgainst())
	s.load()
	s.announce()

	var background sync.WaitGroup
	for _, h := range s.all() {
		background.Go(h.resume)
	}
	if o.Schedules {
		background.Go(s.fireSchedules)
	}
	err = s.serveHTTP()
	stop()
	background.Wait()
	for _, h := range s.all() {
		h.rest()
	}
	return err
}

// configure reports now the faults that every session would meet later.
func (s *server) configure() (err error) {
	a := s.Agent
	if s.cfg, err = config.Load(config.Options{Dir: a.Dir, Env: a.Env, Settings: a.Settings, Trust: a.Trust, Only: config.Only{Sources: a.SettingSources}}); err != nil {
		return err
	}
	ws := s.cfg.Workspace()
	if ws.Boundary, err = s.cfg.Boundary(a.AddDirs); err != nil {
		return err
	}
	if s.gate, err = permission.New(s.cfg, ws, permission.Options{Mode: a.PermissionMode, Allow: a.AllowedTools, Deny: a.DisallowedTools, AllowNet: a.AllowNet}); err != nil {
		return err
	}
	repo, err := worktree.Open(s.cfg, s.gate.MayRead)
	if s.hasGit = err == nil; errors.Is(err, worktree.ErrNoGit) {
		s.say("Sessions will work in this folder itself, since %v.", err)
		return nil
	}
	return errors.Join(err, repo.Close())
}

// folder holds what the project's server stores. Like all of rein's state, it
// is hidden from commands.
func folder(cfg *config.Config) string { return filepath.Join(cfg.ProjectState, "serve") }

// claim makes the caller the only one to use the project's [folder].
func claim(cfg *config.Config) (*flock.Flock, error) {
	if err := os.MkdirAll(folder(cfg), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(folder(cfg), "lock"))
	ours, err := lock.TryLock()
	if err == nil && !ours {
		err = fmt.Errorf("rein serve is already running for %s: stop it first", cfg.Root)
	}
	return lock, err
}

func (s *server) announce() {
	if s.gate.Mode() == permission.Bypass {
		s.say("There is no sandbox and there are no questions: whoever has the token, and any session, can do all that you can.")
	}
	if s.door.exposed && s.door.tls == nil {
		s.say("The token and the code cross the network unencrypted.")
	}
	s.say("Serving %s at %s\nTo get the token, run in that folder: rein serve token", s.cfg.Dir, s.door.url())
}

func (s *server) say(format string, args ...any) { s.Say(clip.Inert(fmt.Sprintf(format, args...))) }

// Write takes the complaints of net/http.
func (s *server) Write(line []byte) (int, error) {
	s.say("%s", strings.TrimSpace(string(line)))
	return len(line), nil
}

func (s *server) serveHTTP() error {
	web := &http.Server{
		Handler: s.handler(), ErrorLog: log.New(s, "", 0), BaseContext: func(net.Listener) context.Context { return s.life },
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(s.door.listener) }()
	select {
	case err := <-failed:
		return err
	case <-s.life.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_ = web.Shutdown(grace) // a client that has stalled is cut off next
	return web.Close()
}

// all returns the sessions, in no order.
func (s *server) all() []*hosted {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := make([]*hosted, 0, len(s.sessions))
	for _, h := range s.sessions {
		list = append(list, h)
	}
	return list
}

// modes are those that a session may have: the server's own, then the stricter ones.
func (s *server) modes() []string {
	widestFirst := []string{string(permission.Bypass), string(permission.Sandbox), string(permission.AcceptEdits), string(permission.Default), string(permission.Plan)}
	if i := slices.Index(widestFirst, s.Agent.PermissionMode); i >= 0 {
		return widestFirst[i:]
	}
	return []string{s.Agent.PermissionMode} // dontAsk: any other would let the client approve things
}

// fireSchedules runs the durable jobs, on the days' budgets.
func (s *server) fireSchedules() {
	for s.life.Err() == nil {
		ctx, cancel := s.spend.while(s.life)
		if ctx.Err() == nil {
			if err := rein.RunSchedules(ctx, rein.ScheduleOptions{Env: s.Agent.Env, OnRun: s.scheduled, OnError: func(err error) { s.say("%v", err) }}); err != nil {
				s.say("Schedules will not fire: %v", err)
			}
		}
		<-ctx.Done()
		cancel()
		select {
		case <-s.life.Done():
		case <-time.After(time.Minute): // not until midnight: timers stand still while the machine sleeps
		}
	}
}

func (s *server) scheduled(run rein.ScheduledRun) {
	if run.Reason == "" {
		return // it has only begun
	}
	s.spend.add(run.USD)
	s.say("The scheduled job %s in %s: %s. %s", run.Job, run.Dir, run.Reason, clip.Line(run.Detail, 300))
}
