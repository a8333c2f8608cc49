package store

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"gocloud.dev/blob"

	"rein/internal/fleet/checkout"
	"rein/internal/fleet/job"
	"rein/internal/jsonx"
)

// Fence numbers a shift: one worker's time with one job. Temporal never gives
// two shifts the same numbers, and a later shift's fence sorts higher.
//
// A shift writes only under its own fence, and readers start from the highest.
// So a worker that was thought dead can write on as long as it likes: it touches
// nothing of its successor's, and the store needs no lock or conditional write.
type Fence string

// NewFence returns that of an attempt at one of a job's activities.
func NewFence(round, attempt int) Fence { return Fence(fmt.Sprintf("%06d.%03d", round, attempt)) }

// Home is the folder of one run of a job.
type Home string

// NewHome takes Temporal's ids. That of the run keeps an id that is used again,
// once Temporal has forgotten it, away from the old job's checkpoints.
func NewHome(id, runID string) Home { return Home("jobs/" + job.Slug(id) + "/" + runID) }

const checkpointSuffix = ".tar.gz"

func (h Home) checkpoint(f Fence, n int) string {
	return fmt.Sprintf("%s/%s-%06d%s", h, f, n, checkpointSuffix)
}

// Shift is one shift's part in a job's history.
type Shift struct {
	Fence Fence `json:"fence"`
	// Saved is how many of its checkpoints count.
	Saved int `json:"saved"`
	// Folder and Session are where it had the job and the job's log.
	Folder  string `json:"folder"`
	Session string `json:"session"`
}

// Checkpoint heads an archive of what one step added: to the session's files,
// and to the repository's objects.
type Checkpoint struct {
	Version int     `json:"version"`
	Home    Home    `json:"home"`
	ID      string  `json:"id"`
	Spec    string  `json:"spec"`
	Shifts  []Shift `json:"shifts"` // the last one wrote this

	SessionID string         `json:"session_id"`
	Git       checkout.State `json:"git"`
	Progress  job.Progress   `json:"progress"`
	// ChildUSD is the part of the spend that is not in the main agent's log.
	ChildUSD float64       `json:"child_usd,omitempty"`
	Elapsed  time.Duration `json:"elapsed_ns"`
	// Unsent is the prompt, if the job was stopped before that got into its log.
	Unsent string `json:"unsent,omitempty"`
	// Answers are to questions that may come again, by [job.Question.Mark].
	Answers map[string]job.Answer `json:"answers,omitempty"`

	// Result is set in the last one of a shift that was not lost.
	Result *job.Result `json:"result,omitempty"`
	Report job.Report  `json:"report,omitzero"`
}

// Key is where the checkpoint is stored.
func (c *Checkpoint) Key() string {
	last := c.Shifts[len(c.Shifts)-1]
	return c.Home.checkpoint(last.Fence, last.Saved)
}

// Bundle and Diff are the keys of the work of a job whose result has a commit.
func (c *Checkpoint) Bundle() string { return c.beside(".bundle") }

// Diff is described with [Checkpoint.Bundle].
func (c *Checkpoint) Diff() string { return c.beside(".diff") }

func (c *Checkpoint) beside(suffix string) string {
	return fmt.Sprintf("%s/%s%s", c.Home, c.Shifts[len(c.Shifts)-1].Fence, suffix)
}

// Chain returns the keys of the checkpoints that add up to this one, oldest first.
func (c *Checkpoint) Chain() (keys []string) {
	for _, s := range c.Shifts {
		for n := range s.Saved {
			keys = append(keys, c.Home.checkpoint(s.Fence, n+1))
		}
	}
	return keys
}

// Piece is an addition to one of the session's files, or else a pack of git objects.
type Piece struct {
	File string // relative to the session's folder, with slashes; empty for a pack
	Size int64
	io.Reader
}

// LogName is the file of a session's log, in its folder.
const LogName = "log.jsonl"

// IsLog reports whether the piece is whole lines of an agent's log.
func (p Piece) IsLog() bool { return path.Base(p.File) == LogName }

// CopyTo writes the piece to w.
func (p Piece) CopyTo(w io.Writer) error { _, err := io.Copy(w, p); return err }

// AppendIn adds the piece to its file under folder, and returns that file's size.
func (p Piece) AppendIn(folder string) (int64, error) {
	name := filepath.Join(folder, filepath.FromSlash(p.File))
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return 0, err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	err = p.CopyTo(file)
	size, seekErr := file.Seek(0, io.SeekEnd)
	return size, cmp.Or(err, seekErr, file.Close())
}

// The names in an archive, in their order.
const (
	headName      = "checkpoint.json"
	sessionPrefix = "session/"
	packName      = "objects.pack"
)

// Save stores a checkpoint. A pack must be the last piece.
func (s *Store) Save(ctx context.Context, c *Checkpoint, pieces []Piece) error {
	head := string(jsonx.Line(c))
	return s.Put(ctx, c.Key(), func(w io.Writer) error {
		zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // fails only for an unknown level
		archive := tar.NewWriter(zipped)
		add := func(name string, size int64, r io.Reader) error {
			if err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600}); err != nil {
				return err
			}
			_, err := io.CopyN(archive, r, size)
			return err
		}
		err := add(headName, int64(len(head)), strings.NewReader(head))
		for _, p := range pieces {
			name := packName
			if p.File != "" {
				name = sessionPrefix + p.File
			}
			err = cmp.Or(err, add(name, p.Size, p))
		}
		return cmp.Or(err, archive.Close(), zipped.Close())
	})
}

// Read returns a checkpoint, and hands its pieces to each unless that is nil.
func (s *Store) Read(ctx context.Context, key string, each func(Piece) error) (*Checkpoint, error) {
	c := new(Checkpoint)
	return c, s.read(ctx, key, func(r io.Reader) error {
		zipped, err := gzip.NewReader(r)
		if err == nil {
			err = c.unpack(key, tar.NewReader(zipped), each)
		}
		if err == nil && each != nil {
			_, err = io.Copy(io.Discard, zipped) // its checksum comes last
		}
		if err != nil {
			return fmt.Errorf("reading %s: %w", key, err)
		}
		return nil
	})
}

func (c *Checkpoint) unpack(key string, archive *tar.Reader, each func(Piece) error) error {
	_, err := archive.Next()
	head, readErr := io.ReadAll(archive)
	if err = cmp.Or(err, readErr, decode(key, head, c)); err == nil && len(c.Shifts) == 0 {
		err = errors.New("it names no shift")
	}
	for err == nil && each != nil {
		var h *tar.Header
		if h, err = archive.Next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			break
		}
		switch file, ok := strings.CutPrefix(h.Name, sessionPrefix); {
		case h.Name == packName:
			err = each(Piece{"", h.Size, archive})
		case ok && filepath.IsLocal(file):
			err = each(Piece{file, h.Size, archive})
		default:
			err = fmt.Errorf("it holds %q, which is no file of a session", h.Name)
		}
	}
	return err
}

// Latest returns the key of the last checkpoint under the highest fence, or "".
func (s *Store) Latest(ctx context.Context, h Home) (key string, err error) {
	for list := s.bucket.List(&blob.ListOptions{Prefix: string(h) + "/"}); ; {
		object, err := list.Next(ctx)
		if errors.Is(err, io.EOF) {
			return key, nil
		}
		if err != nil {
			return "", err
		}
		if strings.HasSuffix(object.Key, checkpointSuffix) {
			key = max(key, object.Key)
		}
	}
}

// Replay hands each the pieces of all the checkpoints that add up to last.
func (s *Store) Replay(ctx context.Context, last *Checkpoint, each func(Piece) error) error {
	for _, key := range last.Chain() {
		if _, err := s.Read(ctx, key, each); err != nil {
			return err
		}
	}
	return nil
}
