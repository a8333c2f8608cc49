// Package acp is the front for editors: version 1 of the Agent Client Protocol,
// which is JSON-RPC in lines. docs/editors.md describes it.
//
// The protocol's Go SDK checks it in tests, but is not linked: it is large, drops
// a malformed line in silence and hangs up on a long one.
package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/tidwall/gjson"

	"rein"
	"rein/internal/front/messages/host"
	"rein/internal/handle"
	"rein/internal/provider"
)

type object = map[string]any

// Options say how the editor is served.
type Options struct {
	// Agent is what the flags ask for. Each session adds its folder and its MCP servers.
	Agent   rein.Options
	Stdin   io.Reader
	Stdout  io.Writer
	Version string
}

type server struct {
	Options
	ctx  context.Context
	conn *host.Conn

	// handling is held while a line is acted on, and guards the fields below it.
	handling sync.Mutex
	editor   capabilities
	threads  map[string]*thread
	models   func() []handle.ModelChoice // asked for once
	listing  listing
}

// capabilities are the editor's. A member that is not nil is one that it has.
type capabilities struct {
	Auth        struct{ Terminal bool }
	Elicitation struct{ Form *struct{} }
	Session     struct{ Notices *struct{} }
}

// Run serves the editor until it goes away, and then closes its sessions.
func Run(ctx context.Context, o Options) error {
	serving, end := context.WithCancelCause(ctx)
	defer end(nil)
	s := &server{Options: o, ctx: serving, conn: host.NewConn(o.Stdout, end), threads: map[string]*thread{}}
	go s.conn.Read(o.Stdin, s.take)
	select {
	case <-s.conn.Gone():
	case <-serving.Done():
	}
	err := context.Cause(serving)
	end(nil)
	s.handling.Lock()
	defer s.handling.Unlock()
	for id := range s.threads {
		err = errors.Join(err, s.closeThread(id))
	}
	_ = s.conn.Flush(ctx) // an editor that has left need not read to the end
	return err
}

// The codes of JSON-RPC's errors, and of the protocol's own.
const (
	parseError     = -32700
	invalidRequest = -32600
	unknownMethod  = -32601
	invalidParams  = -32602
	internalError  = -32603
	loginNeeded    = -32000
	notFound       = -32002
)

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *rpcError) Error() string { return e.Message }

func failure(code int, format string, args ...any) error {
	return &rpcError{code, fmt.Sprintf(format, args...)}
}

// request is any of the editor's requests and notifications.
type request struct {
	ID     json.RawMessage // nil for a notification
	Method string
	Params struct {
		ClientCapabilities    capabilities
		SessionID             string
		Cwd, Cursor           string
		AdditionalDirectories []string
		MCPServers            []mcpServer
		Prompt                []block
		ModeID, ConfigID      string
		Value                 any
		RequestID             json.RawMessage
	}
}

// take acts on a line. Of a faulty one there is only the start, which may still
// hold its id.
func (s *server) take(line []byte, fault error) {
	id, method := gjson.GetBytes(line, "id"), gjson.GetBytes(line, "method")
	if result, failed := gjson.GetBytes(line, "result"), gjson.GetBytes(line, "error"); !method.Exists() && (result.Exists() || failed.Exists()) {
		if failed.IsObject() {
			fault = errors.New(failed.Get("message").Str)
		}
		s.conn.Deliver(id.Str, json.RawMessage(result.Raw), fault)
		return
	}
	r := request{ID: json.RawMessage("null")}
	if (id.Type == gjson.String || id.Type == gjson.Number) && gjson.Valid(id.Raw) {
		r.ID = json.RawMessage(id.Raw)
	}
	s.handling.Lock()
	defer s.handling.Unlock()
	switch {
	case s.ctx.Err() != nil:
	case fault != nil:
		s.respond(r, nil, failure(parseError, "%v", fault))
	case method.Str == "":
		s.respond(r, nil, failure(invalidRequest, "a message needs a method, a result or an error"))
	default:
		if r.Method = method.Str; !id.Exists() {
			r.ID = nil
		}
		if err := s.handle(r, gjson.GetBytes(line, "params").Raw); err != nil {
			s.respond(r, nil, err)
		}
	}
}

// handle acts on a request. Unless it fails, it has responded or will.
func (s *server) handle(r request, params string) error {
	serve := map[string]func(request) error{
		"initialize": s.initialize, "authenticate": s.authenticate, "$/cancel_request": s.cancelRequest,
		"session/new": s.openSession, "session/load": s.openSession, "session/resume": s.openSession,
		"session/list": s.listSessions, "session/close": s.closeSession, "session/delete": s.deleteSession,
		"session/prompt": s.within((*thread).prompt), "session/cancel": s.within((*thread).cancel),
		"session/set_mode": s.within((*thread).setMode), "session/set_config_option": s.within((*thread).setOption),
	}[r.Method]
	if serve == nil {
		return failure(unknownMethod, "rein has no method %.100q", r.Method)
	}
	if err := json.Unmarshal([]byte(cmp.Or(params, "{}")), &r.Params); err != nil {
		return failure(invalidParams, "the params cannot be read: %v", err)
	}
	return serve(r)
}

// within makes a handler of a method of the session that a request names.
func (s *server) within(serve func(*thread, request) error) func(request) error {
	return func(r request) error {
		if t := s.threads[r.Params.SessionID]; t != nil {
			return serve(t, r)
		}
		return failure(notFound, "no session %.100q is open: call session/new or session/load", r.Params.SessionID)
	}
}

func (s *server) respond(r request, result object, err error) {
	known, ok := errors.AsType[*rpcError](err)
	switch {
	case r.ID == nil:
	case err == nil:
		s.conn.Write(object{"jsonrpc": "2.0", "id": r.ID, "result": result})
	case ok:
		s.conn.Write(object{"jsonrpc": "2.0", "id": r.ID, "error": known})
	case errors.Is(err, provider.ErrNoProvider) || errors.As(err, new(provider.MissingKey)):
		s.respond(r, nil, failure(loginNeeded, "%v", err))
	default:
		s.respond(r, nil, failure(internalError, "%v", err))
	}
}

// call sends the editor a request, and returns its result.
func (s *server) call(ctx context.Context, method string, params object) (gjson.Result, error) {
	result, err := s.conn.Call(ctx,
		func(id string) any { return object{"jsonrpc": "2.0", "id": id, "method": method, "params": params} },
		func(id string) any {
			return object{"jsonrpc": "2.0", "method": "$/cancel_request", "params": object{"requestId": id}}
		})
	return gjson.ParseBytes(result), err
}

func (s *server) initialize(r request) error {
	s.editor = r.Params.ClientCapabilities
	logins := []object{}
	if s.editor.Auth.Terminal {
		logins = append(logins, object{"type": "terminal", "id": "login", "name": "Log in to a model's provider", "args": []string{"--login"}})
	}
	has := object{}
	s.respond(r, object{
		"protocolVersion": 1, "agentInfo": object{"name": "rein", "version": s.Version}, "authMethods": logins,
		"agentCapabilities": object{
			"loadSession": true, "promptCapabilities": object{"image": true, "embeddedContext": true}, "mcpCapabilities": object{"http": true, "sse": true},
			"sessionCapabilities": object{"list": has, "resume": has, "close": has, "delete": has, "additionalDirectories": has},
		},
	}, nil)
	return nil
}

func (s *server) authenticate(request) error {
	return failure(invalidParams, "rein takes no key from an editor: run rein login in a terminal, then start a new session")
}

// cancelRequest ends a prompt by the id of its request. Nothing else takes long.
func (s *server) cancelRequest(r request) error {
	for _, t := range s.threads {
		if turn, ok := t.prompts.Load(string(r.Params.RequestID)); ok {
			t.turns.Cancel(turn.(*host.Turn))
		}
	}
	return nil
}
