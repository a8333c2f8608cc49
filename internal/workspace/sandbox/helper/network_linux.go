package helper

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"rein/internal/workspace"
)

// network decides where commands connect: to the proxy, to what the sandbox
// itself listens on, and to the ports of the host that rein allows.
type network struct {
	wire     *wire
	shared   bool // with the host; otherwise it is a namespace with nothing but loopback
	writable []string
	proxy    netip.AddrPort
	sockets  sockets
	servers  *servers
	ownFiles sync.Map // the keys of the socket files that commands have ever listened on
}

// newNetwork also returns the socket on which rein's proxy is to accept.
func newNetwork(w *wire, c Config) (*network, *os.File, error) {
	n := &network{wire: w, shared: c.Backend != Namespaces, writable: append([]string{"/dev/shm"}, c.Rules.Writable...), sockets: sockets{kept: map[string]keptSocket{}}}
	var err error
	if !n.shared {
		n.writable = append(n.writable, "/tmp")
		err = raiseLoopback()
	}
	if err == nil {
		n.servers, err = newServers()
	}
	if err != nil {
		return nil, nil, err
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	n.proxy = unmapped(listener.Addr().(*net.TCPAddr).AddrPort())
	file, err := listener.File()
	return n, file, err
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, _ := unix.NewIfreq("lo") // fails only for a long name
	request.SetUint16(unix.IFF_UP)
	return os.NewSyscallError("raising loopback", unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request))
}

func (n *network) filterThisThread() error {
	fd, err := installFilter(filterRules(n.shared))
	if err != nil {
		return err
	}
	modes := modeCalls()
	go supervise(fd, func(call *notification) (int, error) {
		if change, ok := modes[call.call]; ok {
			return 0, change.carryOut(call, n.writable)
		}
		return n.handle(call)
	})
	return nil
}

func (n *network) handle(call *notification) (int, error) {
	if call.call == unix.SYS_SOCKET {
		return n.sockets.create(call)
	}
	fd, err := n.sockets.take(call)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	if call.call == unix.SYS_LISTEN {
		return 0, n.listen(call, fd)
	}
	size := call.number(2)
	if size < 2 || size > 128 { // from a bare family to struct sockaddr_storage
		return 0, unix.EINVAL
	}
	address, err := call.read(call.args[1], size)
	if err = cmp.Or(err, call.stillWaits()); err != nil {
		return 0, err
	}
	switch family := binary.NativeEndian.Uint16(address); family {
	case unix.AF_UNIX:
		return 0, n.connectLocal(call, fd, address)
	case unix.AF_INET, unix.AF_INET6:
		return 0, n.connectInternet(fd, address)
	default: // the filter allows no socket on which another family leads anywhere
		return 0, connect(fd, address)
	}
}

func connect(fd int, address []byte) error {
	if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&address[0])), uintptr(len(address))); errno != 0 {
		return errno
	}
	return nil
}

func (n *network) blocked(what string) {
	_ = n.wire.send(message{kind: kindBlocked, lists: words(what)}) // if rein has gone, nobody needs to know
}

func (n *network) connectInternet(fd int, address []byte) error {
	if kind, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE); kind != unix.SOCK_STREAM && !n.shared {
		return connect(fd, address) // it stays in the namespace
	}
	to, ok := parseInternet(address)
	switch {
	case !ok:
		return unix.EINVAL
	case !to.Addr().IsLoopback():
		if to.Port() != 53 { // a resolver's second try, which says nothing new
			n.blocked("a direct connection to " + to.String())
		}
		return unix.ENETUNREACH
	case to == n.proxy || n.servers.listensOn(to):
		return connect(fd, address)
	}
	reply, err := n.wire.call(message{kind: kindDial, lists: words(to.String())})
	if err != nil {
		return unix.ECONNREFUSED
	}
	if !n.shared {
		port, err := relayOnce(to.Addr(), reply.files[0])
		if err != nil {
			return err
		}
		binary.BigEndian.PutUint16(address[2:], port)
	}
	return connect(fd, address)
}

// parseInternet reads a sockaddr_in or a sockaddr_in6 as connect would.
func parseInternet(address []byte) (netip.AddrPort, bool) {
	var ip netip.Addr
	switch family := binary.NativeEndian.Uint16(address); {
	case family == unix.AF_INET && len(address) >= 8:
		ip = netip.AddrFrom4([4]byte(address[4:8]))
	case family == unix.AF_INET6 && len(address) >= 24:
		ip = netip.AddrFrom16([16]byte(address[8:24]))
	default:
		return netip.AddrPort{}, false
	}
	return netip.AddrPortFrom(loopbackIfAny(ip.Unmap()), binary.BigEndian.Uint16(address[2:])), true
}

func loopbackIfAny(ip netip.Addr) netip.Addr {
	switch ip {
	case netip.IPv4Unspecified():
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	case netip.IPv6Unspecified():
		return netip.IPv6Loopback()
	default:
		return ip
	}
}

func unmapped(a netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(a.Addr().Unmap(), a.Port()) }

// lookups are where the C library tries a daemon before it reads the files.
var lookups = []string{"/run/nscd", "/run/systemd/userdb", "/run/systemd/resolve", "/var/lib/sss", "/run/avahi-daemon"}

func (n *network) connectLocal(call *notification, fd int, address []byte) error {
	if name := string(address[2:]); name == "" || name[0] == 0 { // abstract names belong to a network
		if n.shared && !n.servers.has(name) {
			return unix.ECONNREFUSED
		}
		return connect(fd, address)
	}
	path, _, _ := strings.Cut(string(address[2:]), "\x00")
	file, err := call.open(unix.AT_FDCWD, path, true)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	path, key := n.identify(file)
	if n.servers.has(key) {
		return unix.Connect(fd, &unix.SockaddrUnix{Name: ownPath(file)})
	}
	if _, wasOwn := n.ownFiles.Load(key); !wasOwn && !workspace.WithinAny(lookups, path) {
		n.blocked("a connection to the socket " + path)
	}
	return unix.ECONNREFUSED // which is also what a socket file with no server gives
}

// identify returns a socket file's path, and a key that stays the same if it
// is renamed. The key is "" where no command can have made the file.
func (n *network) identify(file int) (path, key string) {
	var stat unix.Stat_t
	path, err := os.Readlink(ownPath(file))
	if err != nil || unix.Fstat(file, &stat) != nil || !workspace.WithinAny(n.writable, path) {
		return path, ""
	}
	return path, fmt.Sprint(stat.Dev, ":", stat.Ino)
}

func (n *network) listen(call *notification, fd int) error {
	if err := call.stillWaits(); err != nil {
		return err
	}
	if family, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DOMAIN); n.shared && family != unix.AF_UNIX {
		// Whatever address it is bound to, no other machine can reach it.
		if device, _ := unix.GetsockoptString(fd, unix.SOL_SOCKET, unix.SO_BINDTODEVICE); device != "lo" {
			if err := unix.BindToDevice(fd, "lo"); err != nil {
				return err
			}
		}
	}
	if err := unix.Listen(fd, call.number(1)); err != nil {
		return err
	}
	name, err := unix.Getsockname(fd)
	switch name := name.(type) {
	case *unix.SockaddrInet4:
		n.serve(fd, netip.AddrPortFrom(netip.AddrFrom4(name.Addr), uint16(name.Port)))
	case *unix.SockaddrInet6:
		n.serve(fd, unmapped(netip.AddrPortFrom(netip.AddrFrom16(name.Addr), uint16(name.Port))))
	case *unix.SockaddrUnix:
		if abstract, ok := strings.CutPrefix(name.Name, "@"); ok {
			n.servers.add(fd, []string{"\x00" + abstract}, nil)
		} else if file, err := call.open(unix.AT_FDCWD, name.Name, true); err == nil {
			if _, key := n.identify(file); key != "" {
				n.servers.add(fd, []string{key}, nil)
				n.ownFiles.Store(key, true)
			}
			unix.Close(file)
		}
	}
	return err
}

// serve notes a TCP server, and opens its port on the host's loopback for the user.
func (n *network) serve(fd int, bound netip.AddrPort) {
	addresses := []netip.AddrPort{bound}
	if only, _ := unix.GetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY); bound.Addr() == netip.IPv6Unspecified() && only == 0 {
		addresses = append(addresses, netip.AddrPortFrom(netip.IPv4Unspecified(), bound.Port()))
	}
	n.servers.forgetClosed() // which frees their ports on the host
	var keys []string
	var doors []net.Listener
	for _, address := range addresses {
		keys = append(keys, address.String())
		if n.shared {
			continue
		}
		inside := netip.AddrPortFrom(loopbackIfAny(address.Addr()), address.Port())
		if reply, err := n.wire.call(message{kind: kindListen, lists: words(inside.String())}); err == nil {
			if door, err := forward(reply.files[0], inside); err == nil {
				doors = append(doors, door)
			}
		}
	}
	n.servers.add(fd, keys, doors)
}
