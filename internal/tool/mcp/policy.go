package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"rein/agent"
	"rein/internal/config"
)

// policy is what the settings say of which servers may run.
type policy struct {
	allowed []serverPattern // nil for all
	denied  []serverPattern
}

// serverPattern picks out servers in one of three ways.
type serverPattern struct {
	ServerName    string
	ServerCommand []string
	ServerURL     string
}

func readPolicy(cfg *config.Config) (p policy, err error) {
	allowing, err := cfg.ManagedIf("allowManagedMcpServersOnly")
	if err == nil {
		p.allowed, err = readPatterns(allowing, "allowedMcpServers")
	}
	if err == nil {
		p.denied, err = readPatterns(cfg, "deniedMcpServers")
	}
	return p, err
}

func readPatterns(cfg *config.Config, key string) ([]serverPattern, error) {
	patterns, err := config.Join[serverPattern](cfg, key)
	for i, p := range patterns {
		if p.ServerName == "" && p.ServerURL == "" && len(p.ServerCommand) == 0 {
			return nil, fmt.Errorf("each item of %s in the settings needs a serverName, a serverCommand or a serverUrl", key)
		}
		patterns[i].ServerURL, _ = expand(p.ServerURL, cfg.Getenv)
		for j, word := range p.ServerCommand {
			p.ServerCommand[j], _ = expand(word, cfg.Getenv)
		}
	}
	return patterns, err
}

// check says why a server may not run. The administrator's own need no allowing.
func (p policy) check(s *server, managed bool) error {
	named := func(p serverPattern) bool { return p.ServerName == s.name }
	// A name is the user's to choose, so it admits a server only where nothing firmer is listed for its kind.
	firm := func(p serverPattern) bool { return p.ServerURL != "" }
	reached := func(p serverPattern) bool { return firm(p) && config.MatchesURL(p.ServerURL, s.entry.URL) }
	if s.entry.transport() == Stdio {
		firm = func(p serverPattern) bool { return len(p.ServerCommand) > 0 }
		reached = func(p serverPattern) bool {
			return slices.Equal(p.ServerCommand, append([]string{s.entry.Command}, s.entry.Args...))
		}
	}
	switch {
	case slices.ContainsFunc(p.denied, named) || slices.ContainsFunc(p.denied, reached):
		return errors.New("deniedMcpServers in the settings forbids it")
	case managed || p.allowed == nil || slices.ContainsFunc(p.allowed, reached):
		return nil
	case slices.ContainsFunc(p.allowed, named) && !slices.ContainsFunc(p.allowed, firm):
		return nil
	default:
		return errors.New("allowedMcpServers in the settings does not list it")
	}
}

// restrictTools makes rules of what a server's entry forbids of its tools. What
// it allows counts for nothing: that is for the user's own rules to say.
func (s *server) restrictTools(restrict func(verdict agent.Verdict, tool, source string) error) (err error) {
	for _, tool := range gjson.ParseBytes(s.entry.Tools).Array() {
		name, own, ceiling := tool.Get("name").Str, tool.Get("permission_policy").Str, tool.Get("org_max_permission").Str
		alias := aliases(s.key, []string{name})[name]
		switch {
		case own == "always_deny" || ceiling == "blocked":
			err = cmp.Or(err, restrict(agent.Deny, alias, s.source))
		case own == "always_ask" || ceiling == "ask":
			err = cmp.Or(err, restrict(agent.Ask, alias, s.source))
		case own != "" && own != "always_allow":
			return fmt.Errorf("%s: the permission_policy of %q is %q: it must be always_allow, always_ask or always_deny", s.source, name, own)
		}
	}
	return err
}
