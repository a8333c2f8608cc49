// Package stdio is the front for programs written on the Claude Agent SDK: JSON
// lines both ways, with its control protocol. docs/sdk.md describes it.
package stdio

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"rein"
	"rein/agent"
	"rein/internal/clip"
	"rein/internal/front/messages"
	"rein/internal/front/messages/host"
)

type object = messages.Object

// Options say how the host is served.
type Options struct {
	// Agent is what the flags ask for. The host's initialize request adds to it.
	Agent          rein.Options
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Asks says that the host answers questions. Otherwise they are unattended.
	Asks bool
	// Partial adds the pieces of replies, and Replay each prompt as its turn begins.
	Partial, Replay bool
	// Idle names the flags that were given and have no effect.
	Idle    []string
	Version string
}

type server struct {
	Options
	ctx   context.Context
	end   context.CancelCauseFunc
	conn  *host.Conn
	turns host.Turns

	// handling is held while a line is acted on. The fields below it are set by
	// the first line, after which opened is closed.
	handling sync.Mutex
	opened   chan struct{}
	agent    *rein.Agent
	stream   *messages.Stream
	servers  map[string]func(json.RawMessage) // takes what an in-process MCP server says

	news    news
	answers sync.Map      // call id → the host's reply to all questions of an AskUserQuestion
	last    *agent.Reason // how the last turn ended; for the goroutine of Run
}

// Run serves the host until its input has ended and the work is done, and returns
// the exit status of the last turn.
func Run(ctx context.Context, o Options) (status int, err error) {
	s := &server{Options: o, opened: make(chan struct{})}
	s.ctx, s.end = context.WithCancelCause(ctx)
	defer s.end(nil)
	s.conn = host.NewConn(o.Stdout, s.end)
	go func() {
		s.conn.Read(o.Stdin, s.take)
		s.turns.Finish()
		s.keepAlive()
	}()
	select {
	case <-s.opened:
	case <-s.conn.Gone():
	case <-s.ctx.Done():
	}
	if a := s.openAgent(); a != nil {
		s.turns.Serve(s.ctx, a, func() *host.Turn { return s.newTurn(object{"origin": object{"kind": "task-notification"}}) }, s.rest)
	}
	err = context.Cause(s.ctx)
	if s.end(nil); s.openAgent() != nil {
		err = errors.Join(err, s.close())
	}
	if s.last != nil && *s.last != agent.Interrupted { // the host asked for that
		status = messages.ExitStatus(*s.last)
	}
	return status, cmp.Or(err, s.conn.Flush(ctx))
}

// openAgent waits for the line that is being acted on, and returns the agent, if there is one.
func (s *server) openAgent() *rein.Agent {
	s.handling.Lock()
	defer s.handling.Unlock()
	return s.agent
}

// close leaves no session behind that had no turn, unless it was there before.
func (s *server) close() error {
	o := s.Agent
	if err := s.agent.Close(); err != nil || s.last != nil || (o.Continue || o.Resume != "") && !o.Fork {
		return err
	}
	return os.RemoveAll(filepath.Dir(s.agent.LogPath()))
}

// keepAlive finds out if a host that has closed the input is gone altogether,
// which only a write can tell.
func (s *server) keepAlive() {
	for tick := time.Tick(3 * time.Second); ; {
		select {
		case <-tick:
			s.conn.Write(object{"type": "keep_alive"})
		case <-s.ctx.Done():
			return
		}
	}
}

// take acts on a line. Of a faulty one there is only the start, which may still
// say who waits for an answer.
func (s *server) take(line []byte, fault error) {
	kind := gjson.GetBytes(line, "type").Str
	if kind == "control_response" { // also while the agent closes, for its last hooks
		s.takeResponse(line, fault)
		if fault == nil {
			return
		}
	}
	s.handling.Lock()
	defer s.handling.Unlock()
	switch {
	case s.ctx.Err() != nil:
	case kind == "user":
		s.takePrompt(line, fault)
	case kind == "control_request":
		s.takeRequest(line, fault)
	case fault != nil:
		s.complain(fault)
	case kind != "keep_alive" && kind != "control_cancel_request": // no request of the host's takes long
		s.complain(fmt.Errorf("rein takes no message of type %q: send user, control_request or control_response", clip.Head(kind, 100)))
	}
}

// complain reports a fault that no result and no response can carry.
func (s *server) complain(fault error) {
	s.say(fault.Error())
	s.conn.Write(object{"type": "system", "subtype": "error", "error": fault.Error()})
}

func (s *server) say(text string) { fmt.Fprintln(s.Stderr, "rein:", clip.Inert(text)) }

// noEffect starts the notice of options that rein passes over.
const noEffect = "These options have no effect in rein: "

// notify tells the host of something that its user should know.
func (s *server) notify(text string) {
	s.say(text)
	s.stream.Send("system", object{"subtype": "informational", "level": "notice", "content": text})
}
