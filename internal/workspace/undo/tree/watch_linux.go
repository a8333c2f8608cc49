package tree

import (
	"encoding/binary"
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// watcher asks inotify which paths were touched. The kernel queues an event
// before the call that caused it returns, so a drain misses nothing that came
// before it, and no goroutine is needed. The zero value watches nothing.
type watcher struct {
	fd      int
	folders map[int32]string // by watch; nil when not watching
	buf     []byte
}

func (w *watcher) start() {
	if fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err == nil {
		*w = watcher{fd, map[int32]string{}, make([]byte, 16<<10)}
	}
}

// add watches a folder. If that cannot be done, all watching stops.
func (w *watcher) add(folder string) {
	const events = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE |
		unix.IN_MOVE | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK
	if w.folders == nil {
		return
	}
	watch, err := unix.InotifyAddWatch(w.fd, folder, events)
	switch {
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR): // its parent will tell
	case err != nil || !local(folder):
		w.stop()
	default:
		w.folders[int32(watch)] = folder // a folder that was moved keeps its number
	}
}

// local reports whether every write to folder passes through this kernel, as
// is not so on a network or in a folder shared with a virtual machine.
func local(folder string) bool {
	const zfs = 0x2fc12fc1
	var fs unix.Statfs_t
	if unix.Statfs(folder, &fs) != nil {
		return false
	}
	switch uint32(fs.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.BCACHEFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfs:
		return true
	}
	return false
}

// drain returns the paths touched since the last drain, and whether that is all of them.
func (w *watcher) drain() (paths []string, all bool) {
	for all = w.folders != nil; w.folders != nil; {
		n, err := unix.Read(w.fd, w.buf)
		if err != nil {
			return paths, all && errors.Is(err, unix.EAGAIN)
		}
		for events := w.buf[:n]; len(events) > 0; {
			watch, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			switch folder, known := w.folders[watch]; {
			case mask&unix.IN_Q_OVERFLOW != 0:
				all = false
			case mask&unix.IN_IGNORED != 0:
				delete(w.folders, watch)
			case known:
				paths = append(paths, filepath.Join(folder, unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end])))
			}
			events = events[end:]
		}
		if len(paths) > maxEntries { // something writes as fast as this reads
			return nil, false
		}
	}
	return nil, false
}

func (w *watcher) stop() {
	if w.folders != nil {
		go unix.Close(w.fd) // which takes the kernel some milliseconds
		*w = watcher{}
	}
}
