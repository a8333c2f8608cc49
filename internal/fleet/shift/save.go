package shift

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"rein/internal/fleet/job"
	"rein/internal/fleet/store"
)

// maxPack bounds what one step may add to the repository, in bytes.
const maxPack = 1 << 30

// save stores what is new since the last checkpoint. If complete is given, it
// may add to the checkpoint, which is then stored even if nothing is new.
//
// After a failure, the shift is stopped and saves nothing more.
func (s *shift) save(complete func(*store.Checkpoint) error) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	if s.saveErr == nil {
		if s.saveErr = s.saveNews(complete); s.saveErr != nil {
			s.stop(s.saveErr)
		}
	}
	return s.saveErr
}

func (s *shift) saveNews(complete func(*store.Checkpoint) error) error {
	// The logs first: the files must hold all that a saved result speaks of.
	pieces, err := s.sessionNews()
	if err != nil || len(pieces) == 0 && complete == nil && !s.touched.Load() {
		return err
	}
	c, now := s.next()
	if s.touched.Swap(false) {
		if c.Git, err = s.keeper.Look(s.life); err != nil {
			return err
		}
	}
	if complete != nil {
		if err := complete(&c); err != nil {
			return err
		}
	}
	if !reflect.DeepEqual(c.Git, s.saved.Git) {
		pack, err := s.keeper.Pack(s.life, c.Git, s.saved.Git)
		if err != nil {
			return err
		}
		defer pack.Close()
		info, err := pack.Stat()
		if err != nil {
			return err
		}
		if info.Size() > maxPack {
			return job.Permanent{Err: fmt.Errorf("one step added %d MiB to the checkout, and the most is %d: have git ignore what the job builds or downloads", info.Size()>>20, maxPack>>20)}
		}
		pieces = append(pieces, store.Piece{Size: info.Size(), Reader: pack})
	}
	if err := s.Store.Save(s.life, &c, pieces); err != nil {
		return err
	}
	for _, p := range pieces {
		s.sizes[p.File] += p.Size
	}
	s.saved, s.since = c, now
	return nil
}

// next returns the checkpoint after the saved one, with the same files.
func (s *shift) next() (c store.Checkpoint, now time.Time) {
	c, now = s.saved, time.Now()
	c.Shifts, c.Elapsed = slices.Clone(c.Shifts), c.Elapsed+now.Sub(s.since)
	c.Shifts[len(c.Shifts)-1].Saved++
	s.mu.Lock()
	defer s.mu.Unlock()
	c.Progress, c.ChildUSD, c.Unsent, c.Answers = s.progress, s.childUSD, s.unsent, maps.Clone(s.answers)
	for mark, call := range s.used {
		if s.question == nil || call != s.question.CallID { // the call that asks is made again, and needs all its answers
			delete(c.Answers, mark)
		}
	}
	return c, now
}

// sessionNews returns what has been added to the logs of the agent and its
// children, and to the files of long output. All of them only ever grow.
func (s *shift) sessionNews() (pieces []store.Piece, err error) {
	folder := os.DirFS(filepath.Dir(s.agent.LogPath()))
	err = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		news, err := readFrom(folder, name, entry, s.sizes[name])
		if errors.Is(err, fs.ErrNotExist) { // old output makes room for new
			return nil
		}
		p := store.Piece{File: name}
		if p.IsLog() { // a child may be in the middle of a line
			news = news[:bytes.LastIndexByte(news, '\n')+1]
		}
		if p.Size, p.Reader = int64(len(news)), bytes.NewReader(news); p.Size > 0 {
			pieces = append(pieces, p)
		}
		return err
	})
	return pieces, err
}

func readFrom(folder fs.FS, name string, entry fs.DirEntry, offset int64) ([]byte, error) {
	info, err := entry.Info()
	if err != nil || info.Size() <= offset {
		return nil, err
	}
	file, err := folder.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file.(io.ReaderAt), offset, info.Size()-offset))
}
