package stdio

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"rein"
	"rein/agent"
	"rein/internal/clip"
	"rein/internal/front/messages/host"
	"rein/internal/handle"
	"rein/internal/jsonx"
)

// request is any of the host's control requests.
type request struct {
	Subtype, Mode, Model string
	CancelQueued         bool            `json:"cancel_queued"`
	TaskID               string          `json:"task_id"`
	Server               string          `json:"server_name"`
	ServerName           string          // as mcp_reconnect spells it
	Message              json.RawMessage // for an MCP server
	Prompt               string          `json:"user_message_id"`
	DryRun               bool            `json:"dry_run"`
}

func (s *server) takeRequest(line []byte, fault error) {
	id, body := gjson.GetBytes(line, "request_id").Value(), []byte(gjson.GetBytes(line, "request").Raw)
	respond := func(result object, err error) {
		response := object{"subtype": "success", "request_id": id, "response": result}
		if err != nil {
			response = object{"subtype": "error", "request_id": id, "error": err.Error()}
		}
		s.conn.Write(object{"type": "control_response", "response": response})
	}
	var r request
	switch {
	case fault != nil:
		respond(nil, fault)
	case json.Unmarshal(body, &r) != nil || r.Subtype == "":
		respond(nil, errors.New(`a control request needs "request": an object with a "subtype", and fields of the right types`))
	case r.Subtype == "initialize" && s.agent != nil:
		respond(nil, errors.New("initialize must come first, and only once"))
	case r.Subtype == "initialize":
		if err := s.open(body); err != nil {
			respond(nil, err)
			s.end(err)
			return
		}
		respond(s.describe(), nil)
	case !s.ready():
		respond(nil, context.Cause(s.ctx))
	case r.Subtype == "mcp_reconnect": // it may need the host's answers
		go func() { respond(object{}, s.agent.RestartMCPServer(s.ctx, r.ServerName)) }()
	case r.Subtype == "interrupt": // acknowledged ahead of the turn's result
		respond(object{}, nil)
		s.turns.Interrupt(r.CancelQueued)
	default:
		respond(s.control(r))
	}
}

// ready starts the agent for a host that sends no initialize, and ends rein if that fails.
func (s *server) ready() bool {
	if s.agent == nil {
		if err := s.open([]byte("{}")); err != nil {
			s.end(err)
		}
	}
	return s.ctx.Err() == nil
}

func (s *server) control(r request) (object, error) {
	switch r.Subtype {
	case "set_permission_mode":
		defer s.report()
		return object{"mode": r.Mode}, s.agent.SetPermissionMode(r.Mode)
	case "set_model":
		if r.Model == "default" {
			r.Model = ""
		}
		model, err := handle.Of(s.agent).OpenModel(s.ctx, r.Model)
		if err == nil {
			s.turns.SetModel(model)
		}
		return object{}, err
	case "set_max_thinking_tokens":
		s.notify(noEffect + r.Subtype)
		return object{}, nil
	case "stop_task":
		return object{}, s.agent.StopJob(r.TaskID)
	case "rewind_files":
		return s.rewindFiles(r)
	case "get_context_usage":
		return s.contextUsage()
	case "mcp_status":
		return object{"mcpServers": s.serverStates()}, nil
	case "mcp_message":
		deliver := s.servers[r.Server]
		if deliver == nil {
			return nil, fmt.Errorf("there is no in-process MCP server named %q", r.Server)
		}
		deliver(r.Message)
		return object{}, nil
	default:
		return nil, fmt.Errorf("rein has no control request %q. It has initialize, interrupt, set_permission_mode, set_model, stop_task, "+
			"rewind_files, get_context_usage, mcp_status, mcp_reconnect and mcp_message", clip.Head(r.Subtype, 100))
	}
}

func (s *server) serverStates() []object {
	states := []object{}
	for _, server := range s.agent.MCPServers(agent.NoWait()) {
		tools := []object{}
		for _, name := range server.Tools {
			tools = append(tools, object{"name": name})
		}
		state := object{"name": server.Name, "status": server.State, "tools": tools}
		if server.Problem != "" {
			state["error"] = server.Problem
		}
		states = append(states, state)
	}
	return states
}

// call sends the host a control request, and returns its response.
func (s *server) call(ctx context.Context, request object) (json.RawMessage, error) {
	return s.conn.Call(ctx,
		func(id string) any { return object{"type": "control_request", "request_id": id, "request": request} },
		func(id string) any { return object{"type": "control_cancel_request", "request_id": id} })
}

func (s *server) takeResponse(line []byte, fault error) {
	r := gjson.GetBytes(line, "response")
	if fault == nil && r.Get("subtype").Str != "success" {
		fault = errors.New(cmp.Or(r.Get("error").String(), "the host reported a failure"))
	}
	s.conn.Deliver(r.Get("request_id").Str, json.RawMessage(r.Get("response").Raw), fault)
}

func (s *server) sendToServer(name string) func(context.Context, json.RawMessage) (json.RawMessage, error) {
	return func(ctx context.Context, message json.RawMessage) (json.RawMessage, error) {
		response, err := s.call(ctx, object{"subtype": "mcp_message", "server_name": name, "message": message})
		return json.RawMessage(gjson.GetBytes(response, "mcp_response").Raw), err
	}
}

// callbacks returns the host's hooks.
func (s *server) callbacks(u setup) (hooks []rein.Hook) {
	for _, event := range slices.Sorted(maps.Keys(u.hooks)) {
		for _, group := range u.hooks[event] {
			for _, id := range group.HookCallbackIDs {
				hooks = append(hooks, rein.Hook{
					Name: id, Event: event, Matcher: group.Matcher, OnFailure: group.OnFailure, Timeout: group.Timeout,
					Call: func(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
						return s.callHook(ctx, id, input)
					},
				})
			}
		}
	}
	return hooks
}

func (s *server) callHook(ctx context.Context, id string, input json.RawMessage) (json.RawMessage, error) {
	request := object{"subtype": "hook_callback", "callback_id": id, "input": input}
	if call := gjson.GetBytes(input, "tool_use_id"); call.Exists() {
		request["tool_use_id"] = call.Str
	}
	output, err := s.call(ctx, request)
	if errors.Is(err, host.ErrGone) { // the work must not go on without its guards
		return jsonx.Encode(object{"continue": false, "stopReason": err.Error()}), nil
	}
	if changes := gjson.GetBytes(output, "hookSpecificOutput.decision.updatedPermissions"); err == nil && changes.IsArray() {
		var updates []update
		if err = json.Unmarshal([]byte(changes.Raw), &updates); err == nil {
			_, err = s.apply(updates, nil)
		}
		if err != nil {
			return jsonx.Encode(object{"decision": "block", "reason": err.Error()}), nil //nolint:nilerr // It becomes the verdict.
		}
	}
	return output, err
}
