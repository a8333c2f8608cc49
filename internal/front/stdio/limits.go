package stdio

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"rein/agent"
	"rein/internal/guard/limit"
	"rein/session"
)

// This file holds the agent to the limits that only a host can set.

// budget holds all turns together to the host's budget, which rein's own would
// renew with each prompt.
func (s *server) budget(usd float64) agent.Mechanism {
	reached := func() *agent.Stop {
		if spent := s.stream.USD(); usd > 0 && spent >= usd {
			return &agent.Stop{Reason: limit.MaxBudget, Detail: fmt.Sprintf("Stopped at the budget of $%g, with $%.2f spent. --max-budget-usd changes it.", usd, spent)}
		}
		return nil
	}
	return agent.Mechanism{
		Name: "host",
		BeforeStep: func(context.Context, *agent.Agent) ([]*session.Record, error) {
			if stop := reached(); stop != nil {
				return nil, stop
			}
			return nil, nil
		},
		// A child gets only this seam.
		WrapTool: func(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
			result := next(ctx, call)
			if result.Stop == nil && call.Agent.Child() != nil {
				result.Stop = reached()
			}
			return result
		},
	}
}

// onlySkills keeps the model from loading any skill but those named.
func onlySkills(names []string) agent.Mechanism {
	return agent.Mechanism{Name: "host", WrapTool: func(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
		var in struct{ Skill string } // read as the tool reads it
		if names != nil && call.Tool.Name == "Skill" && (json.Unmarshal(call.Input, &in) != nil || !slices.Contains(names, in.Skill)) {
			return agent.Errorf("Not run: the only skills that you may load are %q.", names)
		}
		return next(ctx, call)
	}}
}

// checkSandbox refuses the restrictions that rein's settings lack, in the SDKs'
// option of that name, which comes within --settings.
func checkSandbox(settings string) error {
	if !gjson.Valid(settings) {
		return nil
	}
	box := gjson.Get(settings, "sandbox")
	for _, key := range []string{"filesystem.deny", "filesystem.ask", "network.deny", "network.ask"} {
		if len(box.Get(key).Array()) > 0 {
			return fmt.Errorf("rein cannot apply sandbox.%s: use filesystem.denyRead, filesystem.denyWrite and network.deniedDomains", key)
		}
	}
	if box.Get("network.covers").Str == "everything" {
		return errors.New("rein cannot apply sandbox.network.covers: give WebFetch and MCP tools rules of their own")
	}
	return nil
}
