package print

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/guard/goal"
	"rein/internal/guard/limit"
	"rein/llm"
	"rein/session"
)

// The messages here have the shapes that Claude Code prints, so that programs
// written for it read them.

type object = map[string]any

func (p *printer) message(kind string, fields object) object {
	fields["type"], fields["uuid"], fields["session_id"] = kind, session.NewID(), p.agent.ID()
	return fields
}

func (p *printer) initMessage() object {
	tools := []string{}
	for _, t := range p.agent.Tools() {
		tools = append(tools, t.Name)
	}
	none := []string{}
	return p.message("system", object{
		"subtype": "init", "cwd": p.Dir, "model": p.agent.Model().Info().ID, "tools": tools, "permissionMode": p.PermissionMode,
		"mcp_servers": none, "slash_commands": none, "skills": none, "plugins": none, "output_style": "default", "rein_version": p.Version,
	})
}

func (p *printer) retryMessage(r agent.Retrying) object {
	return p.message("system", object{
		"subtype": "api_retry", "attempt": r.Attempt, "max_retries": r.Of, "retry_delay_ms": r.Wait.Milliseconds(),
		"error_status": orNull(r.Err.Status), "error": r.Err.Kind,
	})
}

// recordMessages gives one message for each block of a reply, and one for a tool result.
func (p *printer) recordMessages(r *session.Record, child *agent.Child) (messages []object) {
	if r.Epoch != nil && r.Epoch.Drop > 0 && child == nil {
		return []object{p.message("system", object{"subtype": "compact_boundary"})}
	}
	if r.From != session.FromModel && r.From != session.FromTool {
		return nil
	}
	m := r.Message
	for _, b := range m.Content {
		body := object{"role": m.Role, "content": []any{blockJSON(b)}}
		fields := object{"message": body, "parent_tool_use_id": nil}
		if child != nil {
			fields["parent_tool_use_id"] = child.CallID
		}
		if r.From == session.FromModel {
			body["id"], body["type"], body["model"], body["usage"], body["stop_reason"], body["stop_sequence"] = m.ID, "message", m.Model, m.Usage, nil, nil
		} else if r.Data != nil {
			fields["tool_use_result"] = r.Data
		}
		messages = append(messages, p.message(string(m.Role), fields))
	}
	return messages
}

func blockJSON(b llm.Block) any {
	switch b.Type {
	case llm.TextBlock:
		return object{"type": "text", "text": b.Text}
	case llm.CallBlock:
		return object{"type": "tool_use", "id": b.ID, "name": b.Name, "input": b.Input}
	case llm.ResultBlock:
		var content any = llm.JoinText(b.Content)
		if len(b.Content) > 1 || len(b.Content) == 1 && b.Content[0].Type != llm.TextBlock {
			parts := make([]any, len(b.Content))
			for i, part := range b.Content {
				parts[i] = blockJSON(part)
			}
			content = parts
		}
		return object{"type": "tool_result", "tool_use_id": b.ID, "content": content, "is_error": b.IsError}
	case llm.MediaBlock:
		kind := "image"
		if b.MediaType == "application/pdf" {
			kind = "document"
		}
		return object{"type": kind, "source": object{"type": "base64", "media_type": b.MediaType, "data": b.Data}}
	case llm.ToolRefBlock:
		return object{"type": "tool_reference", "tool_name": b.Name}
	default:
		if b.Raw != nil {
			return b.Raw
		}
		return object{"type": "thinking", "thinking": b.Text, "signature": b.Signature}
	}
}

func (p *printer) resultMessage(o agent.Outcome) object {
	byModel, apiMillis := object{}, int64(0)
	for id, s := range p.tally.spend {
		info := llm.Lookup(id)
		if current := p.agent.Model().Info(); current.ID == id {
			info = current
		}
		byModel[id] = object{
			"inputTokens": s.Usage.Input, "outputTokens": s.Usage.Output, "cacheReadInputTokens": s.Usage.CacheRead,
			"cacheCreationInputTokens": s.Usage.CacheWrite, "webSearchRequests": 0, "costUSD": s.USD,
			"contextWindow": orNull(info.Window), "maxOutputTokens": orNull(info.MaxOutput),
		}
		apiMillis += s.Millis
	}
	result := object{
		"subtype": "success", "is_error": o.Reason != agent.Completed, "terminal_reason": o.Reason, "stop_reason": nil,
		"duration_ms": time.Since(p.tally.began).Milliseconds(), "duration_api_ms": apiMillis, "num_turns": o.Steps,
		"total_cost_usd": p.tally.spend.USD(), "usage": p.tally.spend.Usage(), "modelUsage": byModel, "permission_denials": p.tally.denials,
	}
	if o.Reply != nil {
		result["stop_reason"] = orNull(o.Reply.Stop)
	}
	switch o.Reason {
	case agent.Completed:
		result["result"] = o.Answer
		if p.tally.structured != nil {
			result["structured_output"] = p.tally.structured
		}
	case goal.NoAnswer:
		result["subtype"], result["errors"] = "error_max_structured_output_retries", []string{o.Detail}
	case agent.ModelFailed, agent.Refused: // Claude Code calls these a success, with is_error set
		result["result"] = o.Detail
	case limit.MaxTurns, limit.MaxBudget:
		result["subtype"], result["errors"] = "error_"+o.Reason, []string{o.Detail}
	default:
		result["subtype"], result["errors"] = "error_during_execution", []string{o.Detail}
	}
	return p.message("result", result)
}

// inertJSON is [clip.Inert] for compact JSON, whose value must not change: it
// writes escapes in place of stand-ins.
func inertJSON(value json.RawMessage) string {
	var out strings.Builder
	for _, r := range string(value) {
		if r > '~' && clip.Inert(string(r)) != string(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func orNull[T comparable](v T) any {
	var zero T
	if v == zero {
		return nil
	}
	return v
}
