package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// This file is the chaos test's hold on the machine: disks, writes and processes.

// chaosDisk is a folder with a tmpfs on it.
type chaosDisk string

const chaosRoomy = "size=256m,nr_inodes=100000"

func mountChaosDisk(t *testing.T, dir string) chaosDisk {
	if err := errors.Join(os.MkdirAll(dir, 0o700), unix.Mount("tmpfs", dir, "tmpfs", 0, chaosRoomy+",mode=700")); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) }) // or else it goes with the process
	return chaosDisk(dir)
}

// fill shrinks the disk until it has room for so many more pages and files.
func (d chaosDisk) fill(pages, files uint64) error {
	for {
		var now unix.Statfs_t
		if err := unix.Statfs(string(d), &now); err != nil {
			return err
		}
		size := fmt.Sprintf("nr_blocks=%d,nr_inodes=%d", max(1, now.Blocks-now.Bfree+pages), now.Files-now.Ffree+files) // 0 would mean no limit
		if err := unix.Mount("", string(d), "", unix.MS_REMOUNT, size); !errors.Is(err, unix.EINVAL) || pages > 1000 {
			return err
		}
		pages, files = pages+1, files+1 // more has been written meanwhile
	}
}

func (d chaosDisk) free() error { return unix.Mount("", string(d), "", unix.MS_REMOUNT, chaosRoomy) }

// TestChaosDisk is how TestChaos learns whether it can have a full disk.
func TestChaosDisk(t *testing.T) {
	if os.Getenv(chaosMounts) == "" {
		t.Skip("TestChaos runs this, in a mount namespace")
	}
	disk := mountChaosDisk(t, t.TempDir())
	write := func() error { return os.WriteFile(filepath.Join(string(disk), "file"), make([]byte, 1<<20), 0o600) }
	if err := errors.Join(disk.fill(1, 1), write()); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("writing to a full disk: %v", err)
	}
	if err := errors.Join(disk.free(), write()); err != nil {
		t.Fatal(err)
	}
}

// onWrite calls do whenever something is written in dir, until the returned function is called.
func onWrite(dir string, do func()) (stop func() error, err error) {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil, err
	}
	events := os.NewFile(uintptr(fd), "inotify")
	if _, err := unix.InotifyAddWatch(fd, dir, unix.IN_CREATE|unix.IN_MODIFY); err != nil {
		return nil, errors.Join(err, events.Close())
	}
	go func() {
		for buffer := make([]byte, 4096); ; do() {
			if _, err := events.Read(buffer); err != nil {
				return
			}
		}
	}()
	return events.Close, nil
}

// listen makes a named pipe, and calls heard with each line that is written to
// it. drain returns once all that has been written is heard.
func (t *trial) listen(name string, heard func(line string)) (drain func()) {
	t.must(errors.Join(os.MkdirAll(filepath.Dir(t.path(name)), 0o755), unix.Mkfifo(t.path(name), 0o600)))
	pipe, err := os.OpenFile(t.path(name), os.O_RDWR, 0)
	t.must(err)
	t.Cleanup(func() { pipe.Close() })
	drained := make(chan struct{})
	go func() {
		for lines := bufio.NewScanner(pipe); lines.Scan(); {
			if lines.Text() == "" {
				drained <- struct{}{}
			} else {
				heard(lines.Text())
			}
		}
	}()
	return func() {
		_, err := pipe.WriteString("\n")
		t.must(err)
		<-drained
	}
}

// orphanLimit is how long what rein leaves behind may take to end by itself, as a git under way does.
const orphanLimit = 20 * time.Second

// survivors waits for the orphans that this process has inherited. It kills
// those that do not end, and returns their command lines.
func survivors() (commands []string) {
	for deadline := time.Now().Add(orphanLimit); ; {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		if errors.Is(err, unix.ECHILD) {
			return commands
		}
		if pid > 0 {
			continue
		}
		if time.Sleep(2 * time.Millisecond); time.Now().Before(deadline) {
			continue
		}
		lists, _ := filepath.Glob("/proc/self/task/*/children")
		for _, list := range lists {
			pids, _ := os.ReadFile(list)
			for word := range strings.FieldsSeq(string(pids)) {
				command, _ := os.ReadFile("/proc/" + word + "/cmdline")
				if pid, err := strconv.Atoi(word); err == nil && unix.Kill(pid, unix.SIGKILL) == nil && len(command) > 0 { // or else it is dying already
					commands = append(commands, strings.ReplaceAll(string(command), "\x00", " "))
				}
			}
		}
		if lists == nil {
			return []string{"which this kernel does not list"}
		}
	}
}
