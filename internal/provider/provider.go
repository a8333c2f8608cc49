// Package provider turns a model's name into a model: it knows the providers,
// finds the user's keys, asks servers what they serve, and explains a refusal.
//
// A key goes to one address only: its provider's own, or the one that the user
// has set in its place. So a model's name, which a project may choose, can
// choose among the user's providers and never redirect one.
package provider

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"rein/internal/config"
	"rein/llm/openai"
)

// presets are the providers that rein knows, in the order in which their keys
// are looked for. Each is decoded only when it is needed.
//
//go:embed presets.json
var presets string

// The providers that are more than data: each has variables of its own.
const (
	anthropicName = "anthropic"
	anyChatName   = "openai-chat"
)

// Provider is a preset, or an entry of the providers setting, which has the
// same form. docs/model-settings.md describes the fields.
type Provider struct {
	Name        string `json:"-"`
	Like        string // the preset that it starts from
	Title, Wire string

	BaseURL, BaseURLEnv, PortEnv string
	// KeyPrefix is how only this vendor's keys start, and KeyLength the least that they have.
	KeyEnv, KeyPrefix string
	KeyLength         int
	// Local says that the user runs the server, and Detect that rein looks for it unasked.
	Local, Detect bool

	Model, SmallModel string
	Models            map[string]facts
	// WindowAt lists the paths, beside the list of models, that tell a model's window.
	WindowAt  []string
	WindowFix string

	Headers map[string]string
	Body    map[string]any
	Quirks  openai.Quirks

	ownURL string // the preset's BaseURL, whatever the settings say
}

// Set is the providers that one configuration has.
type Set struct {
	cfg    *config.Config
	custom map[string]json.RawMessage // by lower-case name
	// claimed holds the key variables that the settings have tied to an address.
	claimed map[string]bool
	logins  loginFile
}

// Load reads the providers setting, and what rein login has stored.
func Load(cfg *config.Config) (s *Set, err error) {
	s = &Set{cfg: cfg, custom: map[string]json.RawMessage{}, claimed: map[string]bool{}}
	for _, layer := range cfg.Layers {
		var entries map[string]json.RawMessage
		if err := layer.Get("providers", &entries); err != nil {
			return nil, err
		}
		for name, entry := range entries {
			name = strings.ToLower(strings.TrimSpace(name))
			s.custom[name] = entry
			p, err := s.decode(name)
			if err != nil {
				return nil, fmt.Errorf("%s: providers.%s: %w", layer.Path, name, err)
			}
			if p.BaseURL != p.ownURL {
				s.claimed[p.KeyEnv] = true
			}
		}
	}
	s.logins, err = readLogins(cfg)
	return s, err
}

// names yields the presets in their order, then the user's own providers.
func (s *Set) names(yield func(string) bool) {
	for name := range gjson.Parse(presets).ForEach {
		if !yield(name.Str) {
			return
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.custom)) {
		if !presetData(name).Exists() && !yield(name) {
			return
		}
	}
}

// All yields every provider.
func (s *Set) All(yield func(*Provider) bool) {
	for name := range s.names {
		if !yield(s.Find(name)) {
			return
		}
	}
}

// Find returns the provider with this name, or nil.
func (s *Set) Find(name string) *Provider {
	name = strings.ToLower(strings.TrimSpace(name))
	if s.custom[name] == nil && !presetData(name).Exists() {
		return nil
	}
	p, _ := s.decode(name) // Load has seen that it can be
	return p
}

func (s *Set) decode(name string) (*Provider, error) {
	p, entry := preset(name), s.custom[name]
	if entry == nil {
		return p, nil
	}
	if p == nil {
		var head struct{ Like string }
		_ = json.Unmarshal(entry, &head) // a fault in it is reported below
		if p = like(head.Like); p == nil {
			return nil, fmt.Errorf("like is %q, which is not a preset", head.Like)
		}
		p.Name, p.Title, p.BaseURL = name, name, ""
	}
	decoder := json.NewDecoder(bytes.NewReader(entry))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(p); err != nil {
		return nil, fmt.Errorf(`%s. Write it like {"baseUrl": "https://example.com/v1", "keyEnv": "EXAMPLE_API_KEY", "model": "id"}`, strings.TrimPrefix(err.Error(), "json: "))
	}
	switch p.Wire = strings.ToLower(p.Wire); {
	case name == "" || strings.Contains(name, "/"):
		return nil, errors.New("a name cannot be empty or have a / in it")
	case !slices.Contains([]string{"messages", "responses", "chat"}, p.Wire):
		return nil, fmt.Errorf("wire is %q: it must be chat, responses or messages", p.Wire)
	case p.BaseURL == "":
		return nil, errors.New("baseUrl is missing")
	case strings.ContainsAny(p.KeyEnv, "-.$"):
		return nil, errors.New("keyEnv must be the name of a variable, without a $, and not the key itself")
	}
	return p, nil
}

func presetData(name string) gjson.Result { return gjson.Get(presets, gjson.Escape(name)) }

// preset returns the built-in provider with this name, or nil.
func preset(name string) *Provider {
	data := presetData(name)
	if !data.IsObject() {
		return nil
	}
	p := like(data.Get("like").Str)
	if err := json.Unmarshal([]byte(data.Raw), p); err != nil {
		panic(err)
	}
	p.Name, p.ownURL = name, p.BaseURL
	return p
}

// like returns what a provider takes over from a preset: all but the
// variables, so that the one's key never reaches the other.
func like(name string) *Provider {
	if name == "" {
		return &Provider{Wire: "chat"}
	}
	p := preset(strings.ToLower(name))
	if p != nil {
		p.KeyEnv, p.KeyPrefix, p.KeyLength, p.BaseURLEnv, p.PortEnv, p.Detect, p.ownURL = "", "", 0, "", "", false, ""
	}
	return p
}

// firstPreset returns the first preset whose data matches, or nil.
func firstPreset(matches func(data gjson.Result) bool) (p *Provider) {
	for name, data := range gjson.Parse(presets).ForEach {
		if matches(data) {
			return preset(name.Str)
		}
	}
	return nil
}

// vendor is the preset that p is a variant of, or p itself.
func (p *Provider) vendor() string { return cmp.Or(p.Like, p.Name) }
