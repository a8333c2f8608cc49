//go:build unix

package search

import (
	"errors"
	"io"
	"syscall"
)

// descriptor is a file without os.File's poller and cleanup, which take longer
// than reading a small file does.
type descriptor int

// open neither follows a link nor waits for a pipe, should one have taken the
// file's place since it was listed.
func open(path string) (io.ReadCloser, error) {
	for {
		fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
		if !errors.Is(err, syscall.EINTR) {
			return descriptor(fd), err
		}
	}
}

func (d descriptor) Read(buf []byte) (int, error) {
	for {
		n, err := syscall.Read(int(d), buf)
		switch {
		case err == nil && n == 0:
			return 0, io.EOF
		case !errors.Is(err, syscall.EINTR):
			return max(n, 0), err
		}
	}
}

func (d descriptor) Close() error { return syscall.Close(int(d)) }
