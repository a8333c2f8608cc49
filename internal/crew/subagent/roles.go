package subagent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/crew"
	"rein/internal/textfile"
	"rein/internal/workspace"
)

const (
	general = "general-purpose"
	// maxEntries bounds the files and folders looked at under one agents folder.
	maxEntries    = 1000
	listingBudget = 700 // bytes of the first prompt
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

// File is a file that defines a type.
type File struct {
	Path string
	Role crew.Role
	// Ignored names the fields that ask for something that rein does not do.
	Ignored []string
	// Problem says why it does not load, if it does not.
	Problem error
}

// Files returns the definitions, the strongest first.
func (r *Roles) Files() []File {
	c := r.Config
	files := r.folder(filepath.Join(config.ManagedDir(), ".claude"), false)
	for _, dir := range slices.Backward(c.ProjectDirs()) {
		if c.Only.Reads(config.FromProject) {
			files = slices.Concat(files, r.folder(filepath.Join(dir, ".rein"), true), r.folder(filepath.Join(dir, ".claude"), true))
		}
	}
	if !c.Only.Reads(config.FromUser) {
		return files
	}
	return slices.Concat(files, r.folder(c.UserDir, false), r.folder(c.ClaudeDir, false))
}

func (r *Roles) folder(dir string, inProject bool) (files []File) {
	dir, entries := filepath.Join(dir, "agents"), 0
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error { // each fault goes into files
		f := File{Path: filepath.Join(dir, path), Problem: err}
		switch entries++; {
		case textfile.Missing(err):
			return nil
		case entries > maxEntries:
			files = append(files, File{Path: f.Path, Problem: fmt.Errorf("rein looks at %d files in one agents folder at most; this one and the rest are left out", maxEntries)})
			return fs.SkipAll
		case err != nil:
		case entry.IsDir() || entry.Name()[0] == '.' || !strings.EqualFold(filepath.Ext(path), ".md"):
			return nil
		case inProject && !r.belongs(workspace.Real(f.Path)):
			f.Problem = errors.New("it leads out of the project, or to a file that may not be read")
		default:
			f.Problem = f.read()
		}
		files = append(files, f)
		return nil //nolint:nilerr // The fault is in f.
	})
	return files
}

// belongs keeps a repository from putting the user's other files into a prompt.
func (r *Roles) belongs(path string) bool {
	return workspace.Within(r.Config.Root, path) && strings.EqualFold(filepath.Ext(path), ".md") && r.MayRead(path)
}

// All returns the types in force, the user's own first.
func (r *Roles) All() []crew.Role { return r.merge(r.Files()) }

func (r *Roles) merge(files []File) (roles []crew.Role) {
	all := slices.Clone(r.Given)
	for _, f := range files {
		if f.Problem == nil {
			all = append(all, f.Role)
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

// list is All, and tells the user once of each file that does not load.
func (r *Roles) list(a *agent.Agent) []crew.Role {
	files := r.Files()
	for _, f := range files {
		if f.Problem != nil {
			r.notifyOnce(a, fmt.Sprintf("%s is left out: %v.", f.Path, f.Problem))
		}
	}
	return r.merge(files)
}

func (r *Roles) notifyOnce(a *agent.Agent, text string) {
	if _, said := r.reported.LoadOrStore(text, true); !said {
		a.Notify("%s", text)
	}
}

func named(roles []crew.Role, name string) (crew.Role, bool) {
	i := slices.IndexFunc(roles, func(role crew.Role) bool { return strings.EqualFold(role.Name, strings.TrimSpace(name)) })
	if i < 0 {
		return crew.Role{Name: name}, false
	}
	return roles[i], true
}

// spell gives a type's own name, so that a rule holds however the model writes it.
func (r *Roles) spell(name string) string {
	role, _ := named(r.All(), name)
	return role.Name
}

func (r *Roles) find(a *agent.Agent, name string) (crew.Role, error) {
	files := r.Files()
	roles := r.merge(files)
	role, ok := named(roles, name)
	for _, f := range files {
		switch {
		case !strings.EqualFold(f.Role.Name, role.Name):
		case f.Problem != nil: // a weaker file of that name could give it more than the user meant
			return role, fmt.Errorf("%s cannot be loaded: %w", f.Path, f.Problem)
		default:
			if len(f.Ignored) > 0 {
				r.notifyOnce(a, fmt.Sprintf("The agent %s runs without what rein does not support: %s.", role.Name, strings.Join(f.Ignored, ", ")))
			}
			return role, nil
		}
	}
	if !ok {
		return role, fmt.Errorf("there is no subagent type %q. The types are:\n%s", clip.Line(name, 80), listing(roles, 8<<10))
	}
	return role, nil
}

// listing gives each role a line, with as much of its description as fits.
func listing(roles []crew.Role, budget int) string {
	var lines []string
	for i, role := range roles {
		line := "- " + role.Name
		if room := budget/(len(roles)-i) - len(line); room > 20 {
			line += ": " + clip.Line(role.Description, min(room, 400))
		}
		if budget -= len(line) + 1; budget < -20 {
			return strings.Join(append(lines, fmt.Sprintf(`and %d more; the type "?" lists them`, len(roles)-i)), "\n")
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
