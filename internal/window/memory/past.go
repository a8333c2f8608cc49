package memory

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"rein/internal/config"
)

// pastFolder keeps each text that was replaced or forgotten, as NAME/NUMBER-TIME.md.
const pastFolder = ".past"

// Forget takes a note out of use. [Notes.Restore] brings it back.
func (n Notes) Forget(name string) (note Note, err error) {
	err = n.change(func() error {
		if note, err = n.Find(name); err != nil {
			return err
		}
		if err := n.setAside(note); err != nil {
			return err
		}
		return os.Remove(note.Path)
	})
	return note, err
}

// Purge deletes a note and all of its earlier texts, for good.
func (n Notes) Purge(name string) error {
	return n.change(func() error {
		note, err := n.Find(name)
		if err == nil {
			err = os.Remove(note.Path)
		} else if errors.Is(err, ErrNoNote) && len(n.past(note.Name)) > 0 {
			err = nil
		}
		if err != nil {
			return err
		}
		return os.RemoveAll(n.pastOf(note.Name))
	})
}

// Restore brings back the text that a note had so many changes ago. The
// present one is set aside in turn.
func (n Notes) Restore(name string, changes int) error {
	return n.change(func() error {
		note, err := n.Find(name)
		if err != nil && !errors.Is(err, ErrNoNote) {
			return err
		}
		exists, past := err == nil, n.past(note.Name)
		if !exists && len(past) == 0 {
			return err
		}
		if changes < 1 || changes > len(past) {
			return fmt.Errorf("the %s note %s has %d earlier texts", n.Scope, note.Name, len(past))
		}
		text, err := os.ReadFile(past[len(past)-changes])
		if err == nil && exists {
			err = n.setAside(note)
		}
		if err != nil {
			return err
		}
		return config.WritePrivate(note.Path, text)
	})
}

// RestoreCommand is what the user types to take back a change to the note.
func (n Notes) RestoreCommand(note Note) string {
	if n.Scope == "user" {
		return "rein memory restore --user " + key(note.Name)
	}
	return "rein memory restore " + key(note.Name)
}

// past returns the files that hold a note's earlier texts, the oldest first.
func (n Notes) past(name string) []string {
	names, _ := fs.Glob(os.DirFS(n.pastOf(name)), "*.md") // the pattern is sound
	for i := range names {
		names[i] = filepath.Join(n.pastOf(name), names[i])
	}
	return names
}

// Forgotten returns the names of the notes that can be restored and are not in use.
func (n Notes) Forgotten() ([]string, error) {
	notes, err := n.List()
	inUse := map[string]bool{}
	for _, note := range notes {
		inUse[key(note.Name)] = true
	}
	var names []string
	folders, _ := os.ReadDir(filepath.Join(n.Dir, pastFolder)) // there is none before the first change
	for _, folder := range folders {
		if !inUse[folder.Name()] {
			names = append(names, folder.Name())
		}
	}
	return names, err
}

func (n Notes) pastOf(name string) string { return filepath.Join(n.Dir, pastFolder, key(name)) }

// setAside copies a note to its past. It stays in place meanwhile, so that no
// reader misses it and no crash loses it.
func (n Notes) setAside(note Note) error {
	text, err := os.ReadFile(note.Path)
	if err != nil {
		return err
	}
	number := 0
	if past := n.past(note.Name); len(past) > 0 {
		_, _ = fmt.Sscanf(filepath.Base(past[len(past)-1]), "%d", &number) // the time below keeps the name unique in any case
	}
	name := fmt.Sprintf("%06d-%s.md", number+1, time.Now().UTC().Format("20060102T150405.000000"))
	return config.WritePrivate(filepath.Join(n.pastOf(note.Name), name), text)
}
