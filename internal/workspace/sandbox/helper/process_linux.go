package helper

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func launchAttributes(backend Backend) (string, *syscall.SysProcAttr, error) {
	const self = "/proc/self/exe" // also after the file was replaced
	a := &syscall.SysProcAttr{Setsid: true}
	if backend != Namespaces {
		return self, a, nil
	}
	a.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		a.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		a.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		// Overlays work with the rights of whoever mounted them, and need the last two.
		a.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_PTRACE, unix.CAP_SETPCAP, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER}
		return self, a, nil
	}
	// Root works on other users' files, so it needs all of their ids.
	var uidErr, gidErr error
	a.UidMappings, uidErr = everyID("/proc/self/uid_map")
	a.GidMappings, gidErr = everyID("/proc/self/gid_map")
	a.GidMappingsEnableSetgroups = true
	return self, a, cmp.Or(uidErr, gidErr)
}

// everyID maps each id that exists here to itself.
func everyID(mapFile string) (ids []syscall.SysProcIDMap, err error) {
	text, err := os.ReadFile(mapFile)
	for line := range strings.Lines(string(text)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err != nil {
			return nil, err
		}
		ids = append(ids, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
	}
	return ids, err
}

// setUp makes the jail, and the reply that tells rein of it.
func setUp(w *wire, c Config) (jail, message, error) {
	// Orphans become the helper's children. Commands cannot look into a process
	// that is not dumpable.
	if err := cmp.Or(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)); err != nil {
		return nil, message{}, err
	}
	if c.Backend == None {
		return openJail{}, message{}, nil
	}
	network, proxy, err := newNetwork(w, c)
	if err != nil {
		return nil, message{}, err
	}
	var j jail
	var overlaid []string
	if c.Backend == Namespaces {
		j, overlaid, err = newMountJail(c, network)
	} else {
		j, err = newLandlockJail(c, network)
	}
	return j, message{lists: words(overlaid...), files: []*os.File{proxy}}, err
}

// thread is an operating system thread that has given up its rights for good,
// and so have its children. Closing it ends the thread.
type thread chan func()

// newThread confines a new thread. restrict, if not nil, runs on it.
func newThread(n *network, restrict func() error) (thread, error) {
	t, ready := make(thread), make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so that no other goroutine runs here
		err := dropRights()
		if err == nil && restrict != nil {
			err = restrict()
		}
		if err == nil {
			err = n.filterThisThread()
		}
		if ready <- err; err == nil {
			for f := range t {
				f()
			}
		}
	}()
	return t, <-ready
}

func (t thread) do(f func()) {
	done := make(chan struct{})
	t <- func() { f(); close(done) }
	<-done
}

// rootKeeps are the capabilities without which root cannot unpack an archive
// or work in another user's project. None of them can undo a mount.
const rootKeeps = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
	1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID | 1<<unix.CAP_NET_BIND_SERVICE

func dropRights() error {
	var keep uint32
	if os.Geteuid() == 0 {
		keep = rootKeeps
	}
	for c := range 64 {
		if uint64(keep)&(1<<c) == 0 {
			// Without the right to do this, no-new-privs alone keeps them from coming back.
			_ = unix.Prctl(unix.PR_CAPBSET_DROP, uintptr(c), 0, 0, 0)
		}
	}
	header, have := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err := unix.Capget(&header, &have[0]); err != nil {
		return err
	}
	keep &= have[0].Permitted
	want := [2]unix.CapUserData{{Effective: keep, Permitted: keep}} // with nothing inheritable, nothing stays ambient
	return cmp.Or(unix.Capset(&header, &want[0]), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
}

// leftovers are the processes that outlive their commands. Here they become the helper's children.
type leftovers struct{}

// remain reports whether there are any, now that a child has ended.
func (leftovers) remain(int) bool { return hasChildren() }

func hasChildren() bool {
	return !errors.Is(unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil), unix.ECHILD)
}

// killAll kills the helper's children, and then the orphans that this makes its
// children, until none is left. It gives up on those that cannot die.
func (leftovers) killAll(map[int]int) {
	for deadline := time.Now().Add(2 * time.Second); hasChildren() && time.Now().Before(deadline); time.Sleep(200 * time.Microsecond) {
		for _, pid := range children() {
			if group, err := unix.Getpgid(pid); err == nil && group > 1 && group != unix.Getpgrp() {
				_ = unix.Kill(-group, unix.SIGKILL)
			}
			_ = unix.Kill(pid, unix.SIGKILL)
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
		}
	}
}

func children() (pids []int) {
	entries, _ := os.ReadDir("/proc") // what cannot be listed cannot be killed
	self := strconv.Itoa(os.Getpid())
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // "pid (name) state parent …"
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 && string(fields[1]) == self {
			pids = append(pids, pid)
		}
	}
	return pids
}
