package tree

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"rein/internal/workspace/undo/blob"
)

// Kind is what stands at a path.
type Kind uint8

// The kinds. Their numbers are stored.
const (
	Absent Kind = iota
	File
	Link
	Folder
	Special // a pipe, a socket or a device
)

// Gap is why the content of a file or folder is not held.
type Gap uint8

// The gaps. Their numbers are stored.
const (
	None Gap = iota
	TooLarge
	Ignored
	TooMuch
	Unreadable
	Rebuildable
	NoContent
	NotStored
)

func (g Gap) String() string {
	return [...]string{
		"held", "too large", "large and ignored by git", "past the limit on how much is captured", "unreadable",
		"a dependency or a build's output", "not a regular file", "the store failed",
	}[min(g, NotStored)]
}

// State is what stands at a path at one moment. The zero value is nothing.
type State struct {
	Kind Kind
	Gap  Gap
	Perm fs.FileMode // with the setuid, setgid and sticky bits
	Hash blob.Hash   // of a file's content or a link's target, if that is held
	Stamp
	// Recent says that the clock may not have ticked between the last write and
	// the look, so that a further write may leave the stamp as it is.
	Recent bool
}

// Stamp is what tells, without reading a file, that it has not changed.
type Stamp struct {
	Size, Mtime, Ctime int64 // times are in nanoseconds since 1970
	Inode              uint64
	UID, GID, Links    uint32
}

const permBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// stateOf returns all of a state that is known without reading.
func stateOf(info fs.FileInfo) State {
	s := State{Perm: info.Mode() & permBits, Stamp: Stamp{Size: info.Size(), Mtime: info.ModTime().UnixNano()}}
	s.Ctime = s.Mtime
	s.fill(info)
	switch info.Mode().Type() {
	case 0:
		s.Kind = File
	case fs.ModeSymlink:
		s.Kind, s.Perm = Link, 0
	case fs.ModeDir:
		s.Kind = Folder
	default:
		s.Kind, s.Gap = Special, NoContent
	}
	tick := 20 * time.Millisecond
	if s.Ctime%int64(time.Millisecond*10) == 0 { // a file system with coarse times, such as FAT
		tick = 3 * time.Second
	}
	s.Recent = s.Kind != Folder && time.Since(time.Unix(0, s.Ctime)) < tick
	return s
}

// SameContent reports whether two states differ in nothing but their modes. Of
// content that is not held, only the stamp can speak.
func (s State) SameContent(o State) bool {
	switch {
	case s.Kind != o.Kind:
		return false
	case s.Kind == Folder || s.Gap == None && o.Gap == None:
		return s.Hash == o.Hash
	default:
		return s.Inode == o.Inode && s.Size == o.Size && s.Mtime == o.Mtime
	}
}

// Same reports whether a person would see no change between two states.
func (s State) Same(o State) bool { return s.Perm == o.Perm && s.SameContent(o) }

// Change is the passage of a path from one state to another.
type Change struct {
	Path          string // absolute
	Before, After State
}

// AppendLine appends the stored form of a state and its path.
func AppendLine(b []byte, path string, s State) []byte {
	recent := int64(0)
	if s.Recent {
		recent = 1
	}
	for _, n := range [...]int64{
		int64(s.Kind), int64(s.Gap), int64(s.Perm), s.Size, s.Mtime, s.Ctime,
		int64(s.Inode), int64(s.UID), int64(s.GID), int64(s.Links), recent,
	} {
		b = append(strconv.AppendInt(b, n, 10), ' ')
	}
	if s.Hash != (blob.Hash{}) {
		b = hex.AppendEncode(b, s.Hash[:])
	}
	return strconv.AppendQuote(append(b, ' '), path) // which, unlike JSON, keeps every byte
}

var errLine = errors.New("not the line of a file's state")

// ParseLine reads what [AppendLine] wrote.
func ParseLine(line string) (path string, s State, err error) {
	var n [11]int64
	var field string
	for i := range n {
		field, line, _ = strings.Cut(line, " ")
		if n[i], err = strconv.ParseInt(field, 10, 64); err != nil {
			return "", State{}, errLine
		}
	}
	s = State{
		Kind: Kind(n[0]), Gap: Gap(n[1]), Perm: fs.FileMode(n[2]) & permBits, Recent: n[10] != 0,
		Stamp: Stamp{n[3], n[4], n[5], uint64(n[6]), uint32(n[7]), uint32(n[8]), uint32(n[9])},
	}
	field, line, _ = strings.Cut(line, " ")
	hash, err := hex.AppendDecode(make([]byte, 0, len(s.Hash)), []byte(field))
	if err != nil || len(hash) != 0 && len(hash) != len(s.Hash) || s.Kind > Special {
		return "", State{}, errLine
	}
	copy(s.Hash[:], hash)
	if path, err = strconv.Unquote(line); err != nil {
		return "", State{}, errLine
	}
	return path, s, nil
}

// MarshalText gives two lines: the state before, and the state after.
func (c Change) MarshalText() ([]byte, error) {
	return AppendLine(append(AppendLine(nil, c.Path, c.Before), '\n'), c.Path, c.After), nil
}

// UnmarshalText reads what [Change.MarshalText] wrote.
func (c *Change) UnmarshalText(text []byte) (err error) {
	before, after, _ := strings.Cut(string(text), "\n")
	if _, c.Before, err = ParseLine(before); err == nil {
		c.Path, c.After, err = ParseLine(after)
	}
	return err
}
