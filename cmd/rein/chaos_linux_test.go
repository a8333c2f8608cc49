package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

var (
	chaosRuns = flag.Int("chaos.runs", 10, "how many runs TestChaos makes")
	chaosSeed = flag.Int("chaos.seed", 1, "the seed of its first run; each later run has the next")
)

// A run has a process of its own, which these variables address. So it can
// mount a disk that nobody else sees, and inherits whatever rein leaves running.
const (
	chaosArtifacts = "REIN_CHAOS_ARTIFACTS"
	chaosMounts    = "REIN_CHAOS_MOUNTS"
	chaosTallyLine = "tally: "
)

// TestChaos abuses the real program, and then resumes it. docs/testing.md says
// what is done to it and what must hold.
func TestChaos(t *testing.T) {
	if os.Getenv(chaosArtifacts) != "" {
		newChaosRun(t, *chaosSeed).play()
		return
	}
	t.Parallel()
	namespace, noMounts := chaosNamespace(t)
	t.Run("full disk", func(t *testing.T) {
		if noMounts != nil {
			t.Skipf("no run will have a full disk, since no tmpfs can be mounted here: %v", noMounts)
		}
	})
	var mu sync.Mutex
	total := map[string]int{}
	t.Cleanup(func() {
		var table strings.Builder
		for _, what := range slices.Sorted(maps.Keys(total)) {
			fmt.Fprintf(&table, "\n%7d  %s", total[what], what)
		}
		t.Log("what happened:", &table)
	})
	for seed := *chaosSeed; seed < *chaosSeed+*chaosRuns; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			tally := chaosRunApart(t, seed, namespace)
			mu.Lock()
			defer mu.Unlock()
			for what, n := range tally {
				total[what] += n
			}
		})
	}
}

// chaosRunApart makes one run in a new process, and returns what happened in it.
func chaosRunApart(t *testing.T, seed int, namespace *syscall.SysProcAttr) (tally map[string]int) {
	cmd := chaosChild(t, namespace, "-test.run=^TestChaos$", fmt.Sprint("-chaos.seed=", seed))
	cmd.Env = append(cmd.Env, chaosArtifacts+"="+t.ArtifactDir())
	out, err := cmd.CombinedOutput()
	_, line, _ := bytes.Cut(out, []byte(chaosTallyLine))
	if err != nil || json.NewDecoder(bytes.NewReader(line)).Decode(&tally) != nil {
		t.Errorf("%s\nThe run with seed %d failed (%v). To repeat it, and keep its files:\n"+
			"go test ./cmd/rein -run TestChaos -count 5 -artifacts -chaos.runs 1 -chaos.seed %[2]d", out, seed, err)
	}
	return tally
}

func chaosChild(t *testing.T, namespace *syscall.SysProcAttr, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + os.TempDir(), "GOCOVERDIR=" + os.Getenv("GOCOVERDIR"), "GORACE=atexit_sleep_ms=0"}
	if cmd.SysProcAttr = namespace; namespace != nil {
		cmd.Env = append(cmd.Env, chaosMounts+"=1")
	}
	return cmd
}

// chaosNamespace returns how to start a process with mounts of its own, or why that cannot be done.
func chaosNamespace(t *testing.T) (*syscall.SysProcAttr, error) {
	namespace := &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNS}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		namespace.Cloneflags, namespace.AmbientCaps = unix.CLONE_NEWUSER, []uintptr{unix.CAP_SYS_ADMIN}
		namespace.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		namespace.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	}
	if out, err := chaosChild(t, namespace, "-test.run=^TestChaosDisk$").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w %s", err, out)
	}
	return namespace, nil
}
