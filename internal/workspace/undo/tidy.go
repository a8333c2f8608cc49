package undo

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"rein/internal/workspace/undo/blob"
	"rein/internal/workspace/undo/tree"
)

const maxCheckpoints = 1000

func (s *store) crowded() bool { return s.blobs.Size() > s.maxBytes()/4*3 }

// untidy reports whether the last tidying is more than a day ago. A new store
// counts as just tidied.
func (s *store) untidy() bool {
	info, err := os.Stat(s.path("tidied"))
	if err != nil {
		_ = s.markTidied() // then it is asked again next time
		return false
	}
	return time.Since(info.ModTime()) > day
}

func (s *store) markTidied() error { return os.WriteFile(s.path("tidied"), []byte("\n"), 0o600) }

// tidy drops old checkpoints, and the content that only they needed. The store
// must be closed. While another process has it open, nothing is done.
func (s *store) tidy(ctx context.Context) (err error) {
	if alone, err := s.lock.TryLock(); !alone {
		return err
	}
	defer s.lock.Close()
	if s.blobs, err = blob.Open(s.path("blobs"), s.maxBytes()); err != nil {
		return err
	}
	defer s.blobs.Close()

	wanted := map[blob.Hash]bool{}
	for _, path := range append(s.list("runs", ".picture"), s.path(lastPicture), s.path(vaultPicture)) {
		p, err := readPicture(path)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		for _, state := range p.states {
			wanted[state.Hash] = true
		}
	}
	if err := s.dropCheckpoints(ctx, wanted); err != nil {
		return err
	}
	for _, path := range s.list("runs", ".lock") {
		_ = os.Remove(path) // nobody is there to hold it
	}
	if err := s.blobs.Prune(ctx, wanted); err != nil {
		return err
	}
	s.dropUnusedStores()
	return s.markTidied()
}

// dropCheckpoints keeps the newest that fit, and adds their content to wanted.
// The very newest is kept whatever its size.
func (s *store) dropCheckpoints(ctx context.Context, wanted map[blob.Hash]bool) error {
	checkpoints, err := s.checkpoints(ctx)
	if err != nil {
		return err
	}
	kept, room := map[string]bool{}, s.maxBytes()/4
	for i, c := range checkpoints {
		needs := map[blob.Hash]bool{}
		for change := range c.all {
			for _, state := range []tree.State{change.Before, change.After} {
				if !wanted[state.Hash] && !needs[state.Hash] {
					needs[state.Hash], room = true, room-s.blobs.SizeOf(state.Hash)
				}
			}
		}
		if room -= c.size; i > 0 && room < 0 || i == maxCheckpoints || time.Since(c.Updated) > s.maxAge() {
			break
		}
		kept[s.checkpointPath(c.ID)] = true
		for hash := range needs {
			wanted[hash] = true
		}
	}
	for _, path := range s.list("checkpoints", "") {
		if !kept[path] {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

// dropUnusedStores deletes the stores of other projects that have not been
// opened for as long as they keep anything, since nobody else will.
func (s *store) dropUnusedStores() {
	projects := filepath.Dir(s.cfg.ProjectState)
	folders, _ := os.ReadDir(projects) // this is a favour, and may fail
	for _, folder := range folders {
		dir := storeDir(filepath.Join(projects, folder.Name()))
		if info, err := os.Stat(filepath.Join(dir, "format")); err != nil || time.Since(info.ModTime()) < day {
			continue
		}
		lock := flock.New(dir + ".lock")
		if alone, _ := lock.TryLock(); alone {
			_, _ = os.RemoveAll(dir), lock.Close()
		}
	}
}
