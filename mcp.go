package rein

import "rein/agent"

type mcpParts struct{}

func (p *parts) openMCP(Options) error { return nil }

func (s *seat) mcp() agent.Mechanism { return agent.Mechanism{Name: "mcp"} }
