package workspace

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// terminateGroup kills: Windows has no signal that asks.
func terminateGroup(leader int) { killGroup(leader) }

func killGroup(leader int) {
	_ = exec.CommandContext(context.Background(), "taskkill", "/F", "/T", "/PID", strconv.Itoa(leader)).Run()
}

// hasOrphans is always false: Windows finds a tree through its live root only.
func hasOrphans(int) bool { return false }

func exitOf(state *os.ProcessState) Exit { return Exit{Code: state.ExitCode()} }
