package skill

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"rein/internal/config"
	"rein/internal/jsonx"
)

const (
	// manySkills is the number from which one stored file is worth having:
	// reading it is quicker than reading theirs.
	manySkills   = 16
	headsVersion = 2
)

// storedHeads is only a cache. If it is missing, torn or of another version,
// the skills are read again.
type storedHeads struct {
	Version int             `json:"version"`
	Heads   map[string]Head `json:"heads"`
}

// describeAll gives each skill its head, from its file if that is new or changed.
func (f *finder) describeAll(skills []Skill) {
	cache := filepath.Join(f.cfg.ProjectState, "skills.json")
	if f.heads == nil && len(skills) >= manySkills {
		var stored storedHeads
		if text, err := os.ReadFile(cache); err == nil && json.Unmarshal(text, &stored) == nil && stored.Version == headsVersion {
			f.heads = stored.Heads
		}
	}
	var unread []*Skill
	for i, s := range skills {
		if head, ok := f.heads[s.real]; ok && head.Stamp == s.Stamp {
			skills[i].Head = head
		} else if s.Problem == nil {
			unread = append(unread, &skills[i])
		}
	}
	if readAll(unread); !slices.ContainsFunc(unread, func(s *Skill) bool { return s.Problem == nil }) {
		return
	}
	f.heads = make(map[string]Head, len(skills))
	for _, s := range skills {
		if s.Problem == nil {
			f.heads[s.real] = s.Head
		}
	}
	if len(skills) >= manySkills && os.MkdirAll(f.cfg.ProjectState, 0o700) == nil {
		_ = os.WriteFile(cache, jsonx.Line(storedHeads{headsVersion, f.heads}), 0o600) // not worth a wait for the disk, nor an error
	}
}

func readAll(skills []*Skill) {
	var readers sync.WaitGroup
	for share := range slices.Chunk(skills, 1+len(skills)/runtime.GOMAXPROCS(0)) {
		readers.Go(func() {
			for _, s := range share {
				d, err := read(s.Path)
				if s.Problem = err; err == nil {
					s.Problem = s.describe(d)
				}
			}
		})
	}
	readers.Wait()
}

// overridden applies the skillOverrides of every settings file. Each can only hide.
func overridden(cfg *config.Config, skills []Skill) []Skill {
	for _, l := range cfg.Layers {
		var overrides map[string]string
		err := l.Get("skillOverrides", &overrides)
		states := map[string]string{}
		for name, state := range overrides {
			states[strings.ToLower(name)] = strings.ToLower(state)
		}
		for i := range skills {
			s := &skills[i]
			switch s.Problem = cmp.Or(s.Problem, err); cmp.Or(states[strings.ToLower(s.Name)], states[strings.ToLower(s.Alias)], "on") {
			case "on":
			case "name-only":
				s.Description = ""
			case "user-invocable-only":
				s.ForModel = false
			default:
				s.off = true
			}
		}
	}
	return slices.DeleteFunc(skills, func(s Skill) bool { return s.off })
}
