package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/jsonx"
)

// event is a moment at which hooks run.
type event string

const (
	sessionStart       event = "SessionStart"
	sessionEnd         event = "SessionEnd"
	userPromptSubmit   event = "UserPromptSubmit"
	preToolUse         event = "PreToolUse"
	permissionRequest  event = "PermissionRequest"
	postToolUse        event = "PostToolUse"
	postToolUseFailure event = "PostToolUseFailure"
	stop               event = "Stop"
	subagentStop       event = "SubagentStop"
	preCompact         event = "PreCompact"
	notification       event = "Notification"
)

var events = []event{
	sessionStart, sessionEnd, userPromptSubmit, preToolUse, permissionRequest, postToolUse,
	postToolUseFailure, stop, subagentStop, preCompact, notification,
}

// group is the hooks that share a matcher.
type group struct {
	Matcher string
	Hooks   []*handler
}

// handler is one hook as the settings give it.
type handler struct {
	Type, If, OnFailure string
	Timeout             float64 // in seconds
	Async, AsyncRewake  bool
	Once                bool

	Command, Shell string
	Args           []string

	URL            string
	Headers        map[string]string
	AllowedEnvVars []string

	call    func(context.Context, json.RawMessage) (json.RawMessage, error) // of a [Callback]
	matches func(subject string) bool
	// confined is set for the project's own hooks: the model can edit the
	// scripts that they call.
	confined bool
	key      string // equal for hooks that would do the same
}

func (h *handler) String() string {
	target, _, _ := strings.Cut(h.URL, "?") // a query may hold a token
	return clip.Line(cmp.Or(h.Command, target), 80)
}

// policy is what the settings say of hooks as a whole.
type policy struct {
	off bool
	// urls and variables, unless nil, are all that web hooks may use.
	urls, variables []string
}

func readPolicy(cfg *config.Config) (p policy, err error) {
	if p.urls, err = cfg.List("allowedHttpHookUrls"); err != nil {
		return p, err
	}
	if p.variables, err = cfg.List("httpHookAllowedEnvVars"); err != nil {
		return p, err
	}
	err = cfg.Get("disableAllHooks", &p.off)
	return p, err
}

// load reads the hooks of every settings file.
func (h *Hooks) load(cfg *config.Config) error {
	// The administrator's hooks can be limited by the administrator only.
	managed := cfg.Managed()
	general, err := readPolicy(cfg)
	own, ownErr := readPolicy(managed)
	managedOnly, lockErr := config.Says(managed, "allowManagedHooksOnly", true)
	if err := cmp.Or(err, ownErr, lockErr); err != nil {
		return err
	}
	general.off = general.off || managedOnly
	for _, layer := range cfg.Layers {
		p := general
		if layer.Scope == config.Managed {
			p = own
		}
		var byEvent map[string]json.RawMessage
		if err := layer.Get("hooks", &byEvent); err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(byEvent)) {
			i := slices.IndexFunc(events, func(e event) bool { return strings.EqualFold(string(e), name) })
			switch {
			case p.off, string(jsonx.Encode(byEvent[name])) == "[]":
			case i < 0:
				h.warn(layer, "rein has no %s event", name)
			default:
				if err := h.loadEvent(layer, events[i], p); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (h *Hooks) loadEvent(layer config.Layer, e event, p policy) error {
	var groups []group
	if err := layer.Get("hooks."+string(e), &groups); err != nil {
		return err
	}
	for _, group := range groups {
		matches, err := matcher(group.Matcher)
		if err != nil {
			return fmt.Errorf("%s: hooks.%s: the matcher is neither a list of names nor a regular expression (RE2): %w", layer.Path, e, err)
		}
		if group.Hooks == nil || slices.Contains(group.Hooks, nil) {
			return fmt.Errorf(`%s: hooks.%s: write each entry as {"matcher": "...", "hooks": [{"type": "command", "command": "..."}]}`, layer.Path, e)
		}
		for _, hook := range group.Hooks {
			hook.Type, hook.matches, hook.confined = strings.ToLower(cmp.Or(hook.Type, "command")), matches, layer.Scope == config.Project
			hook.key = string(jsonx.Encode(hook))
			switch {
			case hook.Type != "command" && hook.Type != "http":
				h.warn(layer, "rein has no hooks of type %s (under %s)", hook.Type, e)
			case hook.Type == "command" && hook.Command == "", hook.Type == "http" && hook.URL == "", hook.Timeout < 0:
				return fmt.Errorf("%s: hooks.%s: a command hook needs a command, an http hook a url, and a timeout cannot be negative", layer.Path, e)
			case hook.Type == "http" && p.urls != nil && !slices.ContainsFunc(p.urls, func(url string) bool { return config.MatchesURL(url, hook.URL) }):
				h.warn(layer, "allowedHttpHookUrls does not cover %s (under %s)", hook, e)
			default:
				hook.AllowedEnvVars = slices.DeleteFunc(hook.AllowedEnvVars, func(name string) bool { return p.variables != nil && !slices.Contains(p.variables, name) })
				h.handlers[e] = append(h.handlers[e], hook)
			}
		}
	}
	return nil
}

// Warnings has a sentence for each kind of hook in the settings that never runs.
func (h *Hooks) Warnings() []string { return h.warnings }

func (h *Hooks) warn(layer config.Layer, format string, args ...any) {
	h.warnings = append(h.warnings, fmt.Sprintf("%s: %s, so those hooks never run.", layer.Path, fmt.Sprintf(format, args...)))
}

// matcher reads a group's matcher: everything, exact names between bars or
// commas, or else a regular expression that may match anywhere.
func matcher(pattern string) (func(string) bool, error) {
	if pattern = strings.TrimSpace(pattern); pattern == "" || pattern == "*" {
		return func(string) bool { return true }, nil
	}
	if !strings.ContainsAny(pattern, `.*+?^$()[]{}\`) {
		names := strings.FieldsFunc(pattern, func(r rune) bool { return r == '|' || r == ',' || r == ' ' })
		return func(subject string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, subject) })
		}, nil
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	return re.MatchString, nil
}
