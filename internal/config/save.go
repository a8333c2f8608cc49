package config

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"rein/internal/textfile"
)

// Remember adds an allow rule to the [Saved] layer. It takes effect from the next start on.
func (c *Config) Remember(rule string) error {
	if err := os.MkdirAll(c.Project().ProjectState, 0o700); err != nil {
		return err
	}
	lock := flock.New(c.savedSettings() + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()

	// The user may have edited the file.
	l := Layer{Scope: Saved, Path: c.savedSettings()}
	if err := l.load(); err != nil && !textfile.Missing(err) {
		return err
	}
	var rules []string
	permissions, saved := map[string]any{}, map[string]any{}
	if err := cmp.Or(l.Get("permissions", &permissions), l.Get("permissions.allow", &rules)); err != nil || slices.Contains(rules, rule) {
		return err
	}
	for key, value := range l.values {
		saved[key] = value
	}
	maps.DeleteFunc(permissions, func(key string, _ any) bool { return strings.EqualFold(key, "allow") })
	allow := map[string]any{"allow": append(rules, rule)}
	maps.Copy(allow, permissions)
	saved["permissions"] = allow
	text, err := json.MarshalIndent(saved, "", "  ")
	if err != nil {
		return err
	}
	return WritePrivate(c.savedSettings(), append(text, '\n'))
}

// WritePrivate replaces one of rein's own files as a whole or not at all. Only
// its owner can read it.
func WritePrivate(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".new-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err = cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
