package file

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
)

// changing is held from reading a file to rewriting it, so that the agents of
// one process take turns.
var changing sync.Mutex

// rewrite gives an open file new content in place, which is the only way to
// keep its links, owner and attributes. The old content is on disk in a backup
// before the first byte of it is lost, and until the last new one is on disk.
func (b backups) rewrite(o *opened, content []byte) error {
	backup, err := b.save(o, content)
	if err != nil {
		return fmt.Errorf("%s was not changed, because no backup could be made: %w", o.path, err)
	}
	defer backup.release()
	if !o.current() { // saving took a while
		backup.discard()
		return fmt.Errorf("%s was not changed, because something else is writing to it; Read it again", o.path)
	}
	defer o.keepMode()
	touched, err := overwrite(o.File, o.content, content)
	if err == nil {
		backup.discard()
		return nil
	}
	if restore(o.File, o.content, touched) != nil {
		return fmt.Errorf("%w; the file is damaged, and rein will offer its old content at its next start", cause(o.path, err))
	}
	backup.discard()
	return fmt.Errorf("%w; the file is as it was", cause(o.path, err))
}

// storage is the part of [os.File] that can fail for want of space.
type storage interface {
	io.WriterAt
	Truncate(size int64) error
	Sync() error
}

// overwrite turns before into after, and says whether it began to write over
// before. The file grows first, so that a full disk shows while nothing is lost.
func overwrite(file storage, before, after []byte) (touched bool, err error) {
	shared := min(len(before), len(after))
	if _, err := file.WriteAt(after[shared:], int64(shared)); err != nil {
		return false, err
	}
	same := commonPrefix(before, after)
	if _, err := file.WriteAt(after[same:shared], int64(same)); err != nil {
		return true, err
	}
	if len(after) < len(before) {
		err = file.Truncate(int64(len(after)))
	}
	return true, cmp.Or(err, file.Sync())
}

// restore undoes an overwrite that failed.
func restore(file storage, before []byte, touched bool) error {
	err := file.Truncate(int64(len(before)))
	if err == nil && touched {
		_, err = file.WriteAt(before, 0)
	}
	return errors.Join(err, file.Sync())
}

// current reports whether the file is still at its path and holds what it held.
func (o *opened) current() bool {
	now := make([]byte, len(o.content)+1)
	n, _ := o.ReadAt(now, 0)
	info, err := os.Lstat(o.path)
	return err == nil && os.SameFile(info, o.info) && bytes.Equal(now[:n], o.content)
}

// keepMode sets the setuid and setgid bits again, which a write clears. Only
// the file's owner can.
func (o *opened) keepMode() {
	if mode := o.info.Mode(); mode&(os.ModeSetuid|os.ModeSetgid) != 0 {
		_ = o.Chmod(mode)
	}
}

func commonPrefix[T string | []byte](a, b T) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
