package permission

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"rein/agent"
	"rein/internal/cmdline"
	"rein/internal/workspace"
)

// place is a path both as it was written and as it resolves.
type place struct{ written, real string }

func locate(path string) place { return place{filepath.Clean(path), workspace.Real(path)} }

// pathPattern matches what is under dir by glob, and all that is under a match.
type pathPattern struct {
	dir  string
	glob string // empty for dir itself
	// relative says that it starts at the working directory.
	relative bool
}

// foldsCase is true where file systems usually ignore letter case.
const foldsCase = runtime.GOOS == "darwin" || runtime.GOOS == "windows"

// parsePath reads the gitignore-like specifier of a Read or Edit rule. A rule
// that forbids gets every reading that its author may have meant.
func (g *Gate) parsePath(spec, anchor string, verdict agent.Verdict) (patterns []pathPattern, err error) {
	if !doublestar.ValidatePattern(spec) || spec == "" {
		return nil, errors.New(`close each [ and {, or put \ before it`)
	}
	forbids, relative := verdict != agent.Allow, false
	var dirs []string
	switch {
	case strings.HasPrefix(spec, "//"):
		dirs, spec = []string{"/"}, spec[2:]
		if drive, rest, _ := strings.Cut(spec, "/"); runtime.GOOS == "windows" && len(drive) == 1 {
			dirs, spec = []string{strings.ToUpper(drive) + `:\`}, rest
		}
	case spec == "~" || strings.HasPrefix(spec, "~/"):
		dirs, spec = []string{g.cfg.Home}, spec[1:]
	case strings.HasPrefix(spec, "/"):
		// Many write an absolute path so, but /**/x is not meant for the whole disk.
		if dirs = []string{anchor}; forbids && strings.Count(spec, "/") > 2 && !strings.HasPrefix(spec, "/*") {
			dirs = append(dirs, "/")
		}
	default:
		if dirs, relative = []string{g.cfg.Dir}, true; forbids && g.cfg.Root != g.cfg.Dir {
			dirs = append(dirs, g.cfg.Root)
		}
		name := strings.TrimSuffix(spec, "/")
		if forbids {
			name = strings.TrimSuffix(name, "/**")
		}
		if !strings.Contains(name, "/") && name != "." && name != ".." { // a bare name is found at any depth
			spec = "**/" + spec
		}
	}
	for _, dir := range dirs {
		p := newPathPattern(dir, spec)
		p.relative = relative
		if patterns = append(patterns, p); forbids {
			patterns = append(patterns, p.inWorktrees(g.cfg.Root, g.cfg.Worktrees())...)
		}
		// A link that a command could have made must not carry an allow rule elsewhere.
		writable := workspace.WithinAny(g.ws.Boundary.Writable, p.dir) || g.ws.Root != g.cfg.Root && workspace.Within(g.cfg.Root, p.dir)
		if real := workspace.Real(p.dir); real != p.dir && (forbids || !writable) {
			p.dir = real
			patterns = append(patterns, p)
		}
	}
	return patterns, nil
}

// newPathPattern moves the start of glob that has no wildcard into dir.
func newPathPattern(dir, glob string) pathPattern {
	glob = strings.Trim(path.Clean("./"+glob), "/")
	for glob != "" {
		name, rest, _ := strings.Cut(glob, "/")
		if name = unescapeGlob(name); name == "" {
			break
		}
		dir, glob = filepath.Join(dir, name), rest
	}
	return pathPattern{dir: dir, glob: glob}
}

const globSpecials = `\*?[]{}`

// unescapeGlob returns the one name that a pattern matches, or "" if it has a wildcard.
func unescapeGlob(pattern string) string {
	var name []byte
	for i := 0; i < len(pattern); i++ {
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		} else if strings.IndexByte(globSpecials, pattern[i]) >= 0 {
			return ""
		}
		name = append(name, pattern[i])
	}
	return string(name)
}

// escapeGlob returns the pattern, with forward slashes, for just this path.
func escapeGlob(path string) string { return cmdline.EscapeGlob(filepath.ToSlash(path)) }

// pathRule returns the rule that covers this path and no other.
func pathRule(tool, path string) string {
	if volume := filepath.VolumeName(path); len(volume) == 2 {
		path = "/" + strings.ToLower(volume[:1]) + path[2:]
	}
	if strings.TrimSpace(path) != path { // a rule cannot end in a space
		return ""
	}
	return tool + "(/" + escapeGlob(path) + ")"
}

// String is the pattern over absolute paths.
func (p pathPattern) String() string {
	return strings.TrimSuffix(path.Join(escapeGlob(p.dir), p.glob), "/**")
}

// matches reports whether the pattern matches the path itself, and whether it
// matches a folder above it.
func (p pathPattern) matches(name string) (itself, above bool) {
	if foldsCase {
		p.dir, p.glob, name = strings.ToLower(p.dir), strings.ToLower(p.glob), strings.ToLower(name)
	}
	if !workspace.Within(p.dir, name) {
		return false, false
	}
	rel := strings.TrimPrefix(filepath.ToSlash(name[len(p.dir):]), "/")
	if p.glob == "" || rel == "" {
		return rel == "" && (p.glob == "" || p.glob == "**"), rel != ""
	}
	for i := range len(rel) {
		if rel[i] == '/' && doublestar.MatchUnvalidated(p.glob, rel[:i]) {
			return false, true
		}
	}
	return doublestar.MatchUnvalidated(p.glob, rel), false
}

// coversPath reports whether a Read or Edit rule covers a path. As in git, an
// exception cannot reopen what is in a covered folder.
func (r *rule) coversPath(name string) bool {
	excepted := func(p pathPattern) bool { itself, _ := p.matches(name); return itself }
	return slices.ContainsFunc(r.paths, func(p pathPattern) bool {
		itself, above := p.matches(name)
		return above || itself && !slices.ContainsFunc(r.except, excepted)
	})
}

// coveredUnder returns something in the folder dir that the rule covers, or "".
func (r *rule) coveredUnder(dir string) (found string) {
	for _, p := range r.paths {
		top := dir
		if workspace.Within(dir, p.dir) {
			top = p.dir
		} else if !workspace.Within(p.dir, dir) {
			continue
		}
		_ = filepath.WalkDir(top, func(name string, entry fs.DirEntry, _ error) error { // what cannot be listed cannot be reached
			if entry != nil && r.coversPath(name) {
				found = name
				return fs.SkipAll
			}
			return nil
		})
	}
	return found
}
