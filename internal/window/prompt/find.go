package prompt

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/textfile"
	"rein/internal/workspace"
)

const (
	maxImportHops = 4
	maxRules      = 1000             // files in one folder of rules
	maxTotal      = textfile.MaxSize // bytes of all instructions together
)

// file is an instruction file's text.
type file struct{ path, text string }

// rule is a file that applies only to the paths, under base, that match its globs.
type rule struct {
	source
	base  string
	globs []string
}

// source is a file to load. Unless it is the user's own, it and its imports
// must stay inside fence: a repository must not be able to send ~/.ssh to the model.
type source struct{ path, fence string }

// finder knows where instruction files are.
type finder struct {
	cfg      *config.Config
	mayRead  func(path string) bool
	excludes []exclusion
	policy   string          // the administrator's claudeMd setting
	reported map[string]bool // problems that the user has been told of

	// What the last findAll saw.
	rules    []rule
	searched map[string]bool // folders
}

// exclusion leaves out the files under a folder that match its globs.
type exclusion struct {
	under string // empty for anywhere
	globs []string
}

// readExcludes lets a project leave out its own files only.
func readExcludes(cfg *config.Config) (excludes []exclusion, err error) {
	for _, layer := range cfg.Layers {
		var e exclusion
		if err := layer.Get("claudeMdExcludes", &e.globs); err != nil {
			return nil, err
		}
		if layer.Scope == config.Project {
			e.under = cfg.Root
		}
		excludes = append(excludes, e)
	}
	return excludes, nil
}

func (f *finder) excluded(path string) bool {
	return !workspace.Within(f.cfg.ManagedDir, path) && slices.ContainsFunc(f.excludes, func(e exclusion) bool {
		return (e.under == "" || workspace.Within(e.under, path)) && textfile.MatchesAny(e.globs, path)
	})
}

// search is one pass over the files.
type search struct {
	*finder
	agent *agent.Agent
	files []file
	seen  map[string]bool // real paths, and texts
	size  int
}

// findAll returns the files that always apply, then those for the touched paths.
func (f *finder) findAll(a *agent.Agent, touched []string) []file {
	f.rules, f.searched = nil, map[string]bool{}
	s := &search{finder: f, agent: a, seen: map[string]bool{}}
	if f.policy != "" {
		s.files = []file{{"managed settings", f.policy}}
	}
	dirs := []string{f.cfg.ManagedDir}
	if f.cfg.Only.Reads(config.FromUser) {
		dirs = append(dirs, f.cfg.ClaudeDir, f.cfg.UserDir)
	}
	for _, dir := range dirs {
		s.named(dir, "", "AGENTS.md", "CLAUDE.md")
		s.ruleFolder(filepath.Join(dir, "rules"), f.cfg.Root, "")
	}
	s.descend("", f.cfg.Dir)
	for _, path := range touched {
		s.forPath(path)
	}
	return s.files
}

// findFor returns the files for path that are in folders not yet searched, or
// in rules that match it.
func (f *finder) findFor(a *agent.Agent, path string) []file {
	s := &search{finder: f, agent: a, seen: map[string]bool{}}
	if f.searched != nil {
		s.forPath(path)
	}
	return s.files
}

func (s *search) forPath(path string) {
	if !workspace.Within(s.cfg.Root, path) {
		if path = workspace.Real(path); !workspace.Within(s.cfg.Root, path) {
			return
		}
	}
	s.descend(s.cfg.Root, path)
	for _, r := range s.rules {
		rel, err := filepath.Rel(r.base, path)
		if err == nil && filepath.IsLocal(rel) && textfile.MatchesAny(r.globs, rel) {
			s.load(r.source, 0)
		}
	}
}

// descend searches each folder from top, or from the file system's, down to path.
func (s *search) descend(top, path string) {
	if s.searched[path] {
		return
	}
	if parent := filepath.Dir(path); path != top && parent != path {
		s.descend(top, parent)
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return
	}
	s.searched[path] = true
	fence := s.cfg.Root
	if workspace.Within(path, s.cfg.Root) {
		fence = path
	}
	if s.cfg.Only.Reads(config.FromProject) {
		s.shared(path, fence)
	}
	if s.cfg.Only.Reads(config.FromLocal) {
		s.named(path, fence, "CLAUDE.local.md")
	}
}

// shared loads the files of a folder that are for everyone who works in it.
func (s *search) shared(path, fence string) {
	s.named(path, fence, "AGENTS.md", "CLAUDE.md")
	for _, name := range []string{".claude", ".rein"} {
		if dir := filepath.Join(path, name); dir != s.cfg.ClaudeDir && exists(dir) {
			s.named(dir, fence, "AGENTS.md", "CLAUDE.md")
			s.ruleFolder(filepath.Join(dir, "rules"), path, fence)
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// named loads the files with these names in dir, as people spell them. Listing
// the folder would find every spelling, but it may be huge.
func (s *search) named(dir, fence string, names ...string) {
	for _, name := range names {
		lower := strings.ToLower(name)
		for _, spelling := range []string{name, lower, name[:1] + lower[1:], strings.ToUpper(name)} {
			if path := filepath.Join(dir, spelling); exists(path) {
				s.load(source{path, fence}, 0)
				break
			}
		}
	}
}

func (s *search) ruleFolder(dir, base, fence string) {
	if !exists(dir) {
		return
	}
	real, count := workspace.Real(dir), 0
	if s.seen[real] {
		return
	}
	if fence != "" && !workspace.Within(fence, real) && !workspace.Within(s.cfg.ClaudeDir, real) {
		s.report(fmt.Errorf("the rules in %s are left out: the folder is outside the project. Link it from ~/.claude/rules if you want them", real))
		return
	}
	s.seen[real] = true
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error { // ends with SkipAll at worst
		path := filepath.Join(dir, name)
		isRule := strings.EqualFold(filepath.Ext(name), ".md")
		if err == nil && !isRule && entry.Type()&fs.ModeSymlink != 0 { // people share rules by linking a folder
			s.ruleFolder(path, base, fence)
		}
		if err != nil || entry.IsDir() || !isRule {
			return nil //nolint:nilerr // No folder means no rules.
		}
		if count++; count > maxRules {
			s.report(fmt.Errorf("%s has more than %d rules; the rest are left out", dir, maxRules))
			return fs.SkipAll
		}
		text, ok := s.read(source{path, fence})
		fields, _, err := textfile.FrontMatter(text)
		if err != nil {
			s.report(fmt.Errorf("%s: %w; the rule applies to all files until that is mended", path, err))
		}
		if globs := fields.List("paths"); len(globs) > 0 {
			s.rules = append(s.rules, rule{source{path, fence}, base, globs})
		} else if ok {
			s.load(source{path, fence}, 0)
		}
		return nil
	})
}
