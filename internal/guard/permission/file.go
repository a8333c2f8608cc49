package permission

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/workspace"
)

// This file holds rein's own tools, which run unconfined, to the boundary that
// the sandbox holds commands to.

// zone is where a place stands. A link leads out of no guarded zone.
func (g *Gate) zone(p place) workspace.Zone {
	zone := g.ws.Boundary.Zone(p.real)
	if p.written != p.real {
		if z := g.ws.Boundary.Zone(p.written); z == workspace.Secret || z == workspace.Protected && zone != workspace.Secret {
			return z
		}
	}
	// A process's folder shows its environment and memory, rein's own included.
	if rest, ok := strings.CutPrefix(p.real, "/proc/"); ok && rest != "" && '0' <= rest[0] && rest[0] <= '9' {
		return workspace.Secret
	}
	return zone
}

// writeZone is zone with what matters only to writing.
func (g *Gate) writeZone(p place) workspace.Zone {
	zone := g.zone(p)
	if zone != workspace.Outside {
		return zone
	}
	if workspace.Within(g.cfg.UserDir, p.real) || workspace.Within(g.cfg.ClaudeDir, p.real) || workspace.Within(g.cfg.StateDir, p.real) {
		return workspace.Protected
	}
	if temp, err := g.ws.Temp(); err == nil && workspace.Within(temp, p.real) {
		return workspace.Writable
	}
	return zone
}

// show is a place for a person: short, and with its target if it is a link.
func (j *judge) show(p place) string {
	if p.written != p.real {
		return fmt.Sprintf("%s (a link to %s)", j.gate.ws.Rel(p.written), p.real)
	}
	return j.gate.ws.Rel(p.real)
}

// limitPath applies the deny and ask rules. What must not be read must not be
// changed either.
func (j *judge) limitPath(p place, writes bool) {
	for _, r := range j.limits {
		if (r.tool == readTool && (!writes || r.Verdict == agent.Deny) || r.tool == editTool && writes) &&
			(r.coversPath(p.real) || p.written != p.real && r.coversPath(p.written)) {
			j.limit(r, j.show(p))
		}
	}
}

// pathAllowed reports whether a rule for tool covers the place. In a guarded
// zone the rule must name the file, or point into such a zone:
// Read(~/**) opens no key.
func (j *judge) pathAllowed(tool string, p place, zone workspace.Zone) bool {
	guarded := zone == workspace.Secret || zone == workspace.Protected
	pointed := func(pattern pathPattern) bool {
		dir := pattern.dir
		if workspace.Within(j.gate.ws.Root, p.real) {
			dir = config.Twin(dir, j.gate.cfg.Root, j.gate.ws.Root)
		}
		return pattern.glob == "**/"+filepath.Base(p.real) || j.gate.writeZone(place{dir, dir}) == zone || dir == p.real
	}
	return j.allowRule(func(r *rule) bool {
		if r.spec == "" {
			return !guarded && (r.tool == tool || j.effects.Command == "" && r.names(j.tool))
		}
		return (r.tool == tool || r.tool == editTool) && j.gate.opens(r, p.real) && (!guarded || slices.ContainsFunc(r.paths, pointed))
	}) != nil
}

func (j *judge) read(p place) {
	j.limitPath(p, false)
	j.secret(p)
}

func (j *judge) secret(p place) {
	if j.gate.zone(p) == workspace.Secret && !j.pathAllowed(readTool, p, workspace.Secret) {
		j.ask(pathRule("Read", p.real), "%s may hold keys or logins", j.show(p))
	}
}

func (j *judge) write(p place) {
	j.limitPath(p, true)
	if j.gate.isForeign(p.real) {
		j.add(finding{verdict: agent.Deny, why: fmt.Sprintf("%s is not in your worktree, %s", j.show(p), j.gate.ws.Root)})
	}
	zone := j.gate.writeZone(p)
	if j.mode == Bypass || j.mode == Plan || j.pathAllowed(editTool, p, zone) {
		return
	}
	rule := pathRule("Edit", p.real)
	switch {
	case zone == workspace.Secret:
		j.ask(rule, "%s may hold keys or logins", j.show(p))
	case zone == workspace.Protected:
		j.ask(rule, "%s is protected: what is written there can run later, outside the sandbox", j.show(p))
	case zone == workspace.Outside:
		j.ask(rule, "%s is outside the project", j.show(p))
	case j.mode != Sandbox && j.mode != AcceptEdits:
		j.ask(rule, "%s mode asks before %s is changed", j.mode, j.show(p))
		fallthrough
	default:
		j.loss(p.real, rule)
	}
}

// loss asks before what is at or under path is destroyed, if undo could not
// bring it back.
func (j *judge) loss(path, rule string) {
	if !exists(path) {
		return
	}
	var lost []string
	b := j.gate.ws.Boundary
	for _, dir := range slices.Concat(b.Writable, b.Repositories) {
		target := path
		if workspace.Within(path, dir) {
			target = dir
		} else if !workspace.Within(dir, path) {
			continue
		}
		git := filepath.Join(dir, ".git")
		if slices.Contains(b.Repositories, dir) {
			git = dir
		}
		if workspace.Within(git, target) && strings.HasSuffix(target, ".lock") {
			continue
		}
		if (workspace.Within(target, git) || workspace.Within(git, target)) && exists(git) {
			lost = append(lost, git)
		}
		lost = append(lost, j.gate.o.Uncaptured(j.ctx, target)...)
	}
	if len(lost) == 0 {
		return
	}
	const shown = 5
	names := make([]string, min(len(lost), shown))
	for i := range names {
		names[i] = j.gate.ws.Rel(lost[i])
	}
	if len(lost) > shown {
		names = append(names, "and more")
	}
	j.add(finding{verdict: agent.Ask, why: "undo could not bring back " + strings.Join(names, ", "), rule: rule, once: true})
}
