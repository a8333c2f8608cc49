package helper

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"

	"rein/internal/workspace"
)

// anchors keeps folders from being renamed. The kernel refuses that for a folder
// that is a mount point anywhere in the namespace. A mount in its own place would
// also refuse renames into and out of it, so it gets one where no path leads.
type anchors struct {
	berth int // a file system that another covers
	held  map[[2]uint64]bool
}

// holdAbove anchors each folder above path that a command could rename.
func (a *anchors) holdAbove(path string, writable []string) (err error) {
	for dir := filepath.Dir(path); err == nil && dir != "/" && workspace.WithinAny(writable, filepath.Dir(dir)); dir = filepath.Dir(dir) {
		err = a.hold(dir)
	}
	return err
}

func (a *anchors) hold(dir string) error {
	var stat unix.Stat_t
	if err := unix.Stat(dir, &stat); err != nil {
		return err
	}
	key := [2]uint64{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Not on all architectures.
	if a.held[key] {
		return nil
	}
	name := fmt.Sprint(key)
	_ = unix.Mkdirat(a.berth, name, 0o700) // mounting says if it is missing
	// The first mount shows the folder there, and the second is on it.
	for range 2 {
		fd, err := clone(dir, readOnly)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		if err := unix.MoveMount(fd, "", a.berth, name, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
			return err
		}
	}
	a.held[key] = true
	return nil
}
