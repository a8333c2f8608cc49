//go:build linux || darwin

package file

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// openNoLinks opens an absolute path, and fails if any part of it is a link.
func openNoLinks(path string, flag int) (file *os.File, err error) {
	err = inFolder(path, func(dir int, name string) error {
		fd, err := unix.Openat(dir, name, flag|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0o666)
		if err == nil {
			file = os.NewFile(uintptr(fd), path)
		}
		return err
	})
	return file, err
}

func mkdirNoLinks(path string) error {
	return inFolder(path, func(dir int, name string) error { return unix.Mkdirat(dir, name, 0o777) })
}

func removeNoLinks(path string) error {
	return inFolder(path, func(dir int, name string) error { return unix.Unlinkat(dir, name, 0) })
}

// inFolder calls do with the open folder of path, and path's name in it.
func inFolder(path string, do func(dir int, name string) error) error {
	dir, err := openFolder(filepath.Dir(path))
	if err == nil {
		defer unix.Close(dir)
		err = do(dir, filepath.Base(path))
	}
	if errors.Is(err, unix.ELOOP) {
		return errLink
	}
	return err
}
