package rein

import "rein/agent"

type webParts struct{}

func (p *parts) openWeb(Options) error { return nil }

func (s *seat) web() agent.Mechanism { return agent.Mechanism{Name: "web"} }

func (s *seat) diagnostics() agent.Mechanism { return agent.Mechanism{Name: "diagnostics"} }
