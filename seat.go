package rein

import (
	"context"
	"slices"

	"rein/agent"
	"rein/internal/crew"
	"rein/internal/crew/cron"
	"rein/internal/crew/job"
	"rein/internal/crew/subagent"
	"rein/internal/guard/permission"
	"rein/internal/window/plan"
	"rein/internal/window/prompt"
	"rein/internal/window/skill"
	"rein/internal/workspace"
	"rein/session"
)

// seat is one agent's place in a run: the parts, and what is its alone.
type seat struct {
	*parts
	ws                   *workspace.Workspace // with its own working directory
	log                  *session.Log
	spec                 *crew.Spec // nil for the main agent
	instructions, skills agent.Mechanism
	jobs                 *job.Table
	timetable            *cron.Timetable
}

func (p *parts) newSeat(ws *workspace.Workspace, spec *crew.Spec) (s *seat, err error) {
	s = &seat{parts: p, ws: ws, spec: spec, jobs: job.New(p.options.Standby && spec == nil, p.checkpoints)}
	if s.instructions, err = prompt.Instructions(p.cfg, ws, p.gate.MayRead); err != nil {
		return nil, err
	}
	s.skills = skill.New(p.cfg, ws, skill.Options{MayRead: p.gate.MayRead, Allow: p.gate.AllowForTurn, Matches: p.gate.Matches, OpenModel: p.openModel})
	return s, nil
}

func (s *seat) planMode() agent.Mechanism {
	return plan.Mode(plan.Modes{
		Planning: func() bool { return s.gate.Mode() == permission.Plan },
		Enter:    func() error { return s.gate.SetMode(permission.Plan) },
		Leave:    s.gate.LeavePlan,
	})
}

// withPermittedTools takes out the tools that a deny rule or the agent's role rules out.
func (s *seat) withPermittedTools(list []agent.Mechanism) []agent.Mechanism {
	permitted := func(tools []*agent.Tool) []*agent.Tool {
		return slices.DeleteFunc(slices.Clone(tools), func(t *agent.Tool) bool {
			return s.gate.Removes(t.Name) || s.spec != nil && !subagent.Has(s.spec.Role, t.Name)
		})
	}
	for i, m := range list {
		list[i].Tools = permitted(m.Tools)
		if m.Late != nil {
			list[i].Late = func(ctx context.Context, name string) []*agent.Tool { return permitted(m.Late(ctx, name)) }
		}
	}
	return list
}
