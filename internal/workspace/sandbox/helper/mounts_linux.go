package helper

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"rein/internal/workspace"
)

// devices are all that commands get of /dev, beside terminals of their own.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

const (
	harmless = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnly = harmless | unix.MOUNT_ATTR_RDONLY
)

// layer is a mount that is made and not yet attached.
type layer struct {
	path string
	fd   int
	// seal makes it read-only once the mount points in it exist.
	seal bool
}

// builder collects layers, and the first error.
type builder struct {
	layers []layer
	err    error
}

func (b *builder) add(path string, seal bool, fd int, err error) {
	if err == nil {
		b.layers = append(b.layers, layer{path, fd, seal})
	} else if !absent(err) && b.err == nil {
		b.err = fmt.Errorf("mounting %s: %w", path, err)
	}
}

func (b *builder) bind(path string, attributes uint64) {
	fd, err := clone(path, attributes)
	b.add(path, false, fd, err)
}

func (b *builder) fresh(path, kind string, attributes int, options ...string) {
	fd, err := newFilesystem(kind, attributes&^unix.MOUNT_ATTR_RDONLY, options...)
	b.add(path, attributes&unix.MOUNT_ATTR_RDONLY != 0, fd, err)
}

// absent reports whether err says that there is nothing at a path, for the
// helper and so for commands.
func absent(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EACCES) || errors.Is(err, unix.ELOOP)
}

// buildTree turns the namespace's copy of the host's tree into what commands
// see: all read-only, with the writable folders, the overlays, and a /dev and
// /proc of its own. It returns a handle on each overlay, and one for [anchors].
func buildTree(c Config) (overlays map[string]int, berth int, err error) {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, 0, fmt.Errorf("mounting in a user namespace: %w", err)
	}
	var b builder
	overlays = b.overlays(c)
	if workspace.Within("/tmp", c.Home) {
		b.bind(c.Home, readOnly) // it is no scratch space, wherever it is
	}
	for _, path := range c.Rules.Readable {
		b.bind(path, readOnly)
	}
	for _, path := range c.Rules.grants() {
		b.bind(path, harmless)
	}
	for _, path := range c.Rules.Hidden { // the rest need no mount points in them, and are left to the mountJail
		if holdsGrant(c.Rules, path) {
			b.fresh(path, "tmpfs", readOnly, "mode", "111")
		}
	}
	b.fresh("/proc", "proc", harmless|unix.MOUNT_ATTR_NOEXEC)
	b.fresh("/dev", "tmpfs", readOnly, "mode", "755")
	b.fresh("/dev/shm", "tmpfs", harmless, "mode", "700")
	if b.err == nil { // the next one covers it
		berth, b.err = unix.FcntlInt(uintptr(b.layers[len(b.layers)-1].fd), unix.F_DUPFD_CLOEXEC, 0)
	}
	b.fresh("/dev/shm", "tmpfs", harmless, "mode", "1777")
	b.fresh("/dev/pts", "devpts", unix.MOUNT_ATTR_NOSUID, "ptmxmode", "666", "mode", "620")
	for _, path := range devices {
		b.bind(path, unix.MOUNT_ATTR_RDONLY)
	}
	if err := cmp.Or(b.err, restrict(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, readOnly)); err != nil {
		return nil, 0, err
	}
	return overlays, berth, b.attach()
}

// grants returns the writable folders, less any inner one in whose way a command
// has put a link since the rules were made.
func (r Rules) grants() []string {
	return slices.DeleteFunc(slices.Clone(r.Writable), func(path string) bool {
		return workspace.WithinAny(r.Writable, filepath.Dir(path)) && workspace.Real(path) != path
	})
}

func holdsGrant(r Rules, dir string) bool {
	return slices.ContainsFunc(slices.Concat(r.Readable, r.Writable), func(path string) bool { return path != dir && workspace.Within(dir, path) })
}

// overlays makes those that the kernel and the file systems allow. The others
// stay read-only.
func (b *builder) overlays(c Config) map[string]int {
	made := map[string]int{}
	for _, path := range append([]string{"/tmp"}, c.Overlays...) {
		store, options := filepath.Join(c.Layers, fmt.Sprintf("%.6x", sha256.Sum256([]byte(path)))), []string{"userxattr", ""}
		if path == "/tmp" {
			store, options = c.TmpLayer, append(options, "volatile", "") // not worth a sync
		}
		if fd, err := newOverlay(path, store, options); err == nil {
			b.add(path, false, fd, nil)
			made[path], _ = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		}
	}
	return made
}

func newOverlay(path, store string, options []string) (int, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	upper, work := filepath.Join(store, "upper"), filepath.Join(store, "work")
	if err := cmp.Or(os.MkdirAll(upper, 0o700), os.MkdirAll(work, 0o700), os.Chmod(upper, info.Mode())); err != nil {
		return 0, err
	}
	for _, dir := range [][2]string{{"lowerdir", path}, {"upperdir", upper}, {"workdir", work}} {
		fd, err := unix.Open(dir[1], unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return 0, err
		}
		defer unix.Close(fd)
		options = append(options, dir[0], ownPath(fd)) // a path with a comma or a colon would be split
	}
	return newFilesystem("overlay", harmless, options...)
}

// attach mounts the layers, the outer ones first.
func (b *builder) attach() error {
	slices.SortStableFunc(b.layers, func(x, y layer) int { return len(x.path) - len(y.path) })
	for _, l := range b.layers {
		defer unix.Close(l.fd)
		if _, err := os.Lstat(l.path); err != nil { // it is in one of the fresh file systems
			if _ = os.MkdirAll(filepath.Dir(l.path), 0o755); isDir(l.fd) {
				_ = os.Mkdir(l.path, 0o755)
			} else {
				_ = unix.Mknod(l.path, unix.S_IFREG, 0)
			}
		}
		if err := attach(l.fd, l.path); err != nil {
			return fmt.Errorf("mounting %s: %w", l.path, err)
		}
	}
	err := furnish()
	for _, l := range b.layers {
		if l.seal {
			err = cmp.Or(err, restrict(l.fd, "", unix.AT_EMPTY_PATH, readOnly))
		}
	}
	return err
}

// emptyFile stands in for hidden files.
const emptyFile = "/dev/.empty"

// furnish completes the new /dev and /proc.
func furnish() error {
	err := os.WriteFile(emptyFile, nil, 0o444)
	for name, target := range map[string]string{"fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2", "ptmx": "pts/ptmx"} {
		err = cmp.Or(err, os.Symlink(target, "/dev/"+name))
	}
	if os.Geteuid() != 0 {
		return err
	}
	// These ask only whether the writer's id is 0, and change the whole machine.
	for _, name := range []string{"sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi", "driver", "dynamic_debug"} {
		if failed := cover("/proc/"+name, "/proc/"+name, readOnly); !absent(failed) {
			err = cmp.Or(err, failed)
		}
	}
	return err
}

func isDir(fd int) bool {
	var stat unix.Stat_t
	return unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR
}

// cover mounts source on target.
func cover(source, target string, attributes uint64) error {
	fd, err := clone(source, attributes)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return attach(fd, target)
}

func clone(path string, attributes uint64) (int, error) {
	fd, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return 0, err
	}
	if err = restrict(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, attributes); err != nil {
		unix.Close(fd)
	}
	return fd, err
}

func restrict(dir int, path string, flags uint, attributes uint64) error {
	return os.NewSyscallError("mount_setattr", unix.MountSetattr(dir, path, flags, &unix.MountAttr{Attr_set: attributes}))
}

func attach(fd int, path string) error {
	return unix.MoveMount(fd, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS)
}

// newFilesystem takes its options as names and values in turn; a flag has the value "".
func newFilesystem(kind string, attributes int, options ...string) (int, error) {
	fd, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	for option := range slices.Chunk(options, 2) {
		if option[1] == "" {
			err = cmp.Or(err, unix.FsconfigSetFlag(fd, option[0]))
		} else {
			err = cmp.Or(err, unix.FsconfigSetString(fd, option[0], option[1]))
		}
	}
	if err = cmp.Or(err, unix.FsconfigCreate(fd)); err != nil {
		return 0, err
	}
	return unix.Fsmount(fd, unix.FSMOUNT_CLOEXEC, attributes)
}
