package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"rein/llm"
)

// ErrNoProvider means that there is no model to use until the user sets one up.
var ErrNoProvider = errors.New(`no API key is set, and no local server answers. To try rein without either: rein demo
Set a key: ANTHROPIC_API_KEY, OPENAI_API_KEY, DEEPSEEK_API_KEY, GEMINI_API_KEY, OPENROUTER_API_KEY… or run rein login in a terminal.
For another server, set OPENAI_BASE_URL or ANTHROPIC_BASE_URL too. Ollama and llama.cpp only need to be running`)

// MissingKey says that the provider which the user named has no key.
type MissingKey struct {
	Provider *Provider
	claimed  bool
}

func (e MissingKey) Error() string {
	p := e.Provider
	if e.claimed {
		return fmt.Sprintf("%s has no key: your settings give %s to another server. Run: rein login %[1]s", p.Name, p.KeyEnv)
	}
	return fmt.Sprintf("no API key is set for %s. Set %s, or run: rein login %[1]s", p.Name, p.KeyEnv)
}

// aliases are the short names that Claude Code's settings and flags use.
var aliases = map[string]string{
	"default": llm.DefaultModel, "opus": llm.DefaultModel, "opusplan": llm.DefaultModel,
	"sonnet": "claude-sonnet-5-5", "haiku": "claude-haiku-5-5", "fable": "claude-fable-5-2",
}

// Chosen returns the name of the model that the user asked for, or "". flag is that of --model.
func (s *Set) Chosen(flag string) (string, error) {
	var setting string
	err := s.cfg.Get("model", &setting)
	variable := cmp.Or(s.cfg.Getenv("ANTHROPIC_MODEL"), s.cfg.Getenv("MODEL_ID"))
	// Gateways spell their ids vendor/id too, and these variables go with the gateway's address.
	if strings.Contains(variable, "/") && s.cfg.Getenv("ANTHROPIC_BASE_URL") != "" {
		variable = anthropicName + "/" + variable
	}
	return cmp.Or(strings.TrimSpace(flag), variable, strings.TrimSpace(setting)), err
}

// Open returns the model with this name: provider/id, a provider alone for its
// usual model, an id alone, or "" for the usual model of whichever provider the
// user has. It asks a server only where it has to in order to know the id.
func (s *Set) Open(ctx context.Context, name string) (*Model, error) {
	name = plainName(name)
	prefix, id, _ := strings.Cut(name, "/")
	if p := s.Find(prefix); p != nil {
		m, err := s.open(ctx, p, s.access(p), id)
		if errors.As(err, new(MissingKey)) && p.Name != anthropicName && s.cfg.Getenv("ANTHROPIC_BASE_URL") != "" {
			err = fmt.Errorf("%w\nIf the gateway at ANTHROPIC_BASE_URL has that model, its name is anthropic/%s", err, name)
		}
		return m, err
	}
	if p := s.providerOf(name); p != nil {
		return s.open(ctx, p, s.access(p), name)
	}
	return s.detect(ctx, name)
}

// plainName drops the mark by which Claude Code asks for a large window.
func plainName(name string) string { return strings.TrimSuffix(strings.TrimSpace(name), "[1m]") }

// providerOf returns the provider that a bare id must mean, or nil.
func (s *Set) providerOf(id string) *Provider {
	if id == "" {
		return nil
	}
	p := s.Find(anthropicName)
	isClaude := aliases[strings.ToLower(id)] != "" || llm.Lookup(id).Family == llm.Claude
	if a := s.access(p); a.hasKey() && (a.moved || isClaude) {
		return p
	}
	for p := range s.All {
		if _, listed := findFacts(p.Models, id); listed && s.access(p).hasKey() && !s.passedOver(p) {
			return p
		}
	}
	return nil
}

// passedOver reports whether p is the wrong one of the two that share OpenAI's
// variables: a server at another address is more likely to have Chat Completions.
func (s *Set) passedOver(p *Provider) bool {
	return p.vendor() == "openai" && p.BaseURLEnv != "" && s.access(p).moved != (p.Name == anyChatName)
}

// candidates yields the providers that the user may have, the likeliest first:
// the newest login, then those with a key or an address, then local servers.
func (s *Set) candidates(yield func(*Provider) bool) {
	if p := s.Find(s.logins.Default); p != nil && s.access(p).loggedIn && !yield(p) {
		return
	}
	for _, local := range []bool{false, true} {
		for p := range s.All {
			a := s.access(p)
			named := a.moved && (p.BaseURLEnv != "" || !needsKey(p, a))
			if p.Local == local && (a.hasKey() || a.loggedIn || named || p.Detect) && (a.loggedIn || !s.passedOver(p)) && !yield(p) {
				return
			}
		}
	}
}

// detect opens id, or the usual model, at the first provider that the user has.
func (s *Set) detect(ctx context.Context, id string) (*Model, error) {
	var passed error
	for p := range s.candidates {
		a := s.access(p)
		if p.Local && !a.loggedIn && !s.answers(ctx, p, a) {
			continue
		}
		m, err := s.open(ctx, p, a, id)
		if errors.Is(err, errPlaceholder) { // such as one left in a .env, beside a real key
			passed = cmp.Or(passed, err)
			continue
		}
		if err == nil && (p.Name != anthropicName || a.loggedIn) {
			m.Found = fmt.Sprintf("Using %s, %s. --model chooses another.", m.Name, foundBy(p, a))
		}
		return m, err
	}
	return nil, cmp.Or(passed, ctx.Err(), ErrNoProvider)
}

func foundBy(p *Provider, a access) string {
	switch {
	case a.loggedIn:
		return "from rein login"
	case p.Local || a.key == "":
		return "which answers at " + a.host()
	default:
		return "since " + a.keyName + " is set"
	}
}

// resolve returns the id that a name stands for at p: itself, unless it is
// empty or an alias.
func (s *Set) resolve(ctx context.Context, p *Provider, a access, name string) (string, error) {
	alias := strings.ToLower(name)
	var fromLogin string
	if a.loggedIn {
		fromLogin = s.logins.Providers[p.Name].Model
	}
	if name != "" && aliases[alias] == "" {
		return name, nil
	}
	switch own, mapped := lineUp(p, a), s.mapped(p, alias); {
	case mapped != "" && (name != "" || fromLogin == ""):
		return mapped, nil
	case name != "" && own.Name == anthropicName:
		return aliases[alias], nil
	case alias == "haiku" && own.SmallModel != "":
		return own.SmallModel, nil
	case cmp.Or(fromLogin, own.Model) != "":
		return cmp.Or(fromLogin, own.Model), nil
	}
	ids, err := s.served(ctx, p, a)
	switch failure := llm.AsError(err); {
	case failure != nil && (failure.Status == 0 || failure.Status == http.StatusUnauthorized): // naming a model would not help
		return "", err
	case err != nil:
		return "", fmt.Errorf("no model is named, and %s does not list its own. Name one with --model %s/ID: %w", a.host(), p.Name, err)
	case len(ids) == 1, len(ids) > 1 && p.Local:
		return ids[0], nil
	case len(ids) == 0:
		return "", fmt.Errorf("%s has no model to chat with: load one there", a.host())
	}
	return "", fmt.Errorf("%s has %d models: choose one, as in --model %s/%s. rein models --all lists them", a.host(), len(ids), p.Name, ids[0])
}

// mapped returns the id that a variable puts in an alias's place, or "".
func (s *Set) mapped(p *Provider, alias string) string {
	if p.Name != anthropicName {
		return ""
	}
	if alias == "" || aliases[alias] == llm.DefaultModel {
		alias = "opus"
	}
	return plainName(s.cfg.Getenv("ANTHROPIC_DEFAULT_" + strings.ToUpper(alias) + "_MODEL"))
}

// lineUp returns the provider whose usual and small models p has: p itself,
// unless its variable points at another vendor. Several of those answer to
// Claude's names with their own models, which would get Claude's prices and requests.
func lineUp(p *Provider, a access) *Provider {
	if !a.moved || p.BaseURLEnv == "" {
		return p
	}
	if home := vendorAt(a.host()); home != nil && llm.Lookup(home.Model).Family != llm.Claude {
		return home
	}
	return p
}

// answers reports whether a local server is running, and has a model.
func (s *Set) answers(ctx context.Context, p *Provider, a access) bool {
	ids, _ := s.served(ctx, p, a) // one that cannot be asked is not there
	return len(ids) > 0
}

// served returns the models that a server has and that rein may choose unasked.
func (s *Set) served(ctx context.Context, p *Provider, a access) (ids []string, err error) {
	list, err := s.list(ctx, p, a)
	for _, info := range list {
		ids = append(ids, info.ID)
	}
	return slices.DeleteFunc(ids, func(id string) bool { // Ollama's cloud models would leave the machine
		return strings.Contains(strings.ToLower(id), "embed") || strings.HasSuffix(id, "cloud")
	}), err
}

// Beside returns the model that a child of an agent on main asks for. An alias
// stays at main's provider, and is main itself where that has no such model.
func (s *Set) Beside(ctx context.Context, main llm.Model, name string) (llm.Model, error) {
	m, ours := main.(*Model)
	switch alias := strings.ToLower(name); {
	case alias == "haiku":
		return s.Small(ctx, main)
	case aliases[alias] != "" && ours && m.provider.Name == anthropicName && m.Info().Family == llm.Claude:
		return s.open(ctx, m.provider, m.access, alias)
	case aliases[alias] != "" || alias == "" || alias == "inherit":
		return main, nil
	}
	return s.Open(ctx, name)
}

// Small returns the model for side work, such as judging, beside main. It is
// always at the same provider.
func (s *Set) Small(ctx context.Context, main llm.Model) (llm.Model, error) {
	m, ok := main.(*Model)
	if !ok {
		return main, nil
	}
	// Behind a gateway's variable there may be other models than the preset's.
	own := lineUp(m.provider, m.access)
	_, listed := findFacts(own.Models, m.Info().ID)
	unknown := m.access.moved && own.BaseURLEnv != "" && !listed && m.Info().Family != llm.Claude
	if s.mapped(m.provider, "haiku") == "" && (own.SmallModel == "" || unknown) {
		return main, nil
	}
	return s.open(ctx, m.provider, m.access, "haiku")
}
