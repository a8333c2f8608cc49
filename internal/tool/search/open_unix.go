//go:build unix

package search

import (
	"errors"
	"io"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// opener opens the files under root, or root itself. It keeps the last folder
// open, since to resolve a whole path takes as long as to read a small file.
type opener struct {
	root   string
	dir    string
	folder *descriptor
}

// open neither follows a link nor waits for a pipe, should one have taken the
// file's place since it was listed.
func (o *opener) open(rel string) (io.ReadCloser, error) {
	if rel == "" {
		return openAt(unix.AT_FDCWD, o.root)
	}
	dir, name := path.Split(rel)
	if o.folder == nil || dir != o.dir {
		o.close()
		folder, err := openAt(unix.AT_FDCWD, filepath.Join(o.root, dir))
		if err != nil {
			return nil, err
		}
		o.dir, o.folder = dir, &folder
	}
	return openAt(*o.folder, name)
}

func (o *opener) close() {
	if o.folder != nil {
		o.folder.Close()
		o.folder = nil
	}
}

// descriptor is a file without os.File's poller and cleanup, which also take
// longer than the reading does.
type descriptor int

func openAt(folder descriptor, name string) (descriptor, error) {
	for {
		fd, err := unix.Openat(int(folder), name, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
		if !errors.Is(err, unix.EINTR) {
			return descriptor(fd), err
		}
	}
}

func (d descriptor) Read(buf []byte) (int, error) {
	for {
		n, err := unix.Read(int(d), buf)
		switch {
		case err == nil && n == 0:
			return 0, io.EOF
		case !errors.Is(err, unix.EINTR):
			return max(n, 0), err
		}
	}
}

func (d descriptor) Close() error { return unix.Close(int(d)) }
