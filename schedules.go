package rein

import "rein/agent"

func (s *seat) schedules() agent.Mechanism { return agent.Mechanism{Name: "schedules"} }
