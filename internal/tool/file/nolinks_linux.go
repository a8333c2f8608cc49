package file

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

const folderFlags = unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC

// openFolder opens an absolute path that has no link in it.
func openFolder(path string) (int, error) {
	dir, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: folderFlags, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) { // an old kernel, or a container's filter
		return walkToFolder(path)
	}
	return dir, err
}

// walkToFolder is openFolder, one name at a time.
func walkToFolder(path string) (int, error) {
	dir, err := unix.Open("/", folderFlags, 0)
	for name := range strings.SplitSeq(path, "/") {
		if err == nil && name != "" {
			parent := dir
			dir, err = unix.Openat(parent, name, folderFlags|unix.O_NOFOLLOW, 0)
			unix.Close(parent)
		}
	}
	return dir, err
}
