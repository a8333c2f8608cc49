package rein

import (
	"context"
	"encoding/json"

	"rein/agent"
	"rein/internal/crew/subagent"
	"rein/internal/guard/permission"
	"rein/internal/tool/mcp"
)

func (p *parts) openMCP(o Options) (err error) {
	p.mcpServers, err = mcp.Open(p.cfg, p.ws, mcp.Options{
		Config: o.MCPConfig, Strict: o.StrictMCPConfig, Denied: p.gate.Removes,
		Restrict: func(verdict agent.Verdict, tool, source string) error {
			return p.gate.Restrict(permission.Rule{Verdict: verdict, Text: tool, Source: source})
		},
	})
	return err
}

func (s *seat) mcp() agent.Mechanism {
	return s.mcpServers.Mechanism(s.spec == nil, func(prefix string) bool { return s.spec != nil && subagent.Bars(s.spec.Role, prefix) })
}

// MCPServer describes an MCP server, with its tools and prompts. Its State is
// pending, connected, failed or needs-auth.
type MCPServer = mcp.Status

// MCPPrompt is a server's prompt. The input "/" + Name, with any arguments after it, runs it.
type MCPPrompt = mcp.Prompt

// MCPServers starts the servers if need be, waits for them while ctx lasts, and
// describes them. With [agent.NoWait] it returns at once.
func (a *Agent) MCPServers(ctx context.Context) []MCPServer { return a.parts.mcpServers.List(ctx) }

// AddMCPServer adds a server whose JSON-RPC messages the caller carries. send
// takes one to it, and may return the response; its calls may overlap. All else
// that the server says goes to deliver.
func (a *Agent) AddMCPServer(name string, send func(context.Context, json.RawMessage) (json.RawMessage, error)) (deliver func(json.RawMessage), err error) {
	return a.parts.mcpServers.Attach(name, send)
}

// RestartMCPServer connects to a server afresh, and waits for it.
func (a *Agent) RestartMCPServer(ctx context.Context, name string) error {
	return a.parts.mcpServers.Restart(ctx, name)
}

// CheckMCP is [Agent.MCPServers] with no agent, so it needs no model and makes no
// session. Given names, it starts those servers only.
func CheckMCP(ctx context.Context, o Options, names ...string) (_ []MCPServer, err error) {
	p := &parts{options: o, site: new(site)}
	if p.cfg, err = o.config(); err != nil {
		return nil, err
	}
	if err := p.open(o); err != nil {
		return nil, err
	}
	defer p.ws.Close()
	if err := p.openMCP(o); err != nil {
		return nil, err
	}
	defer p.mcpServers.Close()
	if err := p.mcpServers.Only(names); err != nil {
		return nil, err
	}
	return p.mcpServers.List(ctx), ctx.Err()
}
