package session

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"rein/internal/jsonx"
)

// ErrInUse means that another process has the session open.
var ErrInUse = errors.New("in use by another rein")

// Log is a session that is open for appending. Its methods are for one
// goroutine; a lock keeps other processes out.
type Log struct {
	Header
	folder string
	file   *os.File
	lock   *flock.Flock
	size   int64 // where the last whole record ends
	seq    int
	unread bool // there may be records that Replay has not seen

	syncWanted chan struct{}
	syncEnded  chan error
}

const logName = "log.jsonl"

// openLog locks the session in folder, and opens its file with the extra flags.
func openLog(folder string, flags int) (*Log, error) {
	l := &Log{folder: folder, lock: flock.New(filepath.Join(folder, "lock"))}
	locked, err := l.lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("session %s is %w", filepath.Base(folder), ErrInUse)
	}
	if l.file, err = os.OpenFile(l.Path(), os.O_RDWR|flags, 0o600); err != nil {
		return nil, errors.Join(err, l.lock.Close())
	}
	l.syncWanted, l.syncEnded = make(chan struct{}, 1), make(chan error, 1)
	go l.keepSyncing()
	return l, nil
}

// Folder holds the log and whatever else belongs to the session.
func (l *Log) Folder() string { return l.folder }

// Path is the log's file.
func (l *Log) Path() string { return filepath.Join(l.folder, logName) }

// Replay hands each record to apply, oldest first, and cuts off a last line
// that a crash left unfinished. On a log that was opened or forked, it must
// come before Append.
func (l *Log) Replay(apply func(*Record)) error {
	if !l.unread {
		return nil
	}
	r := newReader(io.NewSectionReader(l.file, 0, math.MaxInt64), l.Path())
	if _, err := r.header(); err != nil {
		return err
	}
	r.skip = abandoned(l.file)
	for record, err := range r.records {
		if err != nil {
			return err
		}
		l.seq = record.Seq
		apply(record)
	}
	l.size, l.unread = r.whole, false
	if r.offset > r.whole {
		if err := l.file.Truncate(r.whole); err != nil {
			return err
		}
	}
	if r.unterminated {
		return l.write([]byte("\n"))
	}
	return nil
}

// Append numbers the records and writes them in one piece. After an error the
// log is as it was before. Once it returns, the records survive a kill of the
// process; [Log.Sync] makes them survive the machine's.
func (l *Log) Append(records ...*Record) error {
	if l.unread {
		return errors.New("session: Append before Replay")
	}
	var lines bytes.Buffer
	at := now()
	for i, r := range records {
		r.Seq, r.Time = l.seq+i+1, at
		lines.Write(jsonx.Line(r))
	}
	if err := l.write(lines.Bytes()); err != nil {
		return err
	}
	l.seq += len(records)
	return nil
}

func (l *Log) write(p []byte) error {
	if _, err := l.file.WriteAt(p, l.size); err != nil {
		return errors.Join(err, l.file.Truncate(l.size))
	}
	l.size += int64(len(p))
	return nil
}

// Sync starts flushing the log to the disk, and returns at once.
func (l *Log) Sync() {
	select {
	case l.syncWanted <- struct{}{}:
	default: // a flush that has yet to start will cover this one
	}
}

func (l *Log) keepSyncing() {
	var failed error
	for range l.syncWanted {
		if err := l.file.Sync(); err != nil {
			failed = err
		}
	}
	l.syncEnded <- failed
}

// Close flushes the log and lets other processes open it.
func (l *Log) Close() error {
	l.Sync()
	close(l.syncWanted)
	return errors.Join(<-l.syncEnded, l.file.Close(), l.lock.Close())
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
