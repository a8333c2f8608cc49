package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"rein/agent"
	"rein/internal/clip"
)

const (
	// maxMessage bounds one message from a server.
	maxMessage = 32 << 20
	// farewell is how long a server has to end by itself.
	farewell = 500 * time.Millisecond
	// discoverPatience is how long a server may leave the opening request of
	// the current revision unanswered, before it gets that of the older ones.
	discoverPatience = 3 * time.Second
	// quickFailure is how soon a start must have failed, for a search to try it again.
	quickFailure = 2 * time.Second
	// lastHandshake is the newest revision that opens with initialize.
	lastHandshake = "2025-11-25"
)

// Why a link ends.
var (
	errClosed      = errors.New("rein is closing")
	errRestarted   = errors.New("it was restarted")
	errLogin       = errors.New("it needs a login")
	errUndelivered = errors.New("the session was over before the request reached it")
	errTooLarge    = errors.New("it sent a message of more than 32 MiB")
)

// link is one connection to a server.
type link struct {
	life context.Context // its cause says why the link ended
	end  context.CancelCauseFunc
	// up ends once the link is ready, and session is set, or has ended.
	up      context.Context
	markUp  context.CancelFunc
	session *sdk.ClientSession
	// slow says that the link took long to fail, and gone that nothing is left of it.
	slow atomic.Bool
	gone chan struct{}

	stale   atomic.Bool   // the server's lists have changed
	listing chan struct{} // held while they are fetched
}

func newLink(ctx context.Context) *link {
	l := &link{gone: make(chan struct{}), listing: make(chan struct{}, 1)}
	l.life, l.end = context.WithCancelCause(ctx)
	l.up, l.markUp = context.WithCancel(l.life)
	return l
}

// wait returns nil once the link is ready.
func (l *link) wait(ctx context.Context) error {
	select {
	case <-l.up.Done():
		return context.Cause(l.life)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// run is the life of a link. It begins once the one before, if any, is gone,
// since two of a server may want the same port or lock.
func (s *server) run(l, before *link) {
	defer close(l.gone)
	if before != nil {
		<-before.gone
	}
	defer time.AfterFunc(quickFailure, func() { l.slow.Store(true) }).Stop()
	// The wire outlasts a working link by the time that it takes to say goodbye.
	wire, cut := context.WithCancel(context.Background())
	defer cut()
	cutAtOnce := context.AfterFunc(l.life, cut)
	timer := time.AfterFunc(s.set.startTimeout, func() {
		l.slow.Store(true)
		s.report(l, "is not available", fmt.Errorf("it was not ready within %v (MCP_TIMEOUT)", s.set.startTimeout))
	})
	session, err := s.connect(wire, l)
	if err == nil {
		l.session = session
		err = s.list(l.life, l)
	}
	if timer.Stop(); err != nil {
		s.report(l, "is not available", err)
	} else {
		cutAtOnce()
		l.markUp()
		go func() { s.report(l, "has stopped, and starts again when it is needed", cmp.Or(session.Wait(), io.EOF)) }()
	}
	if <-l.life.Done(); session != nil {
		defer time.AfterFunc(farewell, cut).Stop()
		_ = session.Close() // the server may be gone already
	}
}

// report ends a link, and tells the user why unless rein wanted it so.
func (s *server) report(l *link, what string, err error) {
	if ended, ok := errors.AsType[*endedError](err); ok {
		err = ended
	}
	err = cmp.Or(context.Cause(l.life), err)
	if !errors.Is(err, errClosed) && !errors.Is(err, errUndelivered) && !errors.Is(err, errRestarted) {
		s.set.notify("The MCP server %s %s: %s", s.key, what, s.explain(err))
	}
	l.end(err)
}

// connect opens a session in the newest way that the server takes.
func (s *server) connect(wire context.Context, l *link) (*sdk.ClientSession, error) {
	if s.fault != nil {
		return nil, s.fault
	}
	if s.carrier == nil && s.entry.transport() != Stdio {
		return s.connectHTTP(wire, s.client(l))
	}
	var transport sdk.Transport = s.carrier
	if s.carrier == nil {
		transport = program{s}
	}
	ignored, impatient := false, s.client(l)
	impatient.AddSendingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			if method != "server/discover" {
				return next(ctx, method, req)
			}
			ctx, cancel := context.WithTimeout(ctx, min(discoverPatience, s.set.startTimeout/2))
			defer cancel()
			defer func() { ignored = ctx.Err() != nil }()
			return next(ctx, method, req)
		}
	})
	session, err := impatient.Connect(wire, transport, nil)
	switch {
	case err == nil || wire.Err() != nil:
		return session, err
	case ignored: // it was only slow, and has no use for the older opening
		return s.client(l).Connect(wire, transport, nil)
	default: // some end when the first request is not initialize
		return s.client(l).Connect(wire, transport, &sdk.ClientSessionOptions{ProtocolVersion: lastHandshake})
	}
}

// client offers neither roots nor sampling, which the current revision deprecates.
func (s *server) client(l *link) *sdk.Client {
	changed := func() {
		if !l.stale.Swap(true) {
			go func() {
				if l.wait(l.life) == nil {
					s.refresh(l.life, l)
				}
			}()
		}
	}
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		version = info.Main.Version
	}
	return sdk.NewClient(&sdk.Implementation{Name: "rein", Version: version}, &sdk.ClientOptions{
		Capabilities: &sdk.ClientCapabilities{Elicitation: &sdk.ElicitationCapabilities{
			Form: new(sdk.FormElicitationCapabilities), URL: new(sdk.URLElicitationCapabilities),
		}},
		ElicitationHandler:          s.elicit,
		ToolListChangedHandler:      func(context.Context, *sdk.ToolListChangedRequest) { changed() },
		PromptListChangedHandler:    func(context.Context, *sdk.PromptListChangedRequest) { changed() },
		ProgressNotificationHandler: s.progress,
	})
}

// progress shows a server's report on a call as that call's output so far.
func (s *server) progress(_ context.Context, req *sdk.ProgressNotificationClientRequest) {
	p := req.Params
	if p == nil {
		return
	}
	if u := s.findUse(func(u *use) bool { return u.token == p.ProgressToken }); u != nil {
		done := fmt.Sprint(p.Progress)
		if p.Total > 0 {
			done += fmt.Sprint("/", p.Total)
		}
		u.agent.Emit(agent.CallOutput{ID: u.callID, Tail: clip.Line(done+" "+p.Message, 200)})
	}
}

// findUse returns a copy of the newest use under way that matches, or nil.
func (s *server) findUse(matches func(*use) bool) *use {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := len(s.uses) - 1; i >= 0; i-- {
		if matches(s.uses[i]) {
			return new(*s.uses[i])
		}
	}
	return nil
}
