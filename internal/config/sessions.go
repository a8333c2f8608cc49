package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"rein/session"
)

// Sessions is where the sessions started in Dir are kept.
func (c *Config) Sessions() session.Store {
	return session.Store(filepath.Join(c.StateDir, "sessions", slug(c.Dir)))
}

// AllSessions returns the stores of every folder that rein has worked in.
func (c *Config) AllSessions() []session.Store {
	parent := filepath.Join(c.StateDir, "sessions")
	folders, _ := os.ReadDir(parent) // none is as good as unreadable
	stores := make([]session.Store, len(folders))
	for i, folder := range folders {
		stores[i] = session.Store(filepath.Join(parent, folder.Name()))
	}
	return stores
}

// FindSession returns the session whose id starts with id, or else, if that is
// empty, the newest one in Dir.
func (c *Config) FindSession(id string) (session.Entry, error) {
	if id = strings.ToLower(strings.TrimSpace(id)); id == "" {
		entries, err := c.Sessions().List("")
		for _, entry := range entries {
			if _, prompt, err := entry.Peek(); prompt != "" || err != nil { // a damaged one is reported, not passed over
				return entry, err
			}
		}
		return session.Entry{}, errors.Join(err, fmt.Errorf("there is no session in %s. rein sessions --all lists those of other folders", c.Dir))
	}
	found, err := c.Sessions().List(id)
	if len(found) == 0 && err == nil {
		for _, store := range c.AllSessions() {
			entries, _ := store.List(id) // one unreadable folder need not hide the others
			found = append(found, entries...)
		}
	}
	switch {
	case err != nil:
		return session.Entry{}, err
	case len(found) == 0:
		return session.Entry{}, fmt.Errorf("no session has an id that starts with %q. rein sessions lists them", id)
	case len(found) > 1:
		return session.Entry{}, fmt.Errorf("%d sessions have an id that starts with %q: give more of it", len(found), id)
	}
	return found[0], nil
}
