package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"rein/agent"
	"rein/internal/clip"
)

// server is one MCP server, through all its starts and deaths. One that has
// died is started again when it is next needed, so none can crash in a loop.
type server struct {
	set                       *Servers
	name, key, source, target string
	entry                     Entry
	private                   []string // kept out of its errors
	confined                  bool
	apart                     bool     // it starts outside the project
	fault                     error    // in its entry
	carrier                   *carrier // instead of an entry

	mu      sync.Mutex
	link    *link    // the newest
	catalog *catalog // outlasts the link that gave it
	uses    []*use   // under way
	lastUse int
	offered map[string]bool // the URIs that it has listed or linked to
}

func (s *server) prefix() string { return prefix + s.key + "__" }

// prefixes are those by which a rule may name the server: also as its entry
// spells it, unless that would read as a tool's name.
func (s *server) prefixes() []string {
	if strings.Contains(s.name, "__") {
		return []string{s.prefix()}
	}
	return []string{s.prefix(), prefix + s.name + "__"}
}

func (s *server) callTimeout() time.Duration {
	if s.entry.Timeout < 1000 {
		return s.set.callTimeout
	}
	return time.Duration(min(s.entry.Timeout, 1<<39)) * time.Millisecond
}

// start returns the server's link, which is a new one if there is none yet or,
// with again, if the last has ended.
func (s *server) start(again bool) *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link == nil || again && s.link.life.Err() != nil {
		l, before := newLink(s.set.life), s.link
		s.link = l
		s.set.spawn(func() { s.run(l, before) })
	}
	return s.link
}

// retry starts a server that has never been ready again, if that costs little.
// The user may have mended it, or logged in.
func (s *server) retry() {
	if s.known() == noCatalog && !s.start(false).slow.Load() {
		s.start(true)
	}
}

// known returns what the server was last known to offer.
func (s *server) known() *catalog {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.catalog, noCatalog)
}

// use is a request to a server on behalf of an agent.
type use struct {
	agent  *agent.Agent
	callID string // empty for a prompt
	token  string // in the server's reports of progress
	ctx    context.Context
	clock  *time.Timer // stopped while the user is asked something
}

type useKey struct{}

// request runs send on a live session. It is tried again only where the server
// is known not to have acted on it.
func request[T any](ctx context.Context, s *server, u *use, send func(context.Context, *sdk.ClientSession) (T, error)) (result T, err error) {
	for range 2 {
		l := s.start(true)
		if err = l.wait(ctx); err != nil {
			break
		}
		done := s.begin(ctx, l, u)
		result, err = send(u.ctx, l.session)
		if err = done(err); !errors.Is(err, errUndelivered) {
			break
		}
		l.end(errUndelivered)
	}
	return result, s.failure(ctx, err)
}

// begin puts u under way. The function that it returns ends it, and says what
// an error of the request means.
func (s *server) begin(ctx context.Context, l *link, u *use) (done func(error) error) {
	late := fmt.Errorf("it did not answer within %v (MCP_TOOL_TIMEOUT)", s.callTimeout())
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, useKey{}, u))
	unhook := context.AfterFunc(l.life, func() { cancel(context.Cause(l.life)) })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.uses, s.lastUse = append(s.uses, u), s.lastUse+1
	u.ctx, u.token, u.clock = ctx, fmt.Sprint(s.lastUse), time.AfterFunc(s.callTimeout(), func() { cancel(late) })
	return func(err error) error {
		defer cancel(nil)
		unhook()
		u.clock.Stop()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.uses = slices.DeleteFunc(s.uses, func(other *use) bool { return other == u })
		if err == nil || errors.Is(err, errUndelivered) {
			return err
		}
		ended, died := errors.AsType[*endedError](err)
		switch cause := context.Cause(ctx); {
		case died:
			l.end(ended) // at once, so that the very next request finds it gone
			err = ended
		case cause != nil:
			if err = cause; errors.Is(cause, late) && len(s.uses) == 0 {
				l.end(late) // it may be stuck for good
			}
		case isRefusal(err):
			return err
		}
		return unsureError{err}
	}
}

// unsureError is that of a request which the server may have acted on. It does
// not unwrap: the cause may be that another request was undelivered.
type unsureError struct{ error }

// isRefusal reports whether err is the server's own answer.
func isRefusal(err error) bool {
	const rejectedByTransport = -32005 // the SDK's code for an HTTP request that failed
	answer, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && answer.Code != rejectedByTransport || errors.Is(err, errLogin)
}

// failure turns an error into one for the model or the user.
func (s *server) failure(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(ctx.Err(), fmt.Errorf("the MCP server %s failed: %s", s.key, s.explain(err)))
}

// explain puts an error in a few words, with the cure where there is one
// and without the keys of the server's entry.
func (s *server) explain(err error) string {
	if unsure, ok := errors.AsType[unsureError](err); ok {
		return s.explain(unsure.error) + "\nThe request may have had its effect, and was not sent again; the next one starts the server afresh if need be."
	}
	if errors.Is(err, errLogin) {
		return "it needs a login. The user can run: rein mcp login " + s.key
	}
	text := err.Error()
	if refusal, ok := errors.AsType[refusedError](err); ok {
		text = refusal.Error()
	}
	for _, secret := range slices.Concat(s.private, s.set.cfg.Secrets()) {
		if len(secret) >= 8 { // a shorter one may be a word
			text = strings.ReplaceAll(text, secret, "(hidden)")
		}
	}
	return quoted(clip.Line(text, 900)) + s.hint()
}

// hint names what rein does to a server that may be why it fails.
func (s *server) hint() string {
	switch {
	case s.fault != nil:
		return ""
	case s.confined:
		return ` (It runs in the sandbox. If that is the cause, the user can add "sandbox": false to its entry.)`
	case s.apart:
		return ` (It starts outside the project. If that is the cause, the user can add "cwd": "." to its entry.)`
	default:
		return ""
	}
}

// quoted keeps a server's words about itself from passing as rein's, or acting on a terminal.
func quoted(text string) string { return agent.Untagged(clip.Inert(text)) }
