package helper

import (
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"rein/internal/workspace/sandbox/proxy"
)

// servers are the sockets on which commands listen.
//
// The helper must not hold them open, yet must know when they close. An epoll
// instance does both: it drops a socket at its last close, and lists the rest.
type servers struct {
	epoll int

	mu       sync.Mutex
	open     map[uint64]listening // by inode
	watching bool
}

type listening struct {
	keys  []string
	doors []net.Listener // on the host
}

func newServers() (*servers, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	return &servers{epoll: epoll, open: map[uint64]listening{}}, err
}

func (s *servers) add(fd int, keys []string, doors []net.Listener) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = unix.EpollCtl(s.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{}) // if it is not there, it counts as closed
	inode := inodeOf(fd)
	s.open[inode] = listening{keys, append(s.open[inode].doors, doors...)} // listen may be called twice
	if len(doors) > 0 && !s.watching {
		s.watching = true
		go func() {
			for range time.Tick(time.Second) {
				s.forgetClosed()
			}
		}()
	}
}

func (s *servers) forgetClosed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.open) == 0 {
		return
	}
	info, _ := os.ReadFile("/proc/self/fdinfo/" + strconv.Itoa(s.epoll)) // unreadable, all count as closed
	live := map[uint64]bool{}
	for field := range strings.FieldsSeq(string(info)) {
		if hex, ok := strings.CutPrefix(field, "ino:"); ok {
			inode, _ := strconv.ParseUint(hex, 16, 64)
			live[inode] = true
		}
	}
	for inode, l := range s.open {
		if !live[inode] {
			delete(s.open, inode)
			for _, door := range l.doors {
				door.Close()
			}
		}
	}
}

// has reports whether a server listens under one of the keys.
func (s *servers) has(keys ...string) bool {
	s.forgetClosed()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.open {
		if slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(l.keys, key) }) {
			return true
		}
	}
	return false
}

func (s *servers) listensOn(to netip.AddrPort) bool {
	anyAddress := netip.IPv6Unspecified()
	if to.Addr().Is4() {
		anyAddress = netip.IPv4Unspecified()
	}
	return s.has(to.String(), netip.AddrPortFrom(anyAddress, to.Port()).String())
}

// forward passes what arrives at a listening socket of the host to an address
// in the namespace. It takes over the socket.
func forward(socket *os.File, to netip.AddrPort) (net.Listener, error) {
	defer socket.Close()
	door, err := net.FileListener(socket)
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			outside, err := door.Accept()
			if err != nil {
				return
			}
			go func() {
				defer outside.Close()
				if inside, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(to)); err == nil {
					defer inside.Close()
					proxy.Splice(inside, outside)
				}
			}()
		}
	}()
	return door, nil
}

// relayOnce returns a port in the namespace whose first client is joined to a
// connected socket of the host. It takes over the socket.
func relayOnce(ip netip.Addr, socket *os.File) (uint16, error) {
	defer socket.Close()
	outside, err := net.FileConn(socket)
	if err != nil {
		return 0, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: ip.AsSlice()})
	if err != nil {
		outside.Close()
		return 0, err
	}
	go func() {
		defer outside.Close()
		_ = listener.SetDeadline(time.Now().Add(10 * time.Second)) // the client may have died
		inside, err := listener.AcceptTCP()
		if listener.Close(); err == nil {
			defer inside.Close()
			proxy.Splice(inside, outside)
		}
	}()
	return listener.Addr().(*net.TCPAddr).AddrPort().Port(), nil
}
