package rein

import "rein/agent"

func (s *seat) telemetry() agent.Mechanism {
	if s.spec != nil {
		return s.watcher.Mechanism(&s.spec.Child)
	}
	return s.watcher.Mechanism(nil)
}
