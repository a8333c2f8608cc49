//go:build linux

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"
)

// probe is one use of rein to be timed, from its start to its exit.
type probe struct {
	args []string
	want string // in what it prints
	// A front stays until it is told to go, so its time ends when it has printed
	// want. It gets input on a pipe or, as keys, on a terminal.
	stays, terminal bool
	input           string
}

func command(line, want string) probe { return probe{args: strings.Fields(line), want: want} }

func onPipe(line, input, want string) probe {
	return probe{args: strings.Fields(line), want: want, stays: true, input: input + "\n"}
}

func onTerminal(line, keys, want string) probe {
	return probe{args: strings.Fields(line), want: want, stays: true, terminal: true, input: keys}
}

// cost is what a probe took.
type cost struct {
	wall, cpu time.Duration
	peakMB    float64
}

// time reports the medians of three runs.
func (r *rig) time(name string, p probe) {
	var walls, cpus []time.Duration
	var peaks []float64
	for range 3 {
		c := r.probe(p)
		walls, cpus, peaks = append(walls, c.wall), append(cpus, c.cpu), append(peaks, c.peakMB)
	}
	r.report(name, cost{median(walls), median(cpus), median(peaks)})
}

// timeOnce is for what cannot be repeated.
func (r *rig) timeOnce(name string, p probe) { r.report(name, r.probe(p)) }

func (r *rig) probe(p probe) (c cost) {
	if r.err != nil {
		return c
	}
	cmd := exec.Command(r.binary, p.args...)
	cmd.Dir, cmd.Env = r.dir, append(slices.Clip(r.env), "TERM=xterm-256color")
	began := time.Now()
	in, out, err := p.start(cmd)
	if r.err = err; err != nil {
		return c
	}
	defer in.Close()
	defer out.Close()
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop() // which fails the probe
	peak := watchPeak(cmd.Process.Pid)
	_, _ = io.WriteString(in, p.input) // if rein has gone, want is missing
	tail, found := readUntil(out, p.want)
	if c.wall = time.Since(began); p.stays {
		_ = cmd.Process.Signal(syscall.SIGTERM)
	}
	if p.terminal { // rein asks it what it is before leaving, and waits for the answer
		readUntil(out, "\x1b[c")
		_, _ = io.WriteString(in, "\x1b[?62c")
	}
	_, _ = io.Copy(io.Discard, out) // a terminal ends with an error
	if err := cmd.Wait(); !found || err != nil && !p.stays {
		r.err = fmt.Errorf("rein %s: expected %q and success, got %v and %q", strings.Join(p.args, " "), p.want, err, tail) //nolint:errorlint // it may be nil
	}
	if !p.stays {
		c.wall = time.Since(began)
	}
	c.cpu, c.peakMB = cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), peak()
	return c
}

func (p probe) start(cmd *exec.Cmd) (in io.WriteCloser, out io.ReadCloser, err error) {
	if p.terminal {
		terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 100, Rows: 40})
		return terminal, terminal, err
	}
	in, inErr := cmd.StdinPipe()
	out, printed, err := os.Pipe()
	if err = cmp.Or(inErr, err); err != nil {
		return nil, nil, err
	}
	defer printed.Close()
	if cmd.Stdout, cmd.Stderr = printed, printed; !p.stays {
		defer in.Close()
	}
	return in, out, cmd.Start()
}

// readUntil reads up to want, or else to the end, and returns the last of what it read.
func readUntil(r io.Reader, want string) (tail []byte, found bool) {
	for buf := make([]byte, 64<<10); ; {
		n, err := r.Read(buf)
		tail = append(tail[max(0, len(tail)-500):], buf[:n]...)
		if found = bytes.Contains(tail, []byte(want)); found || err != nil {
			return tail, found
		}
	}
}

// watchPeak samples a process's high-water mark, which is gone once it has ended.
func watchPeak(pid int) (stop func() float64) {
	highest := make(chan float64)
	go func() {
		for peak := 0.0; ; {
			peak = max(peak, peakMB(pid))
			select {
			case highest <- peak:
				return
			case <-time.After(2 * time.Millisecond):
			}
		}
	}()
	return func() float64 { return <-highest }
}
