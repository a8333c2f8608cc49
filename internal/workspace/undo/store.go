package undo

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"rein/internal/config"
	"rein/internal/workspace/undo/blob"
	"rein/internal/workspace/undo/tree"
)

// settings are those under the key "undo".
type settings struct {
	Enabled   bool  `json:"enabled"`
	MaxMB     int64 `json:"maxMB"`
	MaxFileMB int64 `json:"maxFileMB"`
	MaxDays   int64 `json:"maxDays"`

	spare    int64 // bytes past the limit, so that a full store does not stop an undo
	walkOnly bool  // lets tests see on Linux what other platforms do
}

func readSettings(cfg *config.Config) (settings, error) {
	s := settings{Enabled: true, MaxMB: 2048, MaxFileMB: 50, MaxDays: 30}
	if err := cfg.Get("undo", &s); err != nil {
		return s, err
	}
	if min(s.MaxMB, s.MaxFileMB, s.MaxDays) < 1 || max(s.MaxMB, s.MaxFileMB) > 1<<30 || s.MaxDays > 36500 {
		return s, errors.New("the settings undo.maxMB and undo.maxFileMB must be from 1 to 1073741824, and undo.maxDays from 1 to 36500. To do without undo, set undo.enabled to false")
	}
	return s, nil
}

func (s settings) maxBytes() int64       { return s.MaxMB << 20 }
func (s settings) maxAge() time.Duration { return time.Duration(s.MaxDays) * day }

const (
	day = 24 * time.Hour
	// format is the version of all that is in a store.
	format       = "1\n"
	lastPicture  = "last.picture"
	vaultPicture = "repository.picture"
)

// store is the folder that a project's sessions share. Whoever has it open
// shares its lock; only tidying needs it alone.
type store struct {
	settings
	cfg   *config.Config
	dir   string
	lock  *flock.Flock
	blobs *blob.Store
}

func storeDir(projectState string) string { return filepath.Join(projectState, "undo") }

// openStore also finishes what dead processes left, and tidies if that is due.
func openStore(ctx context.Context, cfg *config.Config, settings settings) (*store, error) {
	s := &store{settings: settings, cfg: cfg, dir: storeDir(cfg.ProjectState)}
	s.lock = flock.New(s.dir + ".lock")
	if err := s.enter(ctx); err != nil {
		return nil, err
	}
	// A full disk stops the settling, and is what the tidying may cure.
	err := s.settleRuns(ctx)
	if ctx.Err() == nil && (err != nil || s.crowded() || s.untidy()) {
		_, _ = s.close(), s.tidy(ctx) // what matters is whether the store can be used
		if err := s.enter(ctx); err != nil {
			return nil, err
		}
		err = s.settleRuns(ctx)
	}
	if errors.Is(err, syscall.ENOSPC) {
		err = fmt.Errorf("%w. Free some space there, and the last command's changes can be undone", err)
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *store) enter(ctx context.Context) error {
	if err := os.MkdirAll(s.cfg.ProjectState, 0o700); err != nil {
		return err
	}
	if _, err := s.lock.TryRLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	err := s.prepare()
	if err == nil {
		s.blobs, err = blob.Open(s.path("blobs"), s.maxBytes()+s.spare)
	}
	if err != nil {
		return errors.Join(err, s.lock.Close())
	}
	return nil
}

// prepare makes what a new store lacks, and puts off the day on which an unused
// one is deleted, which is the time of its format file.
func (s *store) prepare() error {
	found, err := os.ReadFile(s.path("format"))
	if len(found) > 0 && string(found) != format {
		return fmt.Errorf("%s has format %.10q, which this version of rein cannot read: update rein, or delete that folder", s.dir, bytes.TrimSpace(found))
	}
	if len(found) == 0 {
		err = errors.Join(
			os.MkdirAll(s.path("runs"), 0o700), os.MkdirAll(s.path("checkpoints"), 0o700),
			os.WriteFile(s.path("format"), []byte(format), 0o600),
		)
	}
	if err != nil {
		return err
	}
	return os.Chtimes(s.path("format"), time.Time{}, time.Now().Add(s.maxAge()))
}

func (s *store) close() error { return errors.Join(s.blobs.Close(), s.lock.Close()) }

func (s *store) path(names ...string) string { return filepath.Join(s.dir, filepath.Join(names...)) }

// list returns the paths in one of the store's folders that end in suffix.
func (s *store) list(folder, suffix string) (paths []string) {
	files, _ := os.ReadDir(s.path(folder)) // writing to it will fail too, and say why
	for _, file := range files {
		if strings.HasSuffix(file.Name(), suffix) {
			paths = append(paths, s.path(folder, file.Name()))
		}
	}
	return paths
}

// cover gives the files as they stand a quarter of the store. Tidying leaves
// checkpoints another, so that half is free for what a session will change.
func (s *store) cover(roots []string, skip string, watch bool) tree.Options {
	return tree.Options{Roots: roots, Skip: skip, MaxFile: s.MaxFileMB << 20, MaxBytes: s.maxBytes() / 4, Watch: watch && !s.walkOnly}
}

func cure(err error) string {
	if errors.Is(err, blob.ErrFull) {
		return "Raise undo.maxMB; old checkpoints make room at the next prompt, unless another rein is running in this project."
	}
	return "rein tries again at the next prompt."
}

// eachLine calls do with each whole line of a file, without its newline.
func eachLine(path string, do func(line []byte)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for in := bufio.NewReader(file); ; {
		line, err := in.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		do(line[:len(line)-1])
	}
}
