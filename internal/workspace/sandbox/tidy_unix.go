//go:build unix

package sandbox

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"rein/internal/workspace"
)

// The bounds of one project's caches.
const (
	mostCacheBytes = 10 << 30
	mostCacheAge   = 30 * day
	day            = 24 * time.Hour
)

// shelf is a project's state folder, seen as the home of its caches. Its size
// file is rewritten on each day of use, and so also tells when that last was.
type shelf string

func (s shelf) path(names ...string) string { return filepath.Join(string(s), filepath.Join(names...)) }

func (s shelf) sizeFile() string { return s.path("sandbox", "size") }

// use keeps the caches from being discarded until the lock is closed. It does
// nothing slow: measuring and deleting go on in the background.
func (s shelf) use(ctx context.Context) (*flock.Flock, error) {
	text, _ := os.ReadFile(s.sizeFile())
	size, err := strconv.ParseInt(string(text), 10, 64)
	empty := err != nil || size > mostCacheBytes && s.discard()
	lock := flock.New(s.path("sandbox.lock"))
	if err := os.MkdirAll(s.path("sandbox"), 0o700); err != nil {
		return nil, err
	}
	if err := lock.RLock(); err != nil {
		return nil, err
	}
	if empty {
		_ = os.WriteFile(s.sizeFile(), []byte("0"), 0o600) // or else at the next start
	}
	if _, err := os.Lstat(s.path("sandbox.old")); err == nil || s.unusedFor(day) {
		go s.tidy(ctx)
	}
	return lock, nil
}

func (s shelf) unusedFor(d time.Duration) bool {
	info, err := os.Stat(s.sizeFile())
	return err == nil && time.Since(info.ModTime()) > d
}

// discard moves the caches out of the way, unless a rein is using them.
func (s shelf) discard() bool {
	lock := flock.New(s.path("sandbox.lock"))
	defer lock.Close()
	if alone, _ := lock.TryLock(); !alone || os.Rename(s.path("sandbox"), s.path("sandbox.old")) != nil {
		return false
	}
	_ = os.Rename(s.path("cache"), s.path("sandbox.old", "cache")) // there need be none
	return true
}

// tidy deletes the caches that are discarded or long unused, of every project,
// and measures this one's. What an exit cuts short is taken up by the next start.
func (s shelf) tidy(ctx context.Context) {
	projects, _ := os.ReadDir(s.path("..")) // this is a favour, and may fail
	for _, project := range projects {
		other := shelf(s.path("..", project.Name()))
		if other.unusedFor(mostCacheAge) {
			other.discard()
		}
		_ = workspace.RemoveTree(other.path("sandbox.old"))
	}
	var size int64
	for _, dir := range []string{s.path("cache"), s.path("sandbox")} {
		_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error { // what cannot be listed is not counted
			if err == nil {
				if info, err := entry.Info(); err == nil {
					size += info.Size()
				}
			}
			return ctx.Err()
		})
	}
	if ctx.Err() == nil {
		_ = os.WriteFile(s.sizeFile(), strconv.AppendInt(nil, size, 10), 0o600) // or else at the next start
	}
}
