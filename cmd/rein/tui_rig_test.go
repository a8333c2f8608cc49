//go:build unix

package main

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/term"

	"rein/llm/llmtest"
)

// Keys, as a terminal sends them.
const (
	tuiEnter, tuiEsc, tuiUp, tuiDown = "\r", "\x1b[27u", "\x1b[A", "\x1b[B"
	tuiPageUp, tuiShiftTab           = "\x1b[5~", "\x1b[Z"
)

func tuiCtrl(letter byte) string { return string(rune(letter - 'a' + 1)) }

func tuiPaste(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

// tuiSeat is a program on a pty, and the emulated terminal that shows it.
type tuiSeat struct {
	*trial
	cmd           *exec.Cmd
	master, slave *os.File
	cooked        term.State

	mu      sync.Mutex
	screen  *vt.Emulator
	output  []byte
	changed chan struct{}
}

// tuiOpen starts rein at 80 by 30 and waits until it is ready.
func tuiOpen(t *trial, script llmtest.Script, args ...string) *tuiSeat {
	t.Helper()
	t.model.Play(script)
	s := tuiStart(t, "", append([]string{"rein"}, args...)...)
	s.see("sandbox o")
	return s
}

// tuiStart starts a program, with keys already typed.
func tuiStart(t *trial, typed string, argv ...string) *tuiSeat {
	t.Helper()
	master, slave, err := pty.Open()
	t.must(err)
	s := &tuiSeat{trial: t, master: master, slave: slave, screen: vt.NewEmulator(80, 30), changed: make(chan struct{}, 1)}
	t.must(pty.Setsize(master, &pty.Winsize{Cols: 80, Rows: 30}))
	s.cooked = s.mode()
	s.press(typed)
	s.cmd = exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	// Like xterm, the emulator does not wrap its rows anew when it narrows.
	s.cmd.Dir, s.cmd.Env = t.dir, append([]string{"TERM=xterm-256color", "XTERM_VERSION=test"}, t.env...)
	s.cmd.Stdin, s.cmd.Stdout, s.cmd.Stderr = slave, slave, slave
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	t.must(s.cmd.Start())
	go func() { _, _ = io.Copy(master, s.screen) }() // its answers
	go func() { _, _ = io.Copy(s, master) }()
	t.Cleanup(func() {
		_ = s.cmd.Wait() // the test's context has killed it
		slave.Close()
		master.Close()
		s.screen.InputPipe().(io.Closer).Close()
	})
	return s
}

func (s *tuiSeat) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.output = append(s.output, p...)
	select {
	case s.changed <- struct{}{}:
	default:
	}
	return s.screen.Write(p)
}

func (s *tuiSeat) mode() term.State {
	state, err := term.GetState(int(s.master.Fd()))
	s.must(err)
	return *state
}

func (s *tuiSeat) press(keys ...string) {
	_, err := s.master.WriteString(strings.Join(keys, ""))
	s.must(err)
}

func (s *tuiSeat) resize(width, height int) {
	s.Helper()
	s.until("a whole frame", func(string) bool {
		s.screen.Resize(width, height)
		return true
	})
	s.must(pty.Setsize(s.master, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}))
	s.until("the new size", func(screen string) bool {
		rows := strings.Split(strings.TrimRight(screen, "\n "), "\n")
		return len(rows) > 1 && rows[len(rows)-2] == strings.Repeat("─", width) && strings.Contains(rows[len(rows)-1], "$")
	})
}

// until waits for a whole frame of which the condition holds, and returns it.
func (s *tuiSeat) until(what string, holds func(screen string) bool) string {
	s.Helper()
	for limit := time.After(hangLimit / 4); ; {
		s.mu.Lock()
		screen := s.screen.String()
		ok := bytes.LastIndex(s.output, []byte("\x1b[?2026h")) <= bytes.LastIndex(s.output, []byte("\x1b[?2026l")) && holds(screen)
		s.mu.Unlock()
		if ok {
			return screen
		}
		select {
		case <-s.changed:
		case <-limit:
			s.Fatalf("the screen never showed %s:\n%s", what, screen)
		}
	}
}

// see waits until all of the parts are on the screen at once.
func (s *tuiSeat) see(parts ...string) string {
	s.Helper()
	return s.until(strings.Join(parts, " and "), func(screen string) bool {
		for _, part := range parts {
			if !strings.Contains(screen, part) {
				return false
			}
		}
		return true
	})
}

// idle is see, once nothing is under way.
func (s *tuiSeat) idle(parts ...string) string {
	s.Helper()
	s.see(parts...)
	return s.until("an idle rein", func(screen string) bool { return !strings.Contains(screen, "esc interrupts") })
}

// answer waits until the question takes keys, and gives it some.
func (s *tuiSeat) answer(keys string) (screen string) {
	s.Helper()
	screen = s.see(" answers")
	s.press(keys)
	return screen
}

// all returns the scrollback and the screen, and all that was written to get them.
func (s *tuiSeat) all() (text, raw string) {
	s.until("a whole frame", func(screen string) bool {
		for _, line := range s.screen.Scrollback().Lines() {
			text += line.String() + "\n"
		}
		text, raw = text+screen, string(s.output)
		return true
	})
	return text, raw
}

// ends waits for rein to end, which must leave the terminal as it found it.
func (s *tuiSeat) ends(status int) {
	s.Helper()
	_ = s.cmd.Wait()
	equal(s.trial, s.cmd.ProcessState.ExitCode(), status)
	equal(s.trial, s.mode(), s.cooked)
	_, err := s.slave.WriteString("[ended]")
	s.must(err)
	s.until("the normal screen, with a cursor", func(screen string) bool {
		return strings.Contains(screen, "[ended]") && !s.screen.IsAltScreen() && !s.screen.CursorHidden()
	})
}

// said returns what was new in the model's nth request.
func (s *tuiSeat) said(n int) string {
	s.Helper()
	requests := s.model.Requests()
	if n >= len(requests) {
		s.Fatalf("the model got only %d requests", len(requests))
	}
	return requests[n].Said + requests[n].Result()
}
