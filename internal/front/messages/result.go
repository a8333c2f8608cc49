package messages

import (
	"time"

	"rein/agent"
	"rein/internal/guard/goal"
	"rein/internal/guard/hook"
	"rein/internal/guard/limit"
	"rein/llm"
)

// result describes the turn. Only the cost and modelUsage cover the turns before it too.
func (s *Stream) result(o agent.Outcome) Object {
	byModel, apiMillis := Object{}, int64(0)
	for id, spent := range s.total {
		info := llm.Lookup(id)
		if current := s.agent.Model().Info(); current.ID == id {
			info = current
		}
		byModel[id] = Object{
			"inputTokens": spent.Usage.Input, "outputTokens": spent.Usage.Output, "cacheReadInputTokens": spent.Usage.CacheRead,
			"cacheCreationInputTokens": spent.Usage.CacheWrite, "webSearchRequests": 0, "costUSD": spent.USD,
			"contextWindow": orNull(info.Window), "maxOutputTokens": orNull(info.MaxOutput),
		}
	}
	for _, spent := range s.tally.Spend {
		apiMillis += spent.Millis
	}
	result := Object{
		"subtype": "success", "is_error": o.Reason != agent.Completed, "terminal_reason": o.Reason, "stop_reason": nil,
		"duration_ms": time.Since(s.tally.Began).Milliseconds(), "duration_api_ms": apiMillis, "num_turns": o.Steps,
		"total_cost_usd": s.total.USD(), "usage": s.tally.Spend.Usage(), "modelUsage": byModel, "permission_denials": s.tally.denials,
	}
	if o.Reply != nil {
		result["stop_reason"] = orNull(o.Reply.Stop)
	}
	switch o.Reason {
	case agent.Completed:
		result["result"] = o.Answer
		if s.tally.Structured != nil {
			result["structured_output"] = s.tally.Structured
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
	return result
}

// ExitStatus gives each ending that a script may want to tell apart a status of its own.
func ExitStatus(reason agent.Reason) int {
	statuses := map[agent.Reason]int{
		agent.Completed: 0, limit.MaxTurns: 3, limit.MaxBudget: 4, limit.Circling: 5, agent.Refused: 6,
		hook.Stopped: 7, goal.Unmet: 8, goal.NoAnswer: 8, agent.Interrupted: 130,
	}
	if status, ok := statuses[reason]; ok {
		return status
	}
	return 1
}
