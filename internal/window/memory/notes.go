package memory

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/gofrs/flock"

	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/secret"
	"rein/internal/textfile"
)

const (
	maxNote = 16 << 10 // bytes of a note that rein writes
	maxName = 80
)

// ErrNoNote means that there is no note of the given name.
var ErrNoNote = errors.New("there is no note")

// Notes is a folder of notes, each a Markdown file that people may also edit.
type Notes struct {
	Scope   string // "project" or "user"
	Dir     string
	secrets []string
}

// ProjectNotes are for one project, and its worktrees.
func ProjectNotes(cfg *config.Config) Notes {
	return Notes{"project", filepath.Join(cfg.Project().ProjectState, "memory"), cfg.Secrets()}
}

// UserNotes are for all of the user's projects.
func UserNotes(cfg *config.Config) Notes {
	return Notes{"user", filepath.Join(cfg.StateDir, "memory"), cfg.Secrets()}
}

// Holder returns the project's notes, unless only the user's have this one.
func Holder(cfg *config.Config, name string) Notes {
	project, user := ProjectNotes(cfg), UserNotes(cfg)
	if _, err := project.Find(name); err != nil {
		if _, err := user.Find(name); err == nil {
			return user
		}
	}
	return project
}

// Note is one file of [Notes].
type Note struct {
	Name, Path string
	Updated    time.Time
	size       int64
}

// List returns the notes, the one last changed first. It opens none of them.
func (n Notes) List() ([]Note, error) {
	entries, err := os.ReadDir(n.Dir)
	if err != nil && !textfile.Missing(err) {
		return nil, err
	}
	var notes []Note
	for _, entry := range entries {
		path, ext := filepath.Join(n.Dir, entry.Name()), filepath.Ext(entry.Name())
		if !strings.EqualFold(ext, ".md") || strings.HasPrefix(strings.TrimSpace(entry.Name()), ".") {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			notes = append(notes, Note{strings.TrimSuffix(entry.Name(), ext), path, info.ModTime(), info.Size()})
		}
	}
	slices.SortStableFunc(notes, func(a, b Note) int { return b.Updated.Compare(a.Updated) })
	return notes, nil
}

// key is what two spellings of one name have in common.
func key(name string) string {
	return strings.Join(strings.Fields(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(name)), ".md")), "-")
}

// Find returns the note with this name, in any letter case. With [ErrNoNote],
// it returns where that note would be.
func (n Notes) Find(name string) (Note, error) {
	notes, err := n.List()
	if err != nil {
		return Note{}, err
	}
	for _, same := range []func(Note) bool{func(note Note) bool { return note.Name == name }, func(note Note) bool { return key(note.Name) == key(name) }} {
		if i := slices.IndexFunc(notes, same); i >= 0 {
			return notes[i], nil
		}
	}
	k := key(name)
	odd := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("-_.", r)
	}
	if k == "" || k[0] == '.' || len(k) > maxName || strings.ContainsFunc(k, odd) || !filepath.IsLocal(k) || secret.Redact(name, n.secrets) != name {
		return Note{}, fmt.Errorf("a note's name is a few words, such as test-setup: letters, digits and hyphens, at most %d bytes", maxName)
	}
	return Note{Name: k, Path: filepath.Join(n.Dir, k+".md")}, fmt.Errorf("%w named %s among the %s notes", ErrNoNote, k, n.Scope)
}

// Read returns a note's text, without any secret that a person has put there.
func (n Notes) Read(note Note) (string, error) {
	text, err := textfile.Read(note.Path)
	if strings.ContainsRune(text, 0) {
		return "", fmt.Errorf("%s is not text: save it as UTF-8", note.Path)
	}
	return strings.TrimSpace(secret.Redact(text, n.secrets)), err
}

// Gist is the line that stands for a note in lists: the description in its
// front matter, or else its first line.
func Gist(text string) string {
	fields, body, _ := textfile.FrontMatter(text) // without the fields, the body still serves
	first, rest, _ := strings.Cut(strings.TrimSpace(body), "\n")
	if strings.HasPrefix(first, "#") { // a heading says too little
		second, _, _ := strings.Cut(strings.TrimSpace(rest), "\n")
		first = strings.TrimSuffix(strings.Trim(first, "# \t")+": "+second, ": ")
	}
	return clip.Line(cmp.Or(fields.String("description"), first), 100)
}

// check says why text cannot be a note.
func (n Notes) check(text string) error {
	switch {
	case strings.TrimSpace(text) == "" || strings.ContainsRune(text, 0):
		return errors.New("a note needs some text")
	case len(text) > maxNote:
		return fmt.Errorf("a note holds at most %d KiB: split it, or say where the detail is", maxNote>>10)
	}
	if clean := secret.Redact(text, n.secrets); clean != text {
		same := 0
		for same < min(len(clean), len(text)) && clean[same] == text[same] {
			same++
		}
		return fmt.Errorf("line %d holds what looks like a key or a password, and secrets are not saved: say where it is kept instead", 1+strings.Count(text[:same], "\n"))
	}
	return nil
}

// Save writes a note, and returns the text that it had before, if any.
func (n Notes) Save(name, text string) (note Note, before string, err error) {
	if err := n.check(text); err != nil {
		return note, "", err
	}
	err = n.change(func() error {
		if note, err = n.Find(name); err == nil {
			before, _ = n.Read(note) // it is set aside whole, readable or not
			err = n.setAside(note)
		}
		if err != nil && !errors.Is(err, ErrNoNote) {
			return err
		}
		return config.WritePrivate(note.Path, []byte(strings.TrimSpace(text)+"\n"))
	})
	return note, before, err
}

// change runs do while no other rein changes these notes.
func (n Notes) change(do func() error) error {
	if err := os.MkdirAll(n.Dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(n.Dir, ".lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return do()
}
