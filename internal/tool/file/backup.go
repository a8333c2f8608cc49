package file

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/jsonx"
)

// backups is a folder with a file for each rewrite under way: a line that holds
// a [backupHeader], then the old content. One that outlives its rewrite tells
// of a crash.
type backups struct{ dir string }

const (
	backupVersion = 1
	backupSuffix  = ".backup"
)

type backupHeader struct {
	Version int    `json:"version"`
	Path    string `json:"path"`
	Before  string `json:"before"` // digests
	After   string `json:"after"`
}

// lock is shared by those who rewrite, and held alone to clear up after a crash.
func (b backups) lock() *flock.Flock { return flock.New(filepath.Join(b.dir, "lock")) }

type backup struct {
	path string
	lock *flock.Flock
}

func (b backup) discard() { _ = os.Remove(b.path) } // one that stays is cleared at the next start
func (b backup) release() { _ = b.lock.Close() }

// save puts what o holds on disk, before it is replaced by after.
func (b backups) save(o *opened, after []byte) (backup, error) {
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return backup{}, err
	}
	lock := b.lock()
	if err := lock.RLock(); err != nil {
		return backup{}, err
	}
	file, err := os.CreateTemp(b.dir, "*"+backupSuffix)
	if err != nil {
		return backup{}, errors.Join(err, lock.Close())
	}
	_, headerErr := file.Write(jsonx.Line(backupHeader{backupVersion, o.path, o.digest, digest(after)}))
	_, err = file.Write(o.content)
	if err = cmp.Or(headerErr, err, file.Sync(), file.Close()); err != nil {
		return backup{}, errors.Join(err, os.Remove(file.Name()), lock.Close())
	}
	if dir, err := os.Open(b.dir); err == nil {
		_ = dir.Sync() // for the backup's name; not every system can
		dir.Close()
	}
	return backup{file.Name(), lock}, nil
}

// report tells the user of the files that a crash left half written. It
// restores none, since they may have been worked on since. With no crash, it
// costs one look at the folder.
func (b backups) report(_ context.Context, a *agent.Agent) error {
	entries, _ := os.ReadDir(b.dir)
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !strings.HasSuffix(e.Name(), backupSuffix) })
	if len(entries) == 0 {
		return nil
	}
	lock := b.lock()
	defer lock.Close()
	if alone, _ := lock.TryLock(); !alone {
		return nil // another rein is in mid-rewrite; a later start will look
	}
	for _, entry := range entries {
		backup := filepath.Join(b.dir, entry.Name())
		switch damaged, kept, err := recoverBackup(backup); {
		case err != nil && !errors.Is(err, os.ErrNotExist):
			a.Notify("rein was stopped while it rewrote a file, and cannot unpack the backup %s: %v", backup, err)
		case damaged != "":
			a.Notify("rein was stopped while it rewrote %s, which may be damaged. What it held before is in %s", damaged, kept)
		}
	}
	return nil
}

// recoverBackup removes a backup. Unless its file is sound, it first keeps the
// old content as a plain copy, and returns the paths of both.
func recoverBackup(backup string) (damaged, kept string, err error) {
	data, err := os.ReadFile(backup)
	if err != nil {
		return "", "", err
	}
	line, before, _ := bytes.Cut(data, []byte("\n"))
	var h backupHeader
	if json.Unmarshal(line, &h) == nil && h.Version != backupVersion {
		return "", "", errors.New("it was made by another version of rein")
	}
	// A backup that is itself incomplete means that the rewrite never began.
	if h.Before == digest(before) && !holds(h.Path, h.Before, h.After) {
		damaged, kept = h.Path, filepath.Join(strings.TrimSuffix(backup, backupSuffix), filepath.Base(h.Path))
		if err := config.WritePrivate(kept, before); err != nil {
			return "", "", err
		}
	}
	return damaged, kept, os.Remove(backup)
}

// holds reports whether the file's content has one of the digests.
func holds(path string, digests ...string) bool {
	o, err := open(path, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer o.Close()
	return slices.Contains(digests, o.digest)
}
