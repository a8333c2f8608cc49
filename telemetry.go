package rein

import (
	"strings"
	"sync"

	"rein/agent"
	"rein/internal/provider"
	"rein/internal/telemetry"
	"rein/llm"
)

// watchers holds the [*telemetry.Watcher] of each open run, by its budget,
// which all of the run's agents have in common.
var watchers sync.Map

func (s *seat) telemetry() agent.Mechanism {
	if s.spec != nil {
		return s.watcher().Mechanism(&s.spec.Child)
	}
	w := telemetry.New(s.cfg, source)
	watchers.Store(s.budget, w)
	m := w.Mechanism(nil)
	m.Close = func(a *agent.Agent) error {
		watchers.Delete(s.budget)
		w.Close(a)
		return nil
	}
	return m
}

func (p *parts) watcher() *telemetry.Watcher {
	if w, ok := watchers.Load(p.budget); ok {
		return w.(*telemetry.Watcher)
	}
	return new(telemetry.Watcher) // the run has closed
}

func source(model llm.Model) (name, host string) {
	if m, ok := model.(*provider.Model); ok {
		name, _, _ = strings.Cut(m.Name, "/")
		host, _ = m.Source()
	}
	return name, host
}

// Listen is [agent.Agent.Listen]. The questions that pass through it are noted
// for the trace, as are the answers given to [Agent.Answer].
func (a *Agent) Listen(reader func(agent.Event)) {
	a.Agent.Listen(a.parts.watcher().Overhear(reader))
}

// Answer answers the question with this id. Only the first answer counts.
func (a *Agent) Answer(id string, answer agent.Answer) error {
	a.parts.watcher().Answered(id, answer)
	return a.Agent.Answer(id, answer)
}
