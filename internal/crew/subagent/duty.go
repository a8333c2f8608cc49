package subagent

import (
	"context"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/crew"
	"rein/llm"
	"rein/session"
)

// Has reports whether a role has the tool with this name. Given an MCP server's
// prefix, mcp__NAME__, it reports whether the role has any of that server's.
func Has(r crew.Role, tool string) bool {
	needed := (tool == "ToolSearch" || tool == "UseTool") && len(r.Tools) > 0 || tool == "Skill" && len(r.Skills) > 0
	return !Bars(r, tool) && (r.Tools == nil || needed || slices.ContainsFunc(r.Tools, func(entry string) bool {
		return names(entry, tool) || strings.HasSuffix(tool, "__") && names(tool+"*", entry)
	}))
}

// Bars reports whether a role's disallowedTools name a tool, or a server's prefix, as a whole.
func Bars(r crew.Role, tool string) bool {
	return slices.ContainsFunc(r.DisallowedTools, func(entry string) bool { return !narrowed(entry) && names(entry, tool) })
}

// narrowed reports whether an entry is a rule such as Bash(git *), and not a bare name.
func narrowed(entry string) bool { return strings.HasSuffix(entry, ")") }

// names reports whether an entry stands for a tool: by its name, its MCP server, or a final *.
func names(entry, tool string) bool {
	entry, _, _ = strings.Cut(strings.ToLower(entry), "(")
	start, wild := strings.CutSuffix(entry, "*")
	tool = strings.ToLower(tool)
	return entry == tool || wild && strings.HasPrefix(tool, start) || strings.HasPrefix(entry, "mcp__") && strings.HasPrefix(tool, entry+"__")
}

// Duty returns the mechanism that holds a child, subagent or teammate, to its
// role. Its place is after the hooks, which may change a call. matches reports
// whether a permission rule covers any part of a call.
func Duty(r crew.Role, matches func(rule string, call *agent.Call) (bool, error)) agent.Mechanism {
	d := &duty{Role: r, matches: matches}
	return agent.Mechanism{
		Name:     "role",
		Section:  func(context.Context, *agent.Agent) (string, []*session.Record, error) { return r.Prompt, nil, nil },
		Observe:  func(r *session.Record) { d.briefed = d.briefed || r.Message != nil },
		Input:    d.loadSkills,
		WrapTool: d.hold,
	}
}

type duty struct {
	crew.Role
	matches func(rule string, call *agent.Call) (bool, error)
	briefed bool
}

func (d *duty) loadSkills(ctx context.Context, a *agent.Agent, in *agent.Input) error {
	for _, skill := range d.Skills {
		if d.briefed {
			break
		}
		result := a.Invoke(ctx, "Skill", map[string]string{"skill": skill}, agent.Advice{})
		if result.IsError {
			return &agent.Stop{Reason: agent.Failed, Detail: "Its skill " + skill + " cannot be loaded: " + llm.JoinText(result.Content)}
		}
		in.Records = append(append(in.Records, agent.Note("role", llm.JoinText(result.Content))), result.Records...)
	}
	return nil
}

func (d *duty) hold(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
	if d.ReadOnly && !call.Effects.ReadOnly {
		return agent.Errorf("Not run: you are read-only, and this call may change something. Use plain reading commands, or report what should be done.")
	}
	for _, rule := range d.DisallowedTools {
		if !narrowed(rule) {
			continue
		}
		if covered, err := d.matches(rule, call); covered || err != nil {
			return agent.Errorf("Not run: an agent of the type %s may not use %s.", d.Name, rule)
		}
	}
	return next(ctx, call)
}
