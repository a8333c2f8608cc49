package store

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rein/internal/fleet/job"
)

func open(t *testing.T) *Store {
	t.Helper()
	s, err := Open(t.Context(), filepath.Join(t.TempDir(), "a b"))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestFailedWriteLeavesNothing(t *testing.T) {
	s, broken := open(t), errors.New("broken")
	err := s.Put(t.Context(), "key", func(w io.Writer) error { _, _ = io.WriteString(w, "half"); return broken })
	if left, _ := os.ReadDir(s.Folder); !errors.Is(err, broken) || len(left) > 0 {
		t.Errorf("got %v, and %v", err, left)
	}
}

func TestLatestIsUnderTheHighestFence(t *testing.T) {
	s, want := open(t), ""
	for _, shift := range []Shift{{Fence: NewFence(10, 1), Saved: 10}, {Fence: NewFence(10, 1), Saved: 9}, {Fence: NewFence(9, 12), Saved: 500}} {
		c := &Checkpoint{Version: job.Version, Home: NewHome("a", "run"), Shifts: []Shift{shift}}
		if err := s.Save(t.Context(), c, nil); err != nil {
			t.Fatal(err)
		}
		want = max(want, c.Key())
	}
	if got, err := s.Latest(t.Context(), NewHome("a", "run")); got != want || !strings.HasSuffix(got, "10.001-000010.tar.gz") || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := s.Latest(t.Context(), NewHome("a", "ru")); got != "" || err != nil {
		t.Errorf("another run got %q, %v", got, err)
	}
}

func TestUnfitCheckpointsAreRefused(t *testing.T) {
	for want, c := range map[string]struct {
		version int
		file    string
		cut     int64
	}{"format 2": {2, "f", 0}, "no file of a session": {1, "../f", 0}, "EOF": {1, "f", 3}} {
		s, head := open(t), &Checkpoint{Version: c.version, Home: "h", Shifts: []Shift{{Saved: 1}}}
		err := s.Save(t.Context(), head, []Piece{{c.file, 1, strings.NewReader("x")}})
		path := filepath.Join(s.Folder, head.Key())
		info, unseen := os.Stat(path)
		if err := errors.Join(err, unseen); err != nil || os.Truncate(path, info.Size()-c.cut) != nil {
			t.Fatal(err)
		}
		if err := s.Replay(t.Context(), head, func(Piece) error { return nil }); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestUnfitAddressesAreRefused(t *testing.T) {
	for address, want := range map[string]string{"s3://me:hunter2@bucket": "no login", "s3://bucket/team": "?prefix=team/", "file://relative/path": "names a host"} {
		if _, err := Open(t.Context(), address); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

func FuzzCheckpoint(f *testing.F) {
	f.Add(`{"version":1,"shifts":[{"saved":1}]}`, sessionPrefix+"agents/../log.jsonl")
	f.Fuzz(func(t *testing.T, head, name string) {
		var packed bytes.Buffer
		w := tar.NewWriter(&packed)
		for _, file := range [][2]string{{headName, head}, {name, ""}} {
			if w.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1]))}) == nil {
				_, _ = io.WriteString(w, file[1]) // it is a buffer
			}
		}
		var c Checkpoint
		err := c.unpack("key", tar.NewReader(&packed), func(p Piece) error {
			if p.File != "" && !filepath.IsLocal(p.File) {
				t.Errorf("%q leads out of the session", p.File)
			}
			return nil
		})
		if err == nil && (c.Version != job.Version || !strings.HasSuffix(c.Key(), checkpointSuffix)) {
			t.Errorf("%+v was accepted", c)
		}
	})
}
