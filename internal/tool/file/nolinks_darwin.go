package file

import "golang.org/x/sys/unix"

// openFolder opens an absolute path that has no link in it.
func openFolder(path string) (int, error) {
	return unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW_ANY|unix.O_CLOEXEC, 0)
}
