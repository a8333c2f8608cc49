package rein

import "rein/agent"

func (s *seat) telemetry() agent.Mechanism { return agent.Mechanism{Name: "telemetry"} }
