package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
)

// Remember adds an item to the list group.key, such as permissions.allow, in
// the [Saved] layer. It takes effect from the next start on.
func (c *Config) Remember(group, key, item string) error {
	if err := os.MkdirAll(c.Project().ProjectState, 0o700); err != nil {
		return err
	}
	lock := flock.New(c.savedSettings() + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()

	saved := map[string]map[string][]string{}
	text, err := os.ReadFile(c.savedSettings())
	if err == nil {
		err = json.Unmarshal(text, &saved)
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if saved[group] == nil {
		saved[group] = map[string][]string{}
	}
	if !slices.Contains(saved[group][key], item) {
		saved[group][key] = append(saved[group][key], item)
	}
	if text, err = json.MarshalIndent(saved, "", "  "); err != nil {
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
