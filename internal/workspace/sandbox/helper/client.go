//go:build unix

// Package helper is the process that starts a workspace's commands, and rein's
// handle on it.
//
// The helper is rein's own executable, entered before main. It is set up once,
// so a command costs one message and one fork. It holds no key, and when its
// socket to rein closes, for whatever reason, it kills all that it started.
package helper

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Backend is a way to confine commands.
type Backend string

// The back ends. All but None need Linux.
const (
	None       Backend = "none"
	Namespaces Backend = "namespaces"
	Landlock   Backend = "landlock"
)

// Rules say what commands may do with files. All else is read-only. Of two
// paths the deeper one counts. Paths that do not exist are no error.
type Rules struct {
	Writable, Readable []string
	// Hidden paths cannot be read, nor the folders above them renamed. Landlock
	// cannot hide what is in a writable folder.
	Hidden []string
	// Pinned paths stay read-only in a writable folder, and Anchored ones cannot
	// be renamed. Landlock can do neither.
	Pinned, Anchored []string
}

func (r Rules) lists() [][]string {
	return [][]string{r.Writable, r.Readable, r.Hidden, r.Pinned, r.Anchored}
}

func rulesOf(l [][]string) Rules { return Rules{l[0], l[1], l[2], l[3], l[4]} }

// Config says how a helper is set up.
type Config struct {
	Backend Backend
	Rules   Rules
	// Home is the user's home directory.
	Home string
	// Overlays are folders that commands see as writable, where the back end can
	// do that. What they write is kept under Layers, and that for /tmp under TmpLayer.
	Overlays         []string
	Layers, TmpLayer string

	// MayDial decides whether a command may connect to a loopback address that
	// is not the sandbox's own. Blocked is told of all else that was refused.
	MayDial func(netip.AddrPort) bool
	Blocked func(what string)
}

// Helper is a running helper.
type Helper struct {
	// Proxy receives what commands send to its address. It is nil with [None].
	Proxy net.Listener
	// Overlaid holds those of the overlays that could be made.
	Overlaid []string
	// AwaitExit returns once the process is no more, and with it its mounts.
	AwaitExit func()

	config  Config
	process *os.Process
	wire    *wire
	busy    atomic.Bool

	mu      sync.Mutex
	lastID  int
	running map[int]*Process
}

// Start starts a helper, and returns once it is set up or ctx has ended.
func Start(ctx context.Context, c Config) (*Helper, error) {
	w, process, err := launch(c.Backend)
	if err != nil {
		return nil, err
	}
	h := &Helper{config: c, process: process, wire: w, running: map[int]*Process{}}
	h.AwaitExit = sync.OnceFunc(func() { _, _ = process.Wait() }) // its socket tells of its end
	go h.AwaitExit()
	go w.serve(h.handle)
	defer context.AfterFunc(ctx, func() { w.conn.Close() })()
	lists := append(c.Rules.lists(), []string{string(c.Backend), c.Home, c.Layers, c.TmpLayer}, c.Overlays)
	ready, err := w.call(message{kind: kindSetup, lists: lists})
	if err == nil && len(ready.files) > 0 {
		h.Overlaid = ready.lists[0]
		h.Proxy, err = net.FileListener(ready.files[0])
		closeAll(ready.files)
	}
	if err != nil {
		_ = process.Kill() // or it would go on setting itself up, and making folders, after rein has gone
		h.AwaitExit()
		h.Close()
		return nil, err
	}
	return h, nil
}

// launch starts the process.
func launch(backend Backend) (*wire, *os.Process, error) {
	path, attributes, err := launchAttributes(backend)
	if err != nil {
		return nil, nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, nil, err
	}
	defer null.Close()
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	defer theirs.Close()
	w, err := newWire(ours)
	if err != nil {
		return nil, nil, err
	}
	process, err := os.StartProcess(path, []string{processName}, &os.ProcAttr{
		Dir: "/", Env: []string{marker + "=1", "GOMAXPROCS=2"}, Files: []*os.File{null, null, null, theirs}, Sys: attributes,
	})
	if err != nil {
		w.conn.Close()
	}
	return w, process, err
}

func socketPair() (a, b *os.File, err error) {
	syscall.ForkLock.RLock() // no child may inherit an end, or it would keep the helper alive
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "helper"), os.NewFile(uintptr(fds[1]), "rein"), nil
}

// SetRules replaces the hidden and the pinned paths, from the next command on.
func (h *Helper) SetRules(r Rules) error {
	if h.wire.send(message{kind: kindRules, lists: r.lists()}) != nil {
		return errGone
	}
	return nil
}

// Busy reports whether anything was still running when a process last ended.
func (h *Helper) Busy() bool { return h.busy.Load() && !h.Gone() }

// Gone reports whether the helper has ended.
func (h *Helper) Gone() bool {
	select {
	case <-h.wire.broken:
		return true
	default:
		return false
	}
}

// Close returns once all that the helper started is dead.
func (h *Helper) Close() {
	_ = h.wire.conn.CloseWrite() // fails only if the socket is closed already
	h.insist(nil)
	h.wire.conn.Close()
	<-h.wire.broken
}

// patience is how long a helper that rein has stopped waiting for has to finish.
var patience = 30 * time.Second

// insist returns once done is closed or the helper has ended, and kills a helper
// that does neither in time. A command may have stopped it.
func (h *Helper) insist(done <-chan struct{}) {
	_ = h.process.Signal(syscall.SIGCONT) // it may have ended
	select {
	case <-done:
	case <-h.wire.broken:
	case <-time.After(patience):
		_ = h.process.Kill()
		h.wire.conn.Close()
	}
}

func (h *Helper) handle(m message) {
	switch m.kind {
	case kindExited:
		if p := h.take(m.id); p != nil {
			p.status = syscall.WaitStatus(m.number)
			close(p.ended)
		}
	case kindBusy:
		h.busy.Store(m.number != 0)
	case kindBlocked:
		h.config.Blocked(m.lists[0][0])
	case kindDial, kindListen:
		go func() {
			file, err := h.open(m.kind, netip.MustParseAddrPort(m.lists[0][0]))
			switch {
			case err != nil:
				h.wire.answer(m, failure(err))
			case file != nil:
				h.wire.answer(m, message{files: []*os.File{file}})
			default:
				h.wire.answer(m, message{})
			}
		}()
	}
}

// open makes a socket on the host's loopback for the helper.
func (h *Helper) open(k kind, address netip.AddrPort) (*os.File, error) {
	var socket interface {
		File() (*os.File, error)
		Close() error
	}
	var err error
	switch {
	case k == kindListen:
		socket, err = net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
	case !h.config.MayDial(address):
		err = syscall.ECONNREFUSED
	case h.config.Backend == Landlock:
		return nil, nil //nolint:nilnil // It shares the host's network, so leave is all it needs.
	default:
		socket, err = net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(address))
	}
	if err != nil {
		return nil, err
	}
	file, err := socket.File()
	return file, cmp.Or(err, socket.Close())
}
