package rein

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"rein/agent"
	"rein/internal/crew"
	"rein/internal/crew/subagent"
	"rein/session"
)

func (p *parts) readRoles(o Options) (err error) {
	p.roles = &subagent.Roles{Config: p.cfg, MayRead: p.gate.MayRead}
	if o.Agents != "" {
		if p.roles.Given, err = subagent.ParseRoles(o.Agents); err != nil {
			return fmt.Errorf("--agents: %w", err)
		}
	}
	return nil
}

func (s *seat) subagents() agent.Mechanism {
	return subagent.New(subagent.Options{
		AtOnce: s.tuning.subagents, Roles: s.roles, Open: s.openChild, Background: s.jobs.Start, Isolate: s.isolate, Hire: s.hire,
	})
}

// openChild is the [crew.Open] of the main agent.
func (s *seat) openChild(ctx context.Context, parent *agent.Agent, spec crew.Spec) (_ *agent.Agent, err error) {
	p, ws := *s.parts, s.ws.Fork()
	ws.Chdir(s.ws.Dir())
	if spec.Dir != "" {
		if p.site, err = s.siteAt(spec.Dir); err != nil {
			return nil, err
		}
		ws = p.ws
		ws.Boundary.Readable = append(slices.Clip(ws.Boundary.Readable), s.log.Folder())
		defer func() {
			if err != nil {
				err = errors.Join(err, ws.Close())
			}
		}()
	}
	// What a skill has ruled out for the parent is ruled out for its children.
	spec.Parent, spec.Mechanisms = parent.ID(), append(slices.Clip(spec.Mechanisms), agent.Mechanism{Name: "parent's skills", WrapTool: s.skills.WrapTool})
	child, err := p.newSeat(ws, &spec)
	if err != nil {
		return nil, err
	}
	model, err := s.providers.Beside(ctx, parent.Model(), spec.Role.Model)
	if err != nil {
		model = parent.Model()
		parent.Notify("%s runs on %s, since %s cannot be used: %v", spec.Name, model.Info().ID, spec.Role.Model, err)
	}
	if child.log, err = openChildLog(parent, spec, ws.Start); err != nil {
		return nil, err
	}
	a, err := agent.New(agent.Config{
		Model: model, Effort: cmp.Or(spec.Role.Effort, parent.Effort()), Log: child.log, Mechanisms: child.childMechanisms(), Parent: parent, Child: spec.Child,
	})
	if err == nil && spec.Resume == "" {
		if err = a.Record(agent.Born.New(spec.Child)); err != nil {
			return nil, errors.Join(err, a.Close())
		}
	}
	return a, err
}

func openChildLog(parent *agent.Agent, spec crew.Spec, dir string) (*session.Log, error) {
	store := session.Children(parent.LogPath())
	if spec.Resume == "" {
		return store.Create(dir)
	}
	return session.Open(filepath.Join(string(store), spec.Resume, filepath.Base(parent.LogPath())))
}

// ownSite closes the workspace of a child that has one to itself.
func (s *seat) ownSite() agent.Mechanism {
	if s.spec.Dir == "" {
		return agent.Mechanism{Name: "workspace"}
	}
	return agent.Mechanism{Name: "workspace", Close: func(*agent.Agent) error { return s.ws.Close() }}
}

// share returns a child's part in a mechanism of the site. In the main agent's
// checkout, that is to be told of it and held to it; its life is the main agent's.
func (s *seat) share(m agent.Mechanism) agent.Mechanism {
	if s.spec.Dir != "" {
		return m
	}
	return agent.Mechanism{Name: m.Name, Section: m.Section, WrapTool: m.WrapTool}
}

// callersTools gives a child the tools of the caller's own mechanisms, and holds
// it to their wrappers of calls. Their other seams follow one conversation.
func (s *seat) callersTools() (list []agent.Mechanism) {
	for _, m := range s.options.Mechanisms {
		list = append(list, agent.Mechanism{Name: m.Name, Tools: m.Tools, Late: m.Late, WrapTool: m.WrapTool})
	}
	return list
}
