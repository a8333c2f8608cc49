package subagent

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/crew"
)

const (
	general = "general-purpose"
	// The first prompt has so many bytes for the types, and names no more than maxListed.
	listingBudget, maxListed = 700, 48
)

var builtIn = []crew.Role{
	{Name: general, Description: "any task"},
	{
		Name: "Explore", Description: "searches widely at little cost; read-only", Model: crew.SmallModel, ReadOnly: true,
		DisallowedTools: []string{"Write", "Edit", "TodoWrite", "Skill"},
		Prompt: "You only look: whatever would change something is refused. Search first and read only what matters, with many calls in one reply. " +
			"Stop as soon as you can answer.",
	},
}

// Roles finds the types of subagent. Files are read at each use, so that one
// written during a session works at once.
type Roles struct {
	Config *config.Config
	// MayRead says which files the model may be shown at all.
	MayRead func(path string) bool
	// Given come from the caller, and outrank files.
	Given []crew.Role

	reported sync.Map
}

// All returns the types in force, the user's own first.
func (r *Roles) All() []crew.Role { return r.merge(r.read(r.files())) }

func (r *Roles) merge(files []file) (roles []crew.Role) {
	all := slices.Clone(r.Given)
	for _, f := range files {
		if f.problem == nil {
			all = append(all, f.role)
		}
	}
	taken := map[string]bool{}
	for _, role := range append(all, builtIn...) {
		if key := strings.ToLower(role.Name); !taken[key] {
			taken[key], roles = true, append(roles, role)
		}
	}
	return roles
}

// section names the user's own types, which say when they are wanted. It reads
// no more files than the prompt could have room for.
func (r *Roles) section(a *agent.Agent) string {
	files := r.files()
	read := r.read(files[:min(len(files), maxListed)])
	r.reportFaults(a, read)
	roles, unread := r.merge(read), len(files)-len(read)
	if len(roles) == len(builtIn) && unread == 0 {
		return "Agent runs subagents; Explore searches cheaply."
	}
	return "Agent runs subagents of these types:\n" + listing(roles, unread, listingBudget)
}

func (r *Roles) reportFaults(a *agent.Agent, files []file) {
	for _, f := range files {
		if f.problem != nil {
			r.notifyOnce(a, fmt.Sprintf("%s is left out: %v.", f.path, f.problem))
		}
	}
}

func (r *Roles) notifyOnce(a *agent.Agent, text string) {
	if _, said := r.reported.LoadOrStore(text, true); !said {
		a.Notify("%s", text)
	}
}

func named(roles []crew.Role, name string) (crew.Role, bool) {
	// In lower case, as rules compare it. To EqualFold, more letters are the same.
	key := strings.ToLower(strings.TrimSpace(name))
	i := slices.IndexFunc(roles, func(role crew.Role) bool { return strings.ToLower(role.Name) == key })
	if i < 0 {
		return crew.Role{Name: name}, false
	}
	return roles[i], true
}

func (r *Roles) find(a *agent.Agent, name string) (crew.Role, error) {
	files := r.read(r.files())
	r.reportFaults(a, files)
	roles := r.merge(files)
	role, ok := named(roles, name)
	for _, f := range files {
		switch {
		case !strings.EqualFold(f.role.Name, role.Name):
		case f.problem != nil: // a weaker file of that name could give it more than the user meant
			return role, fmt.Errorf("%s cannot be loaded: %w", f.path, f.problem)
		default:
			if len(f.ignored) > 0 {
				r.notifyOnce(a, fmt.Sprintf("The agent %s runs without what rein does not support: %s.", role.Name, strings.Join(f.ignored, ", ")))
			}
			return role, nil
		}
	}
	if !ok {
		return role, fmt.Errorf("there is no subagent type %q. The types are:\n%s", clip.Line(name, 80), listing(roles, 0, 8<<10))
	}
	return role, nil
}

// listing gives each role a line, with as much of its description as fits, and
// counts those that have no room with so many others.
func listing(roles []crew.Role, others, budget int) string {
	var lines []string
	for i, role := range roles {
		line := "- " + role.Name
		if room := budget/(len(roles)-i) - len(line); room > 20 {
			line += ": " + clip.Line(role.Description, min(room, 400))
		}
		if budget -= len(line) + 1; budget < -20 {
			break
		}
		lines = append(lines, line)
	}
	if others += len(roles) - len(lines); others > 0 {
		lines = append(lines, fmt.Sprintf(`and %d more; the type "?" lists them`, others))
	}
	return strings.Join(lines, "\n")
}
