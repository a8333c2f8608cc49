//go:build unix && !linux

package helper

import (
	"errors"
	"maps"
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

// leftovers are the processes that outlive their commands. The helper inherits
// no orphans here, so it keeps the leaders of their process groups.
type leftovers []int

// remain reports whether there are any, now that a child has ended.
func (l *leftovers) remain(ended int) bool {
	*l = slices.DeleteFunc(append(*l, ended), isOver)
	return len(*l) > 0
}

// isOver reports whether the group of a leader that has ended is empty, or its id was reused.
func isOver(leader int) bool {
	return syscall.Kill(-leader, 0) != nil || syscall.Kill(leader, 0) == nil
}

func (l *leftovers) killAll(commands map[int]int) {
	for _, leader := range slices.AppendSeq(slices.DeleteFunc(*l, isOver), maps.Keys(commands)) {
		_ = syscall.Kill(-leader, syscall.SIGKILL)
	}
}
