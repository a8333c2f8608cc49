package session

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rein/internal/jsonx"
	"rein/internal/parallel"
	"rein/llm"
)

// Store is a folder of sessions, each in a folder named by its id.
type Store string

// Create starts a session for work in the directory dir.
func (s Store) Create(dir string) (*Log, error) { return s.CreateAs(NewID(), dir) }

// CreateAs is [Store.Create] with an id of the caller's. If that is taken, the error
// is [fs.ErrExist] or [ErrInUse].
func (s Store) CreateAs(id, dir string) (*Log, error) { return s.create(Header{ID: id, Dir: dir}) }

func (s Store) create(h Header) (*Log, error) {
	if !IsID(h.ID) {
		return nil, fmt.Errorf("%q is not a UUID in lower case", h.ID)
	}
	h.Type, h.Version, h.Time = "session", Version, now()
	folder := filepath.Join(string(s), h.ID)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	// A kill before the header leaves a folder that holds no session, so the id is free.
	l, err := openLog(folder, os.O_CREATE)
	if err != nil {
		return nil, err
	}
	if info, err := l.file.Stat(); err != nil || info.Size() > 0 {
		return nil, errors.Join(cmp.Or(err, fmt.Errorf("session %s: %w", h.ID, fs.ErrExist)), l.Close())
	}
	l.Header = h
	if err := l.write(jsonx.Line(h)); err != nil {
		return nil, errors.Join(err, l.Close(), os.RemoveAll(folder))
	}
	return l, nil
}

// Open opens the session whose log is at path, to go on with it. It fails with
// [ErrInUse] while another process has it open.
func Open(path string) (*Log, error) {
	l, err := openLog(filepath.Dir(path), 0)
	if err != nil {
		return nil, err
	}
	if l.Header, err = newReader(l.file, path).header(); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	l.unread = true
	return l, nil
}

// Fork starts a session in dir as a copy of the log at path, which may be in use.
func (s Store) Fork(path, dir string) (*Log, error) { return s.ForkAs(NewID(), path, dir) }

// ForkAs is [Store.Fork] with an id of the caller's.
func (s Store) ForkAs(id, path, dir string) (*Log, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	r := newReader(source, path)
	h, err := r.header()
	if err != nil {
		return nil, err
	}
	l, err := s.create(Header{ID: id, Dir: dir, ForkedFrom: h.ID})
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(io.NewOffsetWriter(l.file, l.size), io.NewSectionReader(source, r.offset, math.MaxInt64-r.offset)); err != nil {
		return nil, errors.Join(err, l.Close(), os.RemoveAll(l.folder))
	}
	l.unread = true
	return l, nil
}

// Entry is a session in a [Store].
type Entry struct {
	ID      string
	Path    string // of its log
	Updated time.Time
	Size    int64
}

// List returns the sessions whose id starts with prefix, the one last written
// to first. It opens none of them.
func (s Store) List(prefix string) ([]Entry, error) {
	folders, err := os.ReadDir(string(s))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var entries []Entry
	for _, folder := range folders {
		if strings.HasPrefix(folder.Name(), prefix) {
			entries = append(entries, Entry{ID: folder.Name(), Path: filepath.Join(string(s), folder.Name(), logName)})
		}
	}
	parallel.Each(entries, 256, func(e *Entry) {
		if info, err := os.Stat(e.Path); err == nil {
			e.Updated, e.Size = info.ModTime(), info.Size()
		}
	})
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Size == 0 })
	slices.SortFunc(entries, func(a, b Entry) int { return b.Updated.Compare(a.Updated) })
	return entries, nil
}

// Peek reads the session's header and the user's first words, which are empty
// if there are none yet.
func (e Entry) Peek() (h Header, prompt string, err error) {
	file, err := os.Open(e.Path)
	if err != nil {
		return h, "", err
	}
	defer file.Close()
	r := newReader(file, e.Path)
	if h, err = r.header(); err != nil {
		return h, "", err
	}
	for record, err := range r.records {
		if err != nil {
			return h, "", err
		}
		if record.From == FromUser && record.Message != nil {
			return h, llm.JoinText(record.Message.Content), nil
		}
	}
	return h, "", nil
}

// NewID returns a random UUID.
func NewID() string {
	var b [16]byte
	rand.Read(b[:])
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// IsID reports whether id has the form of those that [NewID] returns.
func IsID(id string) bool {
	digits := func(r rune) rune {
		if strings.ContainsRune("0123456789abcdef", r) {
			return '0'
		}
		return r
	}
	return strings.Map(digits, id) == "00000000-0000-0000-0000-000000000000"
}

// Remove deletes the session, unless a process has it open.
func (e Entry) Remove() error {
	l, err := openLog(filepath.Dir(e.Path), 0)
	if err == nil {
		err = l.Close()
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(l.folder)
}

// Children returns the store of the agents that were started by the one whose
// log is at path.
func Children(path string) Store { return Store(filepath.Join(filepath.Dir(path), "agents")) }
