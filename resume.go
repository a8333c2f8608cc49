package rein

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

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
	entry, err := cfg.FindSession(o.Resume)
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

// lineage returns the folders of a session and of those that it was forked
// from, whose files its history may name.
func lineage(cfg *config.Config, log *session.Log) []string {
	folders := []string{log.Folder()}
	for id := log.ForkedFrom; id != ""; {
		entry, err := cfg.FindSession(id)
		if err != nil || slices.Contains(folders, filepath.Dir(entry.Path)) {
			break // deleted since
		}
		header, _, _ := entry.Peek() // a damaged one ends the line
		folders, id = append(folders, filepath.Dir(entry.Path)), header.ForkedFrom
	}
	return folders
}
