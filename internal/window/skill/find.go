package skill

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/config"
	"rein/internal/textfile"
	"rein/internal/workspace"
)

const (
	maxSkills = 2000 // files, and folders looked into
	maxDepth  = 4    // of folders under skills or commands
)

// ErrShadowed is the problem of a skill whose name a stronger one has.
var ErrShadowed = errors.New("another of the same name comes first")

// finder knows where skills are. A file that has not changed is not read again.
type finder struct {
	cfg     *config.Config
	mayRead func(path string) bool
	hidden  []string        // real paths that the settings hide from the model
	heads   map[string]Head // by real path
	checked map[string]bool // the answers of mayRead
}

func newFinder(cfg *config.Config, mayRead func(path string) bool) *finder {
	return &finder{cfg: cfg, mayRead: mayRead, checked: map[string]bool{}}
}

func (f *finder) readable(path string) bool {
	if _, asked := f.checked[path]; !asked {
		f.checked[path] = f.mayRead(path)
	}
	return f.checked[path]
}

// List returns every skill and command file by name, with those that do not load.
func List(cfg *config.Config) []Skill {
	return newFinder(cfg, func(string) bool { return true }).findAll()
}

// Grants returns what in the project's skills needs the user's trust.
func Grants(cfg *config.Config) []config.Grant {
	var grants []config.Grant
	for _, s := range List(cfg) {
		if g, needed := s.Grant(cfg); needed {
			grants = append(grants, g)
		}
	}
	return grants
}

// Grant returns what in the skill needs the user's trust, if anything does.
func (s *Skill) Grant(cfg *config.Config) (g config.Grant, needed bool) {
	if s.Problem != nil || !s.foreign {
		return g, false
	}
	d, err := read(s.Path)
	if err != nil {
		return g, false
	}
	return s.grant(cfg.Root, d)
}

func read(path string) (document, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return document{}, err
	}
	return parse(text)
}

// findAll looks from the strongest folder to the weakest. The user's come
// before the project's, so that a repository cannot stand in for a command
// that the user knows.
func (f *finder) findAll() []Skill {
	w := walk{finder: f, seen: map[string]bool{}}
	c := f.cfg
	w.source(filepath.Join(c.ManagedDir, ".claude"))
	if c.Only.Reads(config.FromUser) {
		for _, dir := range []string{c.UserDir, c.ClaudeDir, filepath.Join(c.Home, ".agents")} {
			w.source(dir)
		}
	}
	w.fenced = true
	for dir := c.Dir; workspace.Within(c.Root, dir); dir = filepath.Dir(dir) {
		if dir != c.Home && c.Only.Reads(config.FromProject) {
			for _, name := range []string{".rein", ".claude", ".agents"} {
				w.source(filepath.Join(dir, name))
			}
		}
		if dir == c.Root {
			break
		}
	}
	f.describeAll(w.found)
	w.found = overridden(c, w.found)
	first := map[string]string{}
	for i, s := range w.found {
		if key := strings.ToLower(s.Name); s.Problem == nil && first[key] != "" {
			w.found[i].Problem = fmt.Errorf("%w: %s", ErrShadowed, first[key])
		} else if s.Problem == nil {
			first[key] = s.Path
		}
	}
	slices.SortStableFunc(w.found, func(a, b Skill) int { return strings.Compare(a.Name, b.Name) })
	return w.found
}

// walk is one pass over the folders.
type walk struct {
	*finder
	fenced bool // the folders are the project's, and links must stay inside it
	found  []Skill
	seen   map[string]bool // real paths
}

// place is a file or a folder, by the path that led to it and by its real one.
type place struct {
	path, real string
	dir        bool
}

func (p place) child(entry fs.DirEntry) place {
	c := place{filepath.Join(p.path, entry.Name()), filepath.Join(p.real, entry.Name()), entry.IsDir()}
	if !c.dir && !entry.Type().IsRegular() { // a link, or on Windows a junction
		info, err := os.Stat(c.path)
		c.real, c.dir = workspace.Real(c.path), err == nil && info.IsDir()
	}
	return c
}

func (w *walk) source(dir string) {
	for _, name := range []string{"skills", "commands"} {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			continue
		}
		switch top := (place{path, workspace.Real(path), true}); {
		case slices.Contains(w.hidden, top.real) || slices.Contains(w.hidden, workspace.Real(dir)):
			// Only by name: to hide the whole home is not to give up one's skills.
		case name == "skills":
			w.skills(top, 0)
		default:
			w.commands(top, "", 0)
		}
	}
}

// skills finds the folders that hold a SKILL.md. Other folders group them.
func (w *walk) skills(dir place, depth int) {
	name := filepath.Base(dir.path)
	if info, err := os.Lstat(filepath.Join(dir.path, "SKILL.md")); err == nil && depth > 0 { // quicker than a listing
		w.add(name, dir.child(fs.FileInfoToDirEntry(info)))
		return
	}
	entries := w.enter(dir, depth)
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), "SKILL.md") }); i >= 0 && depth > 0 {
		w.add(name, dir.child(entries[i]))
		return
	}
	for _, entry := range entries {
		if c := dir.child(entry); c.dir {
			w.skills(c, depth+1)
		}
	}
}

// commands finds Markdown files. One in a folder is named folder:file.
func (w *walk) commands(dir place, prefix string, depth int) {
	for _, entry := range w.enter(dir, depth) {
		c, ext := dir.child(entry), filepath.Ext(entry.Name())
		if c.dir {
			w.commands(c, prefix+entry.Name()+":", depth+1)
		} else if strings.EqualFold(ext, ".md") {
			w.add(prefix+strings.TrimSuffix(entry.Name(), ext), c)
		}
	}
}

// enter lists a folder that may be looked into, without its hidden entries.
func (w *walk) enter(dir place, depth int) []fs.DirEntry {
	if depth > maxDepth || !w.admit(filepath.Base(dir.path), dir) {
		return nil
	}
	entries, err := os.ReadDir(dir.path)
	if err != nil {
		w.found = append(w.found, Skill{Name: filepath.Base(dir.path), Path: dir.path, Problem: err})
	}
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name()[0] == '.' })
}

// admit reports whether p is new to the walk and within its bounds.
func (w *walk) admit(name string, p place) bool {
	key := p.real
	if !p.dir {
		key += "/" + name // a link may give a file a second name
	}
	if w.seen[key] || len(w.seen) > maxSkills {
		return false
	}
	w.seen[key] = true
	var problem error
	switch {
	case len(w.seen) > maxSkills:
		problem = fmt.Errorf("rein looks at %d skills and folders at most; this one and the rest are left out", maxSkills)
	case w.fenced && !workspace.Within(w.cfg.Root, p.real):
		problem = errors.New("it is a link that leads out of the project; if you want it, link to it from your own skills")
	case w.fenced && !p.dir && !strings.EqualFold(filepath.Ext(p.real), ".md"):
		problem = errors.New("it is a link to a file that is not Markdown")
	case w.fenced && !p.dir && !w.readable(p.real):
		problem = errors.New("a permission rule keeps it from being read")
	default:
		return true
	}
	w.found = append(w.found, Skill{Name: name, Path: p.path, Problem: problem})
	return false
}

func (w *walk) add(name string, file place) {
	name = strings.Join(strings.Fields(name), "-") // it must be one word after a slash
	if !w.admit(name, file) {
		return
	}
	// The user's own link into the project leads to what the project says.
	inProject := workspace.Within(w.cfg.Root, file.real) && !workspace.Within(w.cfg.Root, w.cfg.Home) &&
		!workspace.Within(w.cfg.ClaudeDir, w.cfg.Root) && !workspace.Within(w.cfg.UserDir, w.cfg.Root)
	s := Skill{Name: name, Path: file.path, real: file.real, foreign: w.fenced || inProject}
	if info, err := os.Stat(file.path); err != nil {
		s.Problem = err
	} else {
		s.Stamp = fmt.Sprintf("%x-%x", info.Size(), info.ModTime().UnixNano())
	}
	w.found = append(w.found, s)
}
