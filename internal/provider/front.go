package provider

import "rein/agent"

// Serve makes m the agent's model, and the one that its session resumes with.
// No run may be under way.
func (m *Model) Serve(a *agent.Agent) error {
	a.SetModel(m)
	return a.Record(usedModel.New(m.Name))
}
