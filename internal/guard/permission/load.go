package permission

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/textfile"
)

// ruleList is the rules that one source has for one verdict.
type ruleList struct {
	verdict        agent.Verdict
	texts          []string
	source, anchor string
	managed        bool
}

// loadRules reads the settings and the flags.
func (g *Gate) loadRules() error {
	lists := []ruleList{
		{verdict: agent.Deny, texts: textfile.Words(g.o.Deny...), source: "--disallowedTools", anchor: g.cfg.Dir},
		{verdict: agent.Allow, texts: textfile.Words(g.o.Allow...), source: "--allowedTools", anchor: g.cfg.Dir},
		{verdict: agent.Allow, texts: netRules(g.o.AllowNet), source: "--allow-net"},
	}
	for _, l := range slices.Backward(g.cfg.Layers) {
		for _, key := range []struct {
			name    string
			verdict agent.Verdict
			rules   func([]string) []string
		}{
			{"permissions.deny", agent.Deny, slices.Clip[[]string]},
			{"permissions.ask", agent.Ask, slices.Clip[[]string]},
			{"permissions.allow", agent.Allow, slices.Clip[[]string]},
			{"sandbox.network.deniedDomains", agent.Deny, netRules},
			{"sandbox.network.allowedDomains", agent.Allow, netRules},
			{"sandbox.filesystem.denyRead", agent.Deny, globRules("Read")},
			{"sandbox.filesystem.denyWrite", agent.Deny, globRules("Edit")},
		} {
			var texts []string
			if err := l.Get(key.name, &texts); err != nil {
				return err
			}
			lists = append(lists, ruleList{key.verdict, key.rules(texts), l.Path, g.anchor(l), l.Scope == config.Managed})
		}
	}
	for _, verdict := range []agent.Verdict{agent.Deny, agent.Ask, agent.Allow} {
		for _, list := range lists {
			if list.verdict != verdict {
				continue
			}
			if err := g.add(list); err != nil {
				return err
			}
		}
	}
	return nil
}

// anchor is where a layer's paths that begin with one slash start.
func (g *Gate) anchor(l config.Layer) string {
	switch {
	case l.Scope == config.Project:
		return filepath.Dir(filepath.Dir(l.Path))
	case l.Scope == config.Saved || l.Path == "--settings":
		return g.cfg.Dir
	case filepath.IsAbs(l.Path):
		return filepath.Dir(l.Path)
	default:
		return filepath.Join(g.cfg.Dir, filepath.Dir(l.Path))
	}
}

func netRules(hosts []string) (rules []string) {
	for _, host := range hosts {
		if strings.TrimSpace(host) != "" {
			rules = append(rules, "Net("+strings.TrimSpace(host)+")")
		}
	}
	return rules
}

// globRules makes rules of the sandbox's paths that have a wildcard, which the
// boundary would take for plain names.
func globRules(tool string) func([]string) []string {
	return func(paths []string) (rules []string) {
		for _, path := range paths {
			if path = strings.TrimSpace(path); !strings.ContainsAny(strings.TrimSuffix(path, "/**"), "*?") {
				continue
			}
			if path[0] == '/' {
				path = "//" + strings.TrimLeft(path, "/")
			}
			rules = append(rules, tool+"("+path+")")
		}
		return rules
	}
}

func (g *Gate) add(list ruleList) error {
	first := len(g.limits)
	for _, text := range list.texts {
		if strings.TrimSpace(text) == "" {
			continue
		}
		r, err := g.parseRule(Rule{list.verdict, text, list.source}, list.anchor)
		switch {
		case err != nil && list.verdict == agent.Allow: // without it, rein only asks more
			g.notices = append(g.notices, fmt.Sprintf("%s: %v. It is ignored.", list.source, err))
		case err != nil:
			return fmt.Errorf("%s: %w", list.source, err)
		case list.verdict == agent.Allow && !list.managed && !g.admits(r):
			if notice := list.source + ": allow rules are ignored where the administrator's alone count."; !slices.Contains(g.notices, notice) {
				g.notices = append(g.notices, notice)
			}
		case list.verdict == agent.Allow:
			g.allowed = append(g.allowed, r)
		case r.paths != nil && strings.HasPrefix(r.spec, "!"):
			for _, earlier := range g.limits[first:] {
				if earlier.tool == r.tool && earlier.paths != nil && earlier.paths[0].relative {
					earlier.except = append(earlier.except, r.paths...)
					earlier.Text += ", " + r.Text
				}
			}
		default:
			g.limits = append(g.limits, r)
		}
	}
	return nil
}
