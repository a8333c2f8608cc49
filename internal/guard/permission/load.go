package permission

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/config"
)

// ruleList is the rules that one source has for one verdict.
type ruleList struct {
	verdict        agent.Verdict
	texts          []string
	source, anchor string
}

// loadRules reads the settings and the flags.
func (g *Gate) loadRules() error {
	lists := []ruleList{
		{agent.Deny, splitRules(g.o.Deny), "--disallowedTools", g.cfg.Dir},
		{agent.Allow, splitRules(g.o.Allow), "--allowedTools", g.cfg.Dir},
		{agent.Allow, netRules(g.o.AllowNet), "--allow-net", ""},
	}
	for _, l := range slices.Backward(g.cfg.Layers) {
		for _, key := range []struct {
			name    string
			verdict agent.Verdict
		}{
			{"permissions.deny", agent.Deny}, {"permissions.ask", agent.Ask}, {"permissions.allow", agent.Allow},
			{"sandbox.network.deniedDomains", agent.Deny}, {"sandbox.network.allowedDomains", agent.Allow},
		} {
			var texts []string
			if err := l.Get(key.name, &texts); err != nil {
				return err
			}
			if strings.HasSuffix(key.name, "Domains") {
				texts = netRules(texts)
			}
			lists = append(lists, ruleList{key.verdict, texts, l.Path, g.anchor(l)})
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
