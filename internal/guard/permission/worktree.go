package permission

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"rein/agent"
	"rein/internal/cmdline"
	"rein/internal/config"
	"rein/internal/workspace"
)

// In returns the gate for children that work in the worktree ws. It shares g's
// rules, mode, approvals and turn to ask, so o's flags have no effect. What
// is in the worktree is the children's own to destroy, and nothing else has an undo.
func (g *Gate) In(ws *workspace.Workspace, o Options) *Gate {
	o.Mode, o.Allow, o.Deny, o.AllowNet = g.o.Mode, g.o.Allow, g.o.Deny, g.o.AllowNet
	o.Uncaptured = func(_ context.Context, path string) []string {
		if workspace.Within(ws.Root, path) || !exists(path) {
			return nil
		}
		return []string{path}
	}
	return &Gate{o: o, ws: ws, parent: g, policy: g.policy}
}

// Readable returns [Gate.MayRead] for a checkout that has no gate.
func Readable(cfg *config.Config, o Options) (mayRead func(path string) bool, err error) {
	ws := cfg.Workspace()
	if ws.Boundary, err = cfg.Boundary(nil); err != nil {
		return nil, err
	}
	g, err := New(cfg, ws, o)
	if err != nil {
		return nil, err
	}
	return g.MayRead, nil
}

// JudgeGiven says why a command from the user's settings, to be run at the top
// of the checkout, may not run, or returns "". In the sandbox only a rule or plan
// mode stops it; with none, it must be allowed as the model's would.
func (g *Gate) JudgeGiven(ctx context.Context, command string) (refusal string) {
	j := g.newJudge(ctx, "Bash", agent.Effects{Command: command, Dir: g.ws.Root})
	if j.call(); j.confined() {
		j.findings = slices.DeleteFunc(j.findings, finding.yields)
	}
	switch rules := j.cure(); {
	case j.verdict() == agent.Allow:
		return ""
	case rules != nil:
		return j.why() + ". The user can allow it with " + flagsFor(rules)
	default:
		return j.why()
	}
}

// isForeign reports whether a child in a worktree must keep its hands off path
// in any mode: it is in the user's checkout or in another worktree.
func (g *Gate) isForeign(path string) bool {
	return g.parent != nil && !workspace.Within(g.ws.Root, path) && workspace.WithinAny([]string{g.cfg.Root, g.cfg.Worktrees()}, path)
}

// opens reports whether an allow rule covers path. In a worktree, a rule about
// the project is about the worktree instead; one that spells out the whole path
// is about both.
func (g *Gate) opens(r *rule, path string) bool {
	project, here := g.cfg.Root, g.ws.Root
	switch {
	case here == project:
	case workspace.Within(here, path):
		return r.coversPath(path) || r.coversPath(config.Twin(path, here, project)) ||
			g.parent != nil && r.coversPath(config.Twin(path, here, g.parent.ws.Root))
	case workspace.Within(project, path) && !strings.HasPrefix(r.spec, "//") && !strings.HasPrefix(r.spec, "~"):
		return false
	}
	return r.coversPath(path)
}

// inWorktrees returns patterns that match, in each worktree in folder, what p
// matches in the project.
func (p pathPattern) inWorktrees(project, folder string) (patterns []pathPattern) {
	var globs []string
	switch {
	case workspace.Within(project, p.dir):
		globs = []string{path.Join(escapeGlob(p.dir[len(project):]), p.glob)}
	case workspace.Within(p.dir, project):
		globs = remainders(p.glob, strings.Trim(filepath.ToSlash(project[len(p.dir):]), "/"))
	}
	slices.Sort(globs)
	for _, glob := range slices.Compact(globs) {
		if glob != p.glob || !workspace.Within(p.dir, folder) || !strings.HasPrefix(glob, "**") { // else p matches there as it is
			patterns = append(patterns, pathPattern{dir: folder, glob: path.Join("*", glob), relative: p.relative})
		}
	}
	return patterns
}

// remainders returns what may be left of glob once it has matched the folders in dir.
func remainders(glob, dir string) []string {
	if glob == "" || dir == "" {
		return []string{glob}
	}
	first, rest, _ := strings.Cut(glob, "/")
	name, below, _ := strings.Cut(dir, "/")
	switch {
	case first == "**":
		return append(remainders(rest, dir), remainders(glob, below)...)
	case doublestar.MatchUnvalidated(first, name):
		return remainders(rest, below)
	default:
		return nil
	}
}

// ownHistory reports whether all that a part risks is the history of a branch
// that is the agent's alone.
func (j *judge) ownHistory(part cmdline.Part) bool {
	movesBranch := func(spelling string) bool {
		words := strings.Fields(spelling)
		return len(words) > 1 && words[0] == "git" && slices.Contains([]string{"commit", "rebase", "reset"}, words[1])
	}
	holds := j.gate.o.HoldsBranch
	// After cd or -C, it may be another repository's, in an added folder.
	return holds != nil && strings.HasSuffix(part.Risk, "history") && slices.ContainsFunc(part.Aliases, movesBranch) &&
		len(j.gate.ws.Boundary.Writable) == 1 && j.confined() && holds(j.ctx)
}
