//go:build unix

package helper

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
)

// kind says what a message is for.
type kind byte

const (
	kindReply kind = iota // to the call with this id; number is 0, or lists hold the error

	// From rein.
	kindSetup
	kindRules
	kindStart
	kindSignal // number is the signal

	// From the helper.
	kindExited // number is the wait status
	kindBusy   // number says whether anything still runs
	kindDial
	kindListen
	kindBlocked
)

// message is what the two processes exchange. They are the same program, so
// the format needs no version. It is not JSON because arguments, variables and
// paths are bytes, which need not be UTF-8.
type message struct {
	kind       kind
	id, number int
	lists      [][]string
	files      []*os.File
}

func words(w ...string) [][]string { return [][]string{w} }

func failure(err error) message { return message{number: 1, lists: words(err.Error())} }

func (m message) encode() []byte {
	b := append(make([]byte, 4, 4096), byte(m.kind))
	for _, n := range []int{m.id, m.number, len(m.lists)} {
		b = binary.AppendUvarint(b, uint64(n))
	}
	for _, list := range m.lists {
		b = binary.AppendUvarint(b, uint64(len(list)))
		for _, s := range list {
			b = append(binary.AppendUvarint(b, uint64(len(s))), s...)
		}
	}
	binary.BigEndian.PutUint32(b, uint32(len(b)-4))
	return b
}

var errGarbled = errors.New("a garbled message")

// decode reads what follows the length.
func decode(b []byte) (m message, err error) {
	if len(b) == 0 {
		return m, errGarbled
	}
	m.kind, b = kind(b[0]), b[1:]
	number := func() int {
		n, size := binary.Uvarint(b)
		if size <= 0 || int(n) < 0 {
			err = errGarbled
			return 0
		}
		b = b[size:]
		return int(n)
	}
	count := func() int { // of things that take a byte or more each
		if n := number(); n <= len(b) && err == nil {
			return n
		}
		err = errGarbled
		return 0
	}
	m.id, m.number = number(), number()
	for range count() {
		list := make([]string, count())
		for i := range list {
			n := count()
			list[i], b = string(b[:n]), b[n:]
		}
		m.lists = append(m.lists, list)
	}
	return m, err
}

// wire is one end of the socket between rein and the helper. Either end may call the other.
type wire struct {
	conn    *net.UnixConn
	sending sync.Mutex
	broken  chan struct{} // closed once nothing more will arrive

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan message
}

// newWire takes over socket.
func newWire(socket *os.File) (*wire, error) {
	defer socket.Close()
	conn, err := net.FileConn(socket)
	if err != nil {
		return nil, err
	}
	return &wire{conn: conn.(*net.UnixConn), broken: make(chan struct{}), waiting: map[int]chan message{}}, nil
}

// send leaves m's files open.
func (w *wire) send(m message) error {
	var rights []byte
	if len(m.files) > 0 {
		rights = syscall.UnixRights(descriptors(m.files)...)
	}
	b := m.encode()
	w.sending.Lock()
	defer w.sending.Unlock()
	n, _, err := w.conn.WriteMsgUnix(b, rights, nil)
	if err == nil && n < len(b) {
		_, err = w.conn.Write(b[n:])
	}
	return err
}

// tell sends what is being waited for. If it cannot, it breaks the wire, which
// ends the wait too.
func (w *wire) tell(m message) {
	if w.send(m) != nil {
		w.conn.Close()
	}
}

func descriptors(files []*os.File) []int {
	fds := make([]int, len(files))
	for i, f := range files {
		fds[i] = int(f.Fd())
	}
	return fds
}

func closeAll(files []*os.File) {
	for _, f := range files {
		f.Close()
	}
}

// errGone says that the process at the other end has ended.
var errGone = errors.New("the sandbox's helper process has ended")

// call sends m and waits for the reply.
func (w *wire) call(m message) (message, error) {
	reply := make(chan message, 1)
	w.mu.Lock()
	w.lastID++
	m.id, w.waiting[w.lastID] = w.lastID, reply
	w.mu.Unlock()
	if w.send(m) != nil {
		return message{}, errGone
	}
	select {
	case m = <-reply:
	case <-w.broken:
		if len(reply) == 0 {
			return message{}, errGone
		}
		m = <-reply
	}
	if m.number != 0 {
		return m, errors.New(m.lists[0][0])
	}
	return m, nil
}

// answer replies to a call, and closes the reply's files.
func (w *wire) answer(call, reply message) {
	reply.kind, reply.id = kindReply, call.id
	w.tell(reply)
	closeAll(reply.files)
}

// serve hands each message but the replies to handle, until the other end closes.
func (w *wire) serve(handle func(message)) {
	defer close(w.broken)
	for {
		m, err := w.receive()
		if err != nil {
			return
		}
		if m.kind != kindReply {
			handle(m)
			continue
		}
		w.mu.Lock()
		w.waiting[m.id] <- m
		delete(w.waiting, m.id)
		w.mu.Unlock()
	}
}

func (w *wire) receive() (message, error) {
	var length [4]byte
	var control [64]byte
	n, controlLen, _, _, err := w.conn.ReadMsgUnix(length[:], control[:])
	if err == nil {
		_, err = io.ReadFull(w.conn, length[n:])
	}
	if err != nil {
		return message{}, err
	}
	body := make([]byte, binary.BigEndian.Uint32(length[:]))
	if _, err := io.ReadFull(w.conn, body); err != nil {
		return message{}, err
	}
	m, err := decode(body)
	if controls, _ := syscall.ParseSocketControlMessage(control[:controlLen]); len(controls) > 0 {
		fds, _ := syscall.ParseUnixRights(&controls[0]) // the kernel wrote it
		for _, fd := range fds {
			m.files = append(m.files, os.NewFile(uintptr(fd), "passed"))
		}
	}
	return m, err
}
