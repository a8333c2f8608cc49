//go:build unix

package helper

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
)

const (
	processName = "rein-sandbox"
	marker      = "REIN_SANDBOX_HELPER"
	socketFD    = 3
)

// init makes this process the helper if that is what it was started as. So any
// program that links rein can be its own helper, whatever its main does.
func init() {
	if len(os.Args) == 1 && os.Args[0] == processName && os.Getenv(marker) == "1" {
		serve()
		syscall.Exit(0)
	}
}

// jail is a back end inside the helper.
type jail interface {
	// setRules takes effect by the next call of enter.
	setRules(Rules)
	// enter calls fork on a thread whose children are confined.
	enter(fork func()) error
}

// openJail confines nothing.
type openJail struct{}

func (openJail) setRules(Rules)          {}
func (openJail) enter(fork func()) error { fork(); return nil }

// server is the helper's side.
type server struct {
	wire *wire
	jail jail
	null *os.File
	born chan struct{} // wakes the reaper

	mu       sync.Mutex
	commands map[int]int // process id → rein's id
	stopping map[int]int // the other way, from SIGTERM to the SIGKILL that follows
	left     leftovers
}

func serve() {
	w, err := newWire(os.NewFile(socketFD, "rein"))
	if err != nil {
		return
	}
	// What rein inherited may be open on anything.
	inherited, _ := os.ReadDir("/dev/fd") // every supported system has it
	for _, entry := range inherited {
		if fd, _ := strconv.Atoi(entry.Name()); fd > socketFD {
			syscall.CloseOnExec(fd)
		}
	}
	// Caught, not ignored: children would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), catchable...)
	s := &server{wire: w, null: os.Stdin, born: make(chan struct{}, 1), commands: map[int]int{}, stopping: map[int]int{}}
	go s.reap()
	w.serve(s.handle)
	s.mu.Lock()
	s.left.killAll(s.commands)
	w.conn.Close()
}

var catchable = []os.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGABRT, syscall.SIGILL,
	syscall.SIGTRAP, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGSEGV, syscall.SIGSYS,
}

func (s *server) handle(m message) {
	defer closeAll(m.files)
	var reply message
	var err error
	switch m.kind {
	case kindSetup:
		named := m.lists[5]
		s.jail, reply, err = setUp(s.wire, Config{
			Rules: rulesOf(m.lists), Backend: Backend(named[0]), Home: named[1], Layers: named[2], TmpLayer: named[3], Overlays: m.lists[6],
		})
	case kindStart:
		err = s.start(m)
	case kindRules:
		s.jail.setRules(rulesOf(m.lists))
		return
	case kindSignal:
		id, _ := strconv.Atoi(m.lists[0][0])
		s.signal(id, syscall.Signal(m.number))
		return
	}
	if err != nil {
		reply = failure(err)
	}
	s.wire.answer(m, reply)
}

func (s *server) start(m message) error {
	id, _ := strconv.Atoi(m.lists[0][0])
	path, dir := m.lists[0][1], m.lists[0][2]
	attributes := &syscall.ProcAttr{Dir: dir, Env: m.lists[2], Sys: &syscall.SysProcAttr{Setsid: true}}
	for i, passed := 0, m.files; i < 3; i++ {
		file := s.null
		if m.number&(1<<i) != 0 {
			if len(passed) == 0 {
				return syscall.EMFILE // the kernel drops what there is no room for
			}
			file, passed = passed[0], passed[1:]
		}
		attributes.Files = append(attributes.Files, file.Fd())
	}

	s.mu.Lock() // or the reaper could meet a child that it does not know
	defer s.mu.Unlock()
	var pid int
	var forkErr error
	if err := s.jail.enter(func() { pid, forkErr = syscall.ForkExec(path, m.lists[1], attributes) }); err != nil {
		return fmt.Errorf("the sandbox cannot protect what it must: %w", err)
	}
	if forkErr != nil {
		return fmt.Errorf("cannot start %s in %s: %w", path, dir, forkErr)
	}
	s.commands[pid] = id
	select {
	case s.born <- struct{}{}:
	default:
	}
	return nil
}

// signal reaches a command's process group.
func (s *server) signal(id int, sig syscall.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for pid, known := range s.commands {
		if known == id {
			s.stopping[id] = pid
		}
	}
	if pid, ok := s.stopping[id]; ok {
		_ = syscall.Kill(-pid, sig)
	}
	if sig == syscall.SIGKILL {
		delete(s.stopping, id)
	}
}

// reap waits for the commands, and for the orphans that the helper inherits.
func (s *server) reap() {
	for wasBusy := 0; ; {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if errors.Is(err, syscall.ECHILD) {
			<-s.born
		}
		if err != nil {
			continue
		}
		s.mu.Lock()
		id, isCommand := s.commands[pid]
		delete(s.commands, pid)
		busy := 0
		if s.left.remain(pid) || len(s.commands) > 0 {
			busy = 1
		}
		s.mu.Unlock()
		if busy != wasBusy {
			wasBusy = busy
			s.wire.tell(message{kind: kindBusy, number: busy})
		}
		if isCommand {
			s.wire.tell(message{kind: kindExited, id: id, number: int(status)})
		}
	}
}
