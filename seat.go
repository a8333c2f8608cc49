package rein

import (
	"rein/agent"
	"rein/internal/crew"
	"rein/internal/window/prompt"
	"rein/internal/window/skill"
	"rein/internal/workspace"
	"rein/llm"
	"rein/session"
)

// seat is one agent's place in a run: the parts, and what is its alone.
type seat struct {
	*parts
	ws                   *workspace.Workspace // with its own working directory
	log                  *session.Log
	spec                 *crew.Spec // nil for the main agent
	instructions, skills agent.Mechanism
	jobParts
}

func (p *parts) newSeat(ws *workspace.Workspace, spec *crew.Spec) (s *seat, err error) {
	s = &seat{parts: p, ws: ws, spec: spec}
	if s.instructions, err = prompt.Instructions(p.cfg, ws, p.gate.MayRead); err != nil {
		return nil, err
	}
	s.skills = skill.New(p.cfg, ws, skill.Options{MayRead: p.gate.MayRead, Allow: p.gate.AllowForTurn, Matches: p.gate.Matches,
		OpenModel: func(name string) (llm.Model, error) { return openModel(p.cfg, name) }})
	return s, nil
}
