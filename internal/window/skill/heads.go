package skill

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"rein/internal/jsonx"
)

const (
	// manySkills is the number from which one stored file is worth having:
	// reading it is quicker than reading theirs.
	manySkills   = 16
	headsVersion = 1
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
