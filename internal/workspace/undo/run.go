package undo

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"rein/internal/jsonx"
	"rein/internal/workspace/undo/tree"
)

const (
	// While a command runs, its run's file is touched at every pulse. So after a
	// crash the file's time says when the command was last known to be running,
	// and what changed up to afterlife later counts as its work.
	pulse     = 100 * time.Millisecond
	afterlife = 4 * pulse

	beginMark, endMark = "begin ", "end"
	// These stand around the time in which commands run in the background.
	besideMark, aloneMark = "beside ", "alone"
)

// run is a recorder's picture on disk, kept up to date line by line, so that
// another process can work out what a command did if this one dies during it.
type run struct {
	path, last string
	lock       *flock.Flock // held for as long as the process lives
	file       *os.File     // nil after a failure
	stopPulse  context.CancelFunc
	company    bool // the last mark was besideMark
}

func (s *store) startRun(t *tree.Tree, last string) (*run, error) {
	r := &run{path: s.path("runs", rand.Text()+".picture"), last: s.path(last), stopPulse: func() {}}
	r.lock = flock.New(r.path + ".lock")
	err := r.lock.Lock()
	if err == nil {
		r.file, err = os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, r.release())
	}
	out := bufio.NewWriterSize(r.file, 32<<10)
	for path, state := range t.Under(t.Roots...) {
		_, _ = out.Write(append(tree.AppendLine(out.AvailableBuffer(), path, state), '\n')) // Flush reports
	}
	if err := out.Flush(); err != nil {
		return nil, errors.Join(err, r.file.Close(), os.Remove(r.path), r.release())
	}
	return r, nil
}

// write gives up on the file after a failure: a picture with holes in it would
// blame a command for what others did.
func (r *run) write(lines []byte) error {
	if r.file == nil || len(lines) == 0 {
		return nil
	}
	_, err := r.file.Write(lines)
	if err != nil {
		err, r.file = errors.Join(err, r.file.Close(), os.Remove(r.path)), nil
	}
	return err
}

// abandon leaves the file as a crash would, for a command whose changes cannot be
// stored. They are worked out from it once there is room again.
func (r *run) abandon() {
	if r.stopPulse(); r.file != nil {
		_, _ = r.file.Close(), os.Chtimes(r.path, time.Time{}, time.Now()) // the last pulse is nearly as good
		r.file = nil
	}
}

func (r *run) note(changes []tree.Change) error {
	var lines []byte
	for _, c := range changes {
		lines = append(tree.AppendLine(lines, c.Path, c.After), '\n')
	}
	return r.write(lines)
}

func (r *run) begin(h Header) error {
	if r.file == nil {
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	var beat func()
	beat = func() {
		if ctx.Err() == nil {
			_ = os.Chtimes(r.path, time.Time{}, time.Now()) // the next may do better
			time.AfterFunc(pulse, beat)
		}
	}
	first := time.AfterFunc(pulse, beat)
	r.stopPulse = func() { first.Stop(); cancel() }
	return r.write(append([]byte(beginMark), jsonx.Line(h)...))
}

func (r *run) end() error {
	r.stopPulse()
	return r.write([]byte(endMark + "\n"))
}

// beside notes whether there are commands in the background, and for which checkpoint.
func (r *run) beside(h Header, company bool) error {
	had := r.company
	switch r.company = company; {
	case company:
		return r.write(append([]byte(besideMark), jsonx.Line(h)...))
	case had:
		return r.write([]byte(aloneMark + "\n"))
	default:
		return nil
	}
}

// close hands the picture on to the next run, or, if a command is still under
// way, leaves it as a crash would.
func (r *run) close(settled bool) (err error) {
	r.stopPulse()
	if r.file != nil {
		if err = r.file.Close(); err == nil && settled {
			err = os.Rename(r.path, r.last)
		}
	}
	return errors.Join(err, r.release())
}

func (r *run) release() error {
	err := r.lock.Close()
	_ = os.Remove(r.lock.Path()) // or else the next tidying does
	return err
}

// picture is what a run's file says.
type picture struct {
	states map[string]tree.State
	open   *Header // the checkpoint of a command that has no end
	beside *Header // likewise, of commands in the background
}

func readPicture(path string) (picture, error) {
	p := picture{states: map[string]tree.State{}}
	err := eachLine(path, func(line []byte) {
		text := string(line)
		if header, ok := strings.CutPrefix(text, beginMark); ok {
			p.open = parseHeader(header)
		} else if header, ok := strings.CutPrefix(text, besideMark); ok {
			p.beside = parseHeader(header)
		} else if text == endMark {
			p.open = nil
		} else if text == aloneMark {
			p.beside = nil
		} else if path, state, err := tree.ParseLine(text); err == nil {
			p.states[strings.Clone(path)] = state
		}
	})
	return p, err
}

func parseHeader(text string) *Header {
	if h := new(Header); json.Unmarshal([]byte(text), h) == nil {
		return h
	}
	return nil
}

// settleRuns records what was done by the commands during which a process died.
func (s *store) settleRuns(ctx context.Context) error {
	for _, path := range s.list("runs", ".picture") {
		r := &run{path: path, lock: flock.New(path + ".lock")}
		if dead, err := r.lock.TryLock(); err != nil {
			return err
		} else if !dead {
			continue
		}
		if err := errors.Join(s.settle(ctx, path), r.release()); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) settle(ctx context.Context, path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) { // another process was quicker
		return nil
	}
	p, readErr := readPicture(path)
	if err = cmp.Or(err, readErr); err == nil && cmp.Or(p.open, p.beside) != nil {
		err = s.recordOpen(ctx, p, info.ModTime())
	}
	if err != nil {
		return err
	}
	return os.Rename(path, s.path(lastPicture))
}

// recordOpen compares the files with a picture from before a command, which was
// last known to be running at the time seen.
func (s *store) recordOpen(ctx context.Context, p picture, seen time.Time) error {
	header := cmp.Or(p.open, p.beside)
	// What a full store cannot take is marked as such, and the rest still counts.
	now, _ := tree.New(ctx, s.blobs, s.cover(header.Roots, s.cfg.StateDir, false), p.states)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	paths := slices.Collect(maps.Keys(p.states))
	for path := range now.Under(now.Roots...) {
		paths = append(paths, path)
	}
	slices.Sort(paths)
	var changes []tree.Change
	for _, path := range slices.Compact(paths) {
		if !p.hides(path) && now.Hidden(path) == tree.None {
			changes = append(changes, tree.Change{Path: path, Before: p.states[path], After: now.At(path)})
		}
	}
	changes, err := withRefs(s.blobs, now, changes)
	e := entry{Time: seen}
	for _, c := range changes {
		switch {
		case p.open == nil:
			e.Unsure = append(e.Unsure, c)
		case c.After.Ctime <= seen.Add(afterlife).UnixNano():
			e.Step = append(e.Step, c)
		case c.Before.Kind != tree.Absent:
			e.Late = append(e.Late, c)
		}
	}
	if err != nil || len(e.Step)+len(e.Late)+len(e.Unsure) == 0 {
		return err
	}
	return s.append(*header, e)
}

// hides reports whether path lies in a folder that the picture leaves out.
func (p picture) hides(path string) bool {
	for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
		if s := p.states[dir]; s.Kind == tree.Folder {
			return s.Gap != tree.None
		}
	}
	return false
}
