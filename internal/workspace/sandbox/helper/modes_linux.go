package helper

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"rein/internal/workspace"
)

// modeCall says where a call that changes a file's mode or owner has its
// arguments. Landlock has no say in these calls, so the helper makes them.
type modeCall struct {
	dir, path, value, flags int // or none
	owner, noFollow         bool
}

const none = -1

func modeCalls() map[uint32]modeCall {
	calls := map[uint32]modeCall{
		unix.SYS_FCHMOD:    {0, none, 1, none, false, false},
		unix.SYS_FCHMODAT:  {0, 1, 2, none, false, false},
		unix.SYS_FCHMODAT2: {0, 1, 2, 3, false, false},
		unix.SYS_FCHOWN:    {0, none, 1, none, true, false},
		unix.SYS_FCHOWNAT:  {0, 1, 2, 4, true, false},
	}
	if runtime.GOARCH == "amd64" { // the newer architectures lack these
		const chmod, chown, lchown = 90, 92, 94
		calls[chmod] = modeCall{none, 0, 1, none, false, false}
		calls[chown] = modeCall{none, 0, 1, none, true, false}
		calls[lchown] = modeCall{none, 0, 1, none, true, true}
	}
	return calls
}

// carryOut makes the change if the file is in one of the writable folders.
func (c modeCall) carryOut(n *notification, writable []string) (err error) {
	dir, path, flags := unix.AT_FDCWD, "", 0
	if c.dir != none {
		dir = n.number(c.dir)
	}
	if c.flags != none {
		flags = n.number(c.flags)
	}
	if c.path != none {
		if path, err = n.path(c.path); err != nil || path == "" && flags&unix.AT_EMPTY_PATH == 0 {
			return cmp.Or(err, error(unix.ENOENT))
		}
	}
	fd, err := n.open(dir, path, path == "" || !c.noFollow && flags&unix.AT_SYMLINK_NOFOLLOW == 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	where, err := os.Readlink(ownPath(fd))
	onDisk := filepath.IsAbs(where) && !strings.HasPrefix(where, "/memfd:")
	switch err = cmp.Or(err, n.stillWaits()); {
	case err != nil:
		return err
	case onDisk && !workspace.WithinAny(writable, where):
		return unix.EROFS
	case c.owner:
		return unix.Fchownat(fd, "", n.number(c.value), n.number(c.value+1), unix.AT_EMPTY_PATH)
	default:
		return unix.Chmod(ownPath(fd), uint32(n.number(c.value)))
	}
}

// path returns an argument that is a C string.
func (n *notification) path(argument int) (string, error) {
	var path []byte
	for address := n.args[argument]; len(path) < unix.PathMax; {
		size := unix.PathMax - address%unix.PathMax // the next page need not be mapped
		part, err := n.read(address, int(size))
		if err != nil {
			return "", err
		}
		part, _, ended := bytes.Cut(part, []byte{0})
		if path, address = append(path, part...), address+size; ended {
			return string(path), nil
		}
	}
	return "", unix.ENAMETOOLONG
}

// open returns a handle on what a path means to the caller, relative to one of its descriptors.
func (n *notification) open(dir int, path string, follow bool) (int, error) {
	caller := fmt.Sprint("/proc/", n.pid)
	switch rest, own := strings.CutPrefix(path, "/proc/self/"); {
	case own:
		path = caller + "/" + rest
	case filepath.IsAbs(path):
	case dir == unix.AT_FDCWD:
		path = caller + "/cwd/" + path
	case path == "":
		path = fmt.Sprint(caller, "/fd/", dir)
	default:
		path = fmt.Sprint(caller, "/fd/", dir, "/", path)
	}
	flags := unix.O_PATH | unix.O_CLOEXEC
	if !follow {
		flags |= unix.O_NOFOLLOW
	}
	return unix.Open(path, flags, 0)
}
