package helper

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"rein/internal/workspace"
)

// Landlock's rights over files.
const (
	mayRead   = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	mayChange = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	mayList   = unix.LANDLOCK_ACCESS_FS_READ_DIR
	mayAll    = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1 // those of version 3
	mayWrite  = mayAll &^ (unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK)
)

// landlockJail is the back end for where user namespaces are off.
//
// Landlock can only allow. A path is hidden by allowing all that is beside it
// and beside each folder above it, by inode. So when those entries change, the
// next command needs a new thread with new rules.
type landlockJail struct {
	network *network
	version int
	home    string
	rules   Rules

	thread thread
	hidden []string          // those that existed when the thread was made
	stamps map[string]int64  // folder in the home, with something hidden under it → when it last changed
	beside map[string]uint64 // what is allowed in those folders → its inode
}

func newLandlockJail(c Config, n *network) (jail, error) {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return nil, fmt.Errorf("the kernel does not offer it: %w", errno)
	}
	if version < 3 {
		return nil, errors.New("before Linux 6.2 it lets any file be truncated")
	}
	j := &landlockJail{network: n, version: int(version), home: c.Home, rules: c.Rules}
	return j, j.refresh()
}

func (j *landlockJail) setRules(r Rules) { j.rules = r }

func (j *landlockJail) enter(fork func()) error {
	if err := j.refresh(); err != nil {
		return err
	}
	j.thread.do(fork)
	return nil
}

func (j *landlockJail) refresh() error {
	hidden := []string{"/dev"}
	for _, path := range j.rules.Hidden {
		if changedAt(path) != 0 && !workspace.WithinAny(j.rules.Writable, path) {
			hidden = append(hidden, path)
		}
	}
	sameHidden := j.thread != nil && slices.Equal(hidden, j.hidden)
	touched := false
	for dir, stamp := range j.stamps {
		touched = touched || changedAt(dir) != stamp
	}
	if sameHidden && !touched {
		return nil
	}
	before := j.beside
	j.hidden, j.stamps, j.beside = hidden, map[string]int64{}, map[string]uint64{}
	readable := j.around("/")
	// Commands of different threads cannot signal one another, so keep the thread if it will do.
	if sameHidden && maps.Equal(before, j.beside) {
		return nil
	}
	if j.thread != nil {
		close(j.thread)
	}
	var err error
	if j.thread, err = j.newThread(readable); err != nil {
		j.thread = nil
	}
	return err
}

// changedAt is 0 for a path that does not exist.
func changedAt(path string) int64 {
	var stat unix.Stat_t
	_ = unix.Lstat(path, &stat)
	return stat.Ctim.Nano()
}

// around returns the paths that together hold all of dir but what is hidden.
func (j *landlockJail) around(dir string) (paths []string) {
	atHome := workspace.Within(j.home, dir)
	if atHome {
		j.stamps[dir] = changedAt(dir)
	}
	entries, _ := os.ReadDir(dir) // what cannot be listed stays closed
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case entry.Type() == os.ModeSymlink || slices.Contains(j.rules.Hidden, path) || slices.Contains(j.hidden, path):
		case slices.ContainsFunc(j.hidden, func(hidden string) bool { return workspace.Within(path, hidden) }):
			paths = append(paths, j.around(path)...)
		default:
			var stat unix.Stat_t
			if paths = append(paths, path); atHome && unix.Lstat(path, &stat) == nil {
				j.beside[path] = stat.Ino
			}
		}
	}
	return paths
}

func (j *landlockJail) newThread(readable []string) (thread, error) {
	attributes := unix.LandlockRulesetAttr{Handled_access_fs: mayAll}
	if j.version >= 6 {
		attributes.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0)
	if errno != 0 {
		return nil, fmt.Errorf("landlock_create_ruleset: %w", errno)
	}
	defer unix.Close(int(ruleset))
	for rights, paths := range map[uint64][]string{
		mayList:             {"/"},
		mayRead:             slices.Concat(readable, j.rules.Readable),
		mayRead | mayChange: devices,
		mayWrite:            append([]string{"/dev/shm"}, j.rules.grants()...),
	} {
		for _, path := range paths {
			grant(ruleset, path, rights)
		}
	}
	return newThread(j.network, func() error {
		if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
			return fmt.Errorf("landlock_restrict_self: %w", errno)
		}
		return nil
	})
}

// grant adds a rule. If it cannot, the path stays closed.
func grant(ruleset uintptr, path string, rights uint64) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	if !isDir(fd) {
		rights &= mayRead | mayChange
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	_, _, _ = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
}
