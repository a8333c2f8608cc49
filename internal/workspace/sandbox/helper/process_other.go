//go:build unix && !linux

package helper

import (
	"errors"
	"os"
	"slices"
	"syscall"
)

func launchAttributes(backend Backend) (string, *syscall.SysProcAttr, error) {
	if backend != None {
		return "", nil, errors.New("it needs Linux")
	}
	path, err := os.Executable()
	return path, &syscall.SysProcAttr{Setsid: true}, err
}

func setUp(*wire, Config) (jail, message, error) { return openJail{}, message{}, nil }

// othersRun reports whether anything outlives the command that has just ended.
// The helper inherits no orphans here, so it goes by process groups.
func (s *server) othersRun(ended int) bool {
	s.groups = slices.DeleteFunc(append(s.groups, ended), func(leader int) bool {
		return syscall.Kill(-leader, 0) != nil || syscall.Kill(leader, 0) == nil // empty, or its id was reused
	})
	return len(s.groups)+len(s.commands) > 0
}

func (s *server) killAll() {
	s.othersRun(os.Getpid()) // drops the groups that are no longer ours, and the helper's own
	for pid := range s.commands {
		s.groups = append(s.groups, pid)
	}
	for _, leader := range s.groups {
		_ = syscall.Kill(-leader, syscall.SIGKILL)
	}
}
