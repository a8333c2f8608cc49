package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"rein/internal/config/gitdir"
	"rein/internal/textfile"
)

// Scope says who wrote a settings file.
type Scope int

// The scopes, the weakest first.
const (
	User    Scope = iota
	Project       // in the checkout, so whoever wrote the repository
	Saved         // approvals that rein keeps for this project, outside it
	Flag          // --settings
	Managed       // the machine's administrator
)

// Layer is one settings file.
type Layer struct {
	Scope Scope
	Path  string // or "--settings"
	// values has lower-case keys. It lacks what the user has not trusted.
	values map[string]json.RawMessage
}

func managedDir() string {
	switch runtime.GOOS {
	case "darwin":
		return "/Library/Application Support/ClaudeCode"
	case "windows":
		return `C:\Program Files\ClaudeCode`
	default:
		return "/etc/claude-code"
	}
}

func (c *Config) savedSettings() string {
	return filepath.Join(c.Project().ProjectState, "settings.json")
}

func (c *Config) loadLayers(flag string) error {
	layers := []Layer{{Scope: User, Path: filepath.Join(c.ClaudeDir, "settings.json")}, {Scope: User, Path: filepath.Join(c.UserDir, "settings.json")}}
	for _, name := range []string{"settings.json", "settings.local.json"} {
		dirs := c.ProjectDirs()
		if name == "settings.local.json" { // which git ignores, so that a linked worktree lacks it
			dirs = slices.Concat(c.mainCheckout(), dirs)
		}
		for _, dir := range dirs {
			layers = append(layers, Layer{Scope: Project, Path: filepath.Join(dir, ".claude", name)}, Layer{Scope: Project, Path: filepath.Join(dir, ".rein", name)})
		}
	}
	layers = append(layers, Layer{Scope: Saved, Path: c.savedSettings()})
	if flag != "" {
		layers = append(layers, Layer{Scope: Flag, Path: flag})
	}
	managed, err := c.managedLayers()
	if err != nil {
		return err
	}
	for _, l := range append(layers, managed...) {
		if !c.Only.counts(l) {
			continue
		}
		// A file that cannot be read is an error, not a warning: it may hold deny rules.
		switch err := l.load(); {
		case textfile.Missing(err) && l.Scope != Flag:
			continue
		case textfile.Missing(err):
			return fmt.Errorf("--settings: %w. It takes a file, or a JSON object", err)
		case err != nil:
			return err
		}
		if c.noteUnheeded(l); l.Scope == Project {
			if err := c.withholdUntrusted(&l); err != nil {
				return err
			}
		}
		c.Layers = append(c.Layers, l)
	}
	return nil
}

// mainCheckout returns the one checkout of which Root is a linked worktree, or none.
func (c *Config) mainCheckout() []string {
	repo, ok := gitdir.Open(c.Root)
	if main := filepath.Dir(repo.Common); ok && repo.Own != repo.Common && filepath.Base(repo.Common) == ".git" && main != c.Home && repo.Acknowledged() {
		return []string{main}
	}
	return nil
}

// managedLayers are the administrator's file, then its supplements in the order of their names.
func (c *Config) managedLayers() ([]Layer, error) {
	layers := []Layer{{Scope: Managed, Path: filepath.Join(c.ManagedDir, "managed-settings.json")}}
	dir := filepath.Join(c.ManagedDir, "managed-settings.d")
	entries, err := os.ReadDir(dir)
	if err != nil && !textfile.Missing(err) {
		return nil, err
	}
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' && strings.EqualFold(filepath.Ext(name), ".json") {
			layers = append(layers, Layer{Scope: Managed, Path: filepath.Join(dir, name)})
		}
	}
	return layers, nil
}

func (l *Layer) load() (err error) {
	text := l.Path
	if l.Scope == Flag && strings.HasPrefix(strings.TrimSpace(text), "{") {
		l.Path = "--settings"
	} else if text, err = textfile.Read(l.Path); err != nil {
		return err
	}
	if strings.TrimSpace(text) == "" {
		return nil
	}
	l.values, err = members([]byte(text))
	if line := textfile.JSONErrorLine(text, err); line > 0 {
		return fmt.Errorf("%s:%d: %w. Settings are strict JSON: double quotes, no comments, no comma after the last item", l.Path, line, err)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", l.Path, err)
	}
	return nil
}

// members returns an object's members under lower-case names.
func members(object []byte) (map[string]json.RawMessage, error) {
	var exact map[string]json.RawMessage
	if err := json.Unmarshal(object, &exact); err != nil {
		if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = errors.New("a JSON object, between { and }, is needed here")
		}
		return nil, err
	}
	folded := make(map[string]json.RawMessage, len(exact))
	for _, name := range slices.Sorted(maps.Keys(exact)) {
		key := strings.ToLower(strings.TrimSpace(name))
		if folded[key] != nil {
			return nil, fmt.Errorf("%q is there twice, in different letter case: keep one", name)
		}
		folded[key] = exact[name]
	}
	return folded, nil
}

// Get decodes the layer's value for key into v, and leaves v alone if it has
// none. A key such as "permissions.deny" reaches into objects, in any letter case.
func (l Layer) Get(key string, v any) (err error) {
	path := strings.Split(strings.ToLower(key), ".")
	values := l.values
	for _, name := range path[:len(path)-1] {
		if values[name] == nil {
			return nil
		}
		if values, err = members(values[name]); err != nil {
			return fmt.Errorf("%s: %s: %w", l.Path, name, err)
		}
	}
	value := values[path[len(path)-1]]
	if value == nil {
		return nil
	}
	err = json.Unmarshal(value, v)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s: %s must be %s, not %s", l.Path, strings.TrimSuffix(key+"."+wrong.Field, "."), describe(wrong.Type), wrong.Value)
	}
	if err != nil {
		return fmt.Errorf("%s: %s: %w", l.Path, key, err)
	}
	return nil
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string in quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "an object"
	case reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}

// Get decodes key from each layer in turn into v. So the strongest layer wins,
// and maps and structs are merged.
func (c *Config) Get(key string, v any) error {
	for _, l := range c.Layers {
		if err := l.Get(key, v); err != nil {
			return err
		}
	}
	return nil
}

// List is [Join] for lists of strings.
func (c *Config) List(key string) ([]string, error) { return Join[string](c, key) }

// Join joins the lists that the layers have for key. It is nil only if none has one.
func Join[T any](c *Config, key string) ([]T, error) {
	var all []T
	for _, l := range c.Layers {
		var list []T
		if err := l.Get(key, &list); err != nil {
			return nil, err
		}
		if all == nil {
			all = list
		} else {
			all = append(all, list...)
		}
	}
	return all, nil
}

// Says reports whether any layer gives key this value. It is for restrictions,
// which no stronger layer can lift.
func Says[T comparable](c *Config, key string, value T) (said bool, err error) {
	for _, l := range c.Layers {
		var given *T
		if err := l.Get(key, &given); err != nil {
			return false, err
		}
		said = said || given != nil && *given == value
	}
	return said, nil
}

// Managed returns the configuration with the administrator's layers alone.
func (c *Config) Managed() *Config {
	managed := *c
	managed.Layers = slices.DeleteFunc(slices.Clone(c.Layers), func(l Layer) bool { return l.Scope != Managed })
	return &managed
}

// ManagedIf returns [Config.Managed] if the administrator has set lock, and else c.
func (c *Config) ManagedIf(lock string) (*Config, error) {
	managed := c.Managed()
	if locked, err := Says(managed, lock, true); locked || err != nil {
		return managed, err
	}
	return c, nil
}
