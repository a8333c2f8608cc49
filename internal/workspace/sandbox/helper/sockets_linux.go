package helper

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// sockets gets the helper its own descriptor for a command's socket. With that
// and its own copy of the address, it makes the call itself, so that nothing
// can be swapped between the check and the use.
//
// Containers forbid taking a descriptor from another process. So on the host's
// network the helper makes each socket, and keeps a copy until it is used.
type sockets struct {
	mu   sync.Mutex
	kept map[string]keptSocket // by what /proc calls it: "socket:[inode]"
}

type keptSocket struct {
	fd     int
	theirs string // the command's descriptor, in /proc
}

// create carries out socket(2).
func (s *sockets) create(n *notification) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A copy of what the command has closed could hold the port that it wants next.
	for name, k := range s.kept {
		if now, _ := os.Readlink(k.theirs); now != name {
			unix.Close(k.fd)
			delete(s.kept, name)
		}
	}
	process, err := processOf(n.pid)
	if err != nil {
		return 0, err
	}
	kind := n.number(1)
	fd, err := unix.Socket(n.number(0), kind|unix.SOCK_CLOEXEC, n.number(2))
	if err != nil {
		return 0, err
	}
	theirs, err := n.give(fd, uint32(kind&unix.SOCK_CLOEXEC))
	if err != nil {
		unix.Close(fd)
		return 0, err
	}
	s.kept[fmt.Sprintf("socket:[%d]", inodeOf(fd))] = keptSocket{fd, fmt.Sprintf("/proc/%d/fd/%d", process, theirs)}
	return theirs, nil
}

// take returns a descriptor for the call's socket, which the caller must close.
func (s *sockets) take(n *notification) (int, error) {
	theirs := n.number(0)
	name, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", n.pid, theirs)) // the kernel's own error follows below
	s.mu.Lock()
	k, kept := s.kept[name]
	delete(s.kept, name)
	s.mu.Unlock()
	if kept {
		return k.fd, nil
	}
	process, err := processOf(n.pid)
	if err != nil {
		return 0, err
	}
	handle, err := unix.PidfdOpen(process, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(handle)
	return unix.PidfdGetfd(handle, theirs, 0)
}

// processOf returns the id of a thread's process.
func processOf(thread uint32) (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "\nTgid:\t")
	id, _, _ := strings.Cut(rest, "\n")
	return strconv.Atoi(id)
}

func inodeOf(fd int) uint64 {
	var stat unix.Stat_t
	_ = unix.Fstat(fd, &stat) // cannot fail on an open socket
	return stat.Ino
}

// ownPath names what one of the helper's descriptors is open on.
func ownPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }
