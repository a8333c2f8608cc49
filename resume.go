package rein

import (
	"errors"
	"fmt"
	"strings"

	"rein/internal/config"
	"rein/session"
)

// openSession creates, reopens or forks the session that the options ask for.
func openSession(cfg *config.Config, o Options) (*session.Log, error) {
	store := cfg.Sessions()
	switch {
	case o.Continue && o.Resume != "":
		return nil, errors.New("--continue and --resume each name a session: give one of them")
	case !o.Continue && o.Resume == "" && o.Fork:
		return nil, errors.New("--fork-session needs a session to fork: add --continue or --resume")
	case !o.Continue && o.Resume == "":
		log, err := store.Create(cfg.Dir)
		if err != nil {
			return nil, fmt.Errorf("a session cannot be started: %w. Free some space, or point XDG_STATE_HOME at a writable folder", err)
		}
		return log, nil
	}
	entry, err := findSession(cfg, o)
	if err != nil {
		return nil, err
	}
	if o.Fork {
		return store.Fork(entry.Path, cfg.Dir)
	}
	log, err := session.Open(entry.Path)
	if errors.Is(err, session.ErrInUse) {
		return nil, fmt.Errorf("%w. Wait for it, or work on a copy: --resume %s --fork-session", err, entry.ID)
	}
	if err == nil && log.Dir != cfg.Dir {
		return nil, errors.Join(fmt.Errorf("session %s belongs to %s. Resume it there, or add --fork-session to go on with a copy here", log.ID, log.Dir), log.Close())
	}
	return log, err
}

func findSession(cfg *config.Config, o Options) (session.Entry, error) {
	if o.Continue {
		entries, err := cfg.Sessions().List("")
		for _, entry := range entries {
			if _, prompt, err := entry.Peek(); prompt != "" || err != nil { // a damaged one is reported, not passed over
				return entry, nil
			}
		}
		return session.Entry{}, errors.Join(err, fmt.Errorf("there is no session to continue in %s. rein sessions --all lists those of other folders", cfg.Dir))
	}
	id := strings.ToLower(strings.TrimSpace(o.Resume))
	found, err := cfg.Sessions().List(id)
	if len(found) == 0 && err == nil {
		for _, store := range cfg.AllSessions() {
			entries, _ := store.List(id) // one unreadable folder need not hide the others
			found = append(found, entries...)
		}
	}
	switch {
	case err != nil:
		return session.Entry{}, err
	case len(found) == 0:
		return session.Entry{}, fmt.Errorf("no session has an id that starts with %q. rein sessions lists them", o.Resume)
	case len(found) > 1:
		return session.Entry{}, fmt.Errorf("%d sessions have an id that starts with %q: give more of it", len(found), o.Resume)
	}
	return found[0], nil
}
