// Package skill loads skills and command files when they are asked for: by the
// model with the Skill tool, or by the user with /name. Until then the model
// sees only what each is for.
package skill

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/workspace"
	"rein/llm"
	"rein/session"
)

const (
	name     = "skills"
	toolName = "Skill"
)

// Options are what skills need from the rest of rein.
type Options struct {
	// MayRead says which files the model may be shown at all.
	MayRead func(path string) bool
	// Allow pre-approves permission rules until the user's next input.
	Allow func(rules []string) error
	// Matches reports whether a permission rule covers any part of a call.
	Matches func(rule string, call *agent.Call) (bool, error)
	// OpenModel returns the model with this name.
	OpenModel func(name string) (llm.Model, error)
}

// offered maps the skills that the model has been told of to their versions.
const offered session.Kind[map[string]version] = "skills"

type version struct {
	About string `json:"about"` // a digest of the description
	File  string `json:"file"`
}

type skills struct {
	Options
	cfg *config.Config
	ws  *workspace.Workspace

	mu       sync.Mutex // tools run beside Observe
	finder   *finder
	found    []Skill
	stale    bool            // the files may differ from what the model was told
	reported map[string]bool // what the user has been told
	told     map[string]version
	awake    map[string]bool // the skills whose paths no longer keep them unlisted
	loaded   []loaded        // the oldest first
	turn     turn
}

// New returns the mechanism.
func New(cfg *config.Config, ws *workspace.Workspace, o Options) agent.Mechanism {
	s := &skills{Options: o, cfg: cfg, ws: ws, finder: newFinder(cfg, o.MayRead), stale: true, awake: map[string]bool{}, reported: map[string]bool{}}
	s.finder.hidden = ws.Boundary.Secret
	tool := agent.NewTool(toolName, "Load a skill's instructions, then follow them.", s.toolEffects, s.runTool)
	tool.Spare = true
	tool.Listed = func(llm.Info) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return slices.ContainsFunc(s.found, forModel)
	}
	return agent.Mechanism{
		Name: name, Tools: []*agent.Tool{tool}, Section: s.section, Observe: s.observe, Input: s.slashCommand,
		BeforeStep: s.beforeStep, Keep: s.keep, WrapModel: s.setEffort, WrapTool: s.watch,
	}
}

func forModel(s Skill) bool { return s.Problem == nil && s.ForModel }
func forUser(s Skill) bool  { return s.Problem == nil && s.ForUser }

func only(skills []Skill, keep func(Skill) bool) []Skill {
	return slices.DeleteFunc(slices.Clone(skills), func(s Skill) bool { return !keep(s) })
}

// look finds the skills as they are now, and names those that do not load.
func (s *skills) look(a *agent.Agent) []Skill {
	s.mu.Lock()
	found := s.finder.findAll()
	s.found, s.stale = found, true // until the model is told of it
	s.mu.Unlock()
	for _, skill := range found {
		if skill.Problem != nil && !errors.Is(skill.Problem, ErrShadowed) {
			s.notifyOnce(a, "%s is left out: %v.", skill.Path, skill.Problem)
		}
	}
	return found
}

func (s *skills) notifyOnce(a *agent.Agent, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	s.mu.Lock()
	said := s.reported[text]
	s.reported[text] = true
	s.mu.Unlock()
	if !said {
		a.Notify("%s", text)
	}
}

// offer returns the skills that the model can load, and their versions.
func (s *skills) offer(a *agent.Agent) ([]Skill, map[string]version) {
	found, hasTool := s.look(a), a.Tool(toolName) != nil
	s.mu.Lock()
	usable := only(found, func(skill Skill) bool { return hasTool && forModel(skill) && !s.sleeps(skill) })
	s.stale = false
	s.mu.Unlock()
	versions := make(map[string]version, len(usable))
	for _, skill := range usable {
		digest := sha256.Sum256([]byte(skill.Hint + skill.Description))
		versions[skill.Name] = version{fmt.Sprintf("%.4x", digest), skill.Stamp}
	}
	return usable, versions
}

func (s *skills) section(_ context.Context, a *agent.Agent) (string, []*session.Record, error) {
	usable, versions := s.offer(a)
	if len(usable) == 0 {
		return "", nil, nil
	}
	text := "# Skills\nWhen one fits the task, load it with Skill before you start.\n" + listing(usable, promptBudget)
	return text, []*session.Record{offered.New(versions)}, nil
}

func (s *skills) observe(r *session.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if versions, ok := offered.Of(r); ok {
		s.told = versions
		for name := range versions {
			s.awake[name] = true
		}
	}
	if l, ok := wasLoaded.Of(r); ok {
		s.loaded = append(slices.DeleteFunc(s.loaded, func(old loaded) bool { return old.Name == l.Name }), l)
		s.turn.add(l.Terms)
	}
	switch {
	case r.Epoch != nil:
		if s.told = nil; r.Epoch.Drop > 0 {
			s.loaded = stillShown(s.loaded, r.Epoch.Lead)
		}
	case r.From == session.FromUser && len(r.Message.Content) > 0: // /compact leaves none
		s.turn.end()
	case r.Type == string(agent.Stopped):
		s.turn.pause()
		s.stale = true
	}
}

func (s *skills) beforeStep(_ context.Context, a *agent.Agent) ([]*session.Record, error) {
	s.switchModel(a)
	s.mu.Lock()
	stale, told, inUse := s.stale, s.told, slices.Clone(s.loaded)
	s.mu.Unlock()
	if !stale {
		return nil, nil
	}
	usable, now := s.offer(a)
	if maps.Equal(now, told) {
		return nil, nil
	}
	records := []*session.Record{offered.New(now)}
	if text := news(usable, told, now, inUse); text != "" {
		records = append(records, agent.Note(name, text))
	}
	return records, nil
}

// news says what the model must know of the change from told to now, or "".
func news(usable []Skill, told, now map[string]version, inUse []loaded) string {
	var lines, gone []string
	if fresh := only(usable, func(s Skill) bool { return now[s.Name].About != told[s.Name].About }); len(fresh) > 0 {
		lines = append(lines, `These skills are new or changed. The Skill tool loads one, even if it is not in your list: {"skill": NAME, "args": TEXT}.`,
			listing(fresh, 2*promptBudget))
	}
	for _, l := range inUse {
		if v, ok := now[l.Name]; ok && v.File != told[l.Name].File && v.File != l.File {
			lines = append(lines, "The skill "+l.Name+" has changed since it was loaded. Load it again before you next use it.")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(told)) {
		if _, ok := now[name]; !ok {
			gone = append(gone, name)
		}
	}
	if len(gone) > 0 {
		lines = append(lines, "These skills are gone: "+clip.Line(strings.Join(gone, ", "), promptBudget))
	}
	return strings.Join(lines, "\n")
}
