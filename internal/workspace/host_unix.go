//go:build unix

package workspace

import (
	"errors"
	"os"
	"syscall"
)

// ownGroup starts a new session, so that the program is a group that can be
// killed as one, and cannot prompt on the user's terminal.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func terminateGroup(leader int) { _ = syscall.Kill(-leader, syscall.SIGTERM) }

func killGroup(leader int) { _ = syscall.Kill(-leader, syscall.SIGKILL) }

// hasOrphans reports whether the group of a leader that has ended still has
// members. A live process with the leader's id means that the id was reused,
// and that the group is someone else's.
func hasOrphans(leader int) bool {
	return syscall.Kill(-leader, 0) == nil && errors.Is(syscall.Kill(leader, 0), syscall.ESRCH)
}

func exitOf(state *os.ProcessState) Exit { return ExitOf(state.Sys().(syscall.WaitStatus)) }

// ExitOf reads a wait status.
func ExitOf(status syscall.WaitStatus) Exit {
	if status.Signaled() {
		return Exit{Code: 128 + int(status.Signal()), Signal: status.Signal().String()}
	}
	return Exit{Code: status.ExitStatus()}
}
