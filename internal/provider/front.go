package provider

import (
	"rein/agent"
	"rein/session"
)

// Serve makes m the agent's model, and the one that its session resumes with.
// No run may be under way.
func (m *Model) Serve(a *agent.Agent) error {
	a.SetModel(m)
	return a.Record(usedModel.New(m.Name))
}

// Used returns the name of the model that a session goes on with, if r says so.
func Used(r *session.Record) (name string, ok bool) { return usedModel.Of(r) }
