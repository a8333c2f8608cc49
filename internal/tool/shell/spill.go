package shell

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// The most that is kept on disk, for one command and for a session.
const (
	maxSpill  = 16 << 20
	maxSpills = 256 << 20
)

// spills is the folder in which a session keeps long output.
type spills struct {
	dir string

	mu      sync.Mutex
	counted bool
	files   []string // oldest first
	size    int64
}

// spill is the file for one command. It remembers a failure instead of
// returning it, since the command must run on regardless.
type spill struct {
	owner *spills
	file  *os.File
	path  string
	size  int64
	cut   bool
	err   error
}

func (s *spills) create() *spill {
	sp := &spill{owner: s}
	if sp.err = os.MkdirAll(s.dir, 0o700); sp.err == nil {
		sp.file, sp.err = os.CreateTemp(s.dir, fmt.Sprintf("%x-*.txt", time.Now().Unix()))
	}
	if sp.err == nil {
		sp.path = sp.file.Name()
	}
	return sp
}

// write returns the part of p that is not kept.
func (sp *spill) write(p []byte) (rest []byte) {
	n := 0
	if room := maxSpill - sp.size; sp.err == nil && room > 0 {
		n, sp.err = sp.file.Write(p[:min(int64(len(p)), room)])
	}
	sp.size, sp.cut = sp.size+int64(n), sp.cut || n < len(p)
	return p[n:]
}

// close returns a sentence that says where the output is.
func (sp *spill) close() string {
	if sp.file != nil {
		sp.err = cmp.Or(sp.err, sp.file.Close())
		sp.owner.add(sp.path, sp.size)
	}
	switch {
	case sp.err != nil:
		return fmt.Sprintf("The output could not be saved: %v", sp.err)
	case sp.cut:
		return fmt.Sprintf("The first %d MiB of the output are in %s", maxSpill>>20, sp.path)
	default:
		return "The whole output is in " + sp.path
	}
}

// add counts a finished file, and deletes the oldest ones while there is too much.
func (s *spills) add(path string, size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.counted { // those of an earlier run; their names sort by age
		entries, _ := os.ReadDir(s.dir)
		for _, entry := range entries {
			s.files = append(s.files, filepath.Join(s.dir, entry.Name()))
			s.size += sizeOf(s.files[len(s.files)-1])
		}
		s.counted = true
	} else if !slices.Contains(s.files, path) {
		s.files, s.size = append(s.files, path), s.size+size
	}
	for ; s.size > maxSpills && len(s.files) > 1; s.files = s.files[1:] {
		s.size -= sizeOf(s.files[0])
		_ = os.Remove(s.files[0]) // if it stays, the next run counts it again
	}
}

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
