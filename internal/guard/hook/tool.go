package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"rein/agent"
	"rein/llm"
	"rein/session"
)

func (h *Hooks) beforeTool(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
	v := h.fire(ctx, call.Agent, firing{event: preToolUse, subject: call.Tool.Name, call: call})
	v.rewrite(call)
	var result agent.Result
	switch {
	case v.stop != nil:
		result = agent.Errorf("Not run. %s", v.stop.Detail)
		result.Stop = v.stop
	case v.blocks():
		result = agent.Errorf("Not run: a %s hook blocked it: %s", preToolUse, v.advice.Reason)
		result.Records = []*session.Record{agent.Denied.New(agent.Denial{Tool: call.Tool.Name, CallID: call.ID, Input: call.Input})}
	default:
		call.Advice = cmp.Or(v.advice, call.Advice)
		result = next(ctx, call)
	}
	if stop, ok := h.stops.LoadAndDelete(call); ok {
		result.Stop = stop.(*agent.Stop)
	}
	result.Records = append(result.Records, v.notes()...)
	return result
}

// rewrite gives the call the input that a hook asked for. If that is not
// valid, the call is blocked: the hook did not want it to run as it was.
func (v *verdict) rewrite(call *agent.Call) {
	if v.input == nil || v.blocks() {
		return
	}
	if err := call.SetInput(v.input); err != nil {
		v.advice = agent.Advice{Verdict: agent.Deny, Reason: "the input that it gave instead is not valid: " + err.Error()}
	}
}

// BeforeAsking runs the PermissionRequest hooks, which may answer for the
// user, and otherwise the Notification hooks, which tell the user to look.
func (h *Hooks) BeforeAsking(ctx context.Context, call *agent.Call, why string) agent.Advice {
	v := h.fire(ctx, call.Agent, firing{event: permissionRequest, subject: call.Tool.Name, call: call})
	if v.stop != nil {
		h.stops.Store(call, v.stop)
		return agent.Advice{Verdict: agent.Deny, Reason: v.stop.Detail}
	}
	if v.rewrite(call); v.advice.Verdict != agent.Allow && !v.blocks() {
		const kind = "permission_prompt"
		message := fmt.Sprintf("rein needs your permission to use %s: %s", call.Tool.Name, why)
		h.fire(ctx, call.Agent, firing{event: notification, subject: kind, fields: fields{"message": message, "title": "rein", "notification_type": kind}})
	}
	return v.advice
}

// AfterTools returns the mechanism for the hooks that follow a call. Its place
// is inside the permission gate and undo, so that it sees only calls that ran,
// and what a formatter changes counts as part of the call.
func (h *Hooks) AfterTools() agent.Mechanism {
	if len(h.handlers[postToolUse])+len(h.handlers[postToolUseFailure]) == 0 {
		return agent.Mechanism{Name: name}
	}
	return agent.Mechanism{Name: name, WrapTool: h.afterTool}
}

func (h *Hooks) afterTool(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
	began := time.Now()
	result := next(ctx, call)
	if ctx.Err() != nil {
		return result
	}
	f := firing{event: postToolUse, subject: call.Tool.Name, call: call, fields: fields{"duration_ms": time.Since(began).Milliseconds()}}
	if text := llm.JoinText(result.Content); result.IsError {
		f.event, f.fields["error"] = postToolUseFailure, text
	} else {
		f.fields["tool_response"] = response(call.Effects, text)
	}
	v := h.fire(ctx, call.Agent, f)
	if v.output != nil {
		// The detail would show what the hook may be hiding.
		result.Content, result.Detail = []llm.Block{llm.Text(responseText(v.output))}, nil
	}
	if v.blocks() && ctx.Err() == nil {
		v.context = append(v.context, fmt.Sprintf("%s ran, but a %s hook objects: %s", call.Tool.Name, f.event, v.advice.Reason))
	}
	result.Records, result.Stop = append(result.Records, v.notes()...), cmp.Or(result.Stop, v.stop)
	return result
}

// response has the members that hooks written for Claude Code look at most.
func response(e agent.Effects, text string) fields {
	if e.Command != "" {
		return fields{"stdout": text, "stderr": "", "interrupted": false}
	}
	r := fields{"success": true, "output": text}
	if paths := slices.Concat(e.Writes, e.Reads); len(paths) > 0 {
		r["filePath"] = paths[0]
	}
	return r
}

// responseText reads a hook's replacement for a result: a string, or a changed [response].
func responseText(output json.RawMessage) string {
	var text string
	if json.Unmarshal(output, &text) == nil {
		return text
	}
	var r struct{ Stdout, Output *string }
	if json.Unmarshal(output, &r) == nil && cmp.Or(r.Stdout, r.Output) != nil {
		return *cmp.Or(r.Stdout, r.Output)
	}
	return string(output)
}
