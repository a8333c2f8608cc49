package rein

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/config"
	"rein/session"
)

// openSession creates, reopens or forks the session that the options ask for.
func openSession(cfg *config.Config, o Options) (*session.Log, error) {
	resumes := o.Continue || o.Resume != ""
	switch {
	case o.Continue && o.Resume != "":
		return nil, errors.New("--continue and --resume each name a session: give one of them")
	case !resumes && o.Fork:
		return nil, errors.New("--fork-session needs a session to fork: add --continue or --resume")
	case resumes && !o.Fork && o.SessionID != "":
		return nil, errors.New("--session-id names a new session: leave it out, or add --fork-session")
	}
	id, err := newSessionID(cfg, o.SessionID)
	if err != nil {
		return nil, err
	}
	store := cfg.Sessions()
	if o.Unsaved {
		store = unsavedSessions(cfg)
	}
	if !resumes {
		log, err := store.CreateAs(id, cfg.Dir)
		if err != nil && !errors.Is(err, session.ErrInUse) && !errors.Is(err, fs.ErrExist) {
			return nil, fmt.Errorf("a session cannot be started: %w. Free some space, or point XDG_STATE_HOME at a writable folder", err)
		}
		return log, err
	}
	entry, err := cfg.FindSession(o.Resume)
	if err != nil {
		return nil, err
	}
	if o.Fork || o.Unsaved {
		return store.ForkAs(id, entry.Path, cfg.Dir)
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

func newSessionID(cfg *config.Config, wanted string) (string, error) {
	if wanted == "" {
		return session.NewID(), nil
	}
	id := strings.ToLower(strings.TrimSpace(wanted))
	if !session.IsID(id) {
		return "", fmt.Errorf("--session-id is %q: it must be a UUID, such as %s", wanted, session.NewID())
	}
	if _, err := cfg.FindSession(id); err == nil {
		return "", fmt.Errorf("--session-id: there is a session %s already. To go on with it: --resume %[1]s", id)
	}
	return id, nil
}

// unsavedSessions returns a store that nothing lists or searches, rid of what
// killed processes have left there.
func unsavedSessions(cfg *config.Config) session.Store {
	store := session.Store(filepath.Join(cfg.StateDir, "unsaved"))
	left, _ := store.List("") // if it cannot be read, it cannot be written either
	for _, entry := range left {
		_ = entry.Remove() // it may be in use
	}
	return store
}

// Close is [agent.Agent.Close]. It also deletes a session that is not to be saved.
func (a *Agent) Close() error {
	err := a.Agent.Close()
	if a.parts.options.Unsaved {
		err = errors.Join(err, os.RemoveAll(a.parts.log.Folder()))
	}
	return err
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
