package helper

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A rule gives the action for a system call whose arguments pass all the tests.
// The first rule that fits counts, and a call that fits none is allowed.
type rule struct {
	call, action uint32
	tests        []test
}

// test holds if the argument, under the mask, has the value.
type test struct{ argument, mask, value uint32 }

const (
	allow     = unix.SECCOMP_RET_ALLOW
	notify    = unix.SECCOMP_RET_USER_NOTIF
	forbidden = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	missing   = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	noFamily  = unix.SECCOMP_RET_ERRNO | uint32(unix.EAFNOSUPPORT)
)

// filterRules leaves connect and listen as the only ways to a peer, and sends
// both to the helper. On the host's network, which is Landlock's case, the helper
// makes the sockets too, and changes modes and owners.
func filterRules(shared bool) []rule {
	is := func(argument, value uint32) test { return test{argument, ^uint32(0), value} }
	ofType := func(value uint32) test { return test{1, 0xf, value} } // the other bits are flags
	fastOpen := func(argument uint32) []test { return []test{{argument, unix.MSG_FASTOPEN, unix.MSG_FASTOPEN}} }
	rules := []rule{
		{unix.SYS_CONNECT, notify, nil},
		{unix.SYS_LISTEN, notify, nil},
		// These connect without connect.
		{unix.SYS_IO_URING_SETUP, missing, nil},
		{unix.SYS_SENDTO, forbidden, fastOpen(3)},
		{unix.SYS_SENDMSG, forbidden, fastOpen(2)},
		{unix.SYS_SENDMMSG, forbidden, fastOpen(3)},
		// The kernel's key rings hold logins.
		{unix.SYS_KEYCTL, missing, nil},
		{unix.SYS_ADD_KEY, missing, nil},
		{unix.SYS_REQUEST_KEY, missing, nil},
		{unix.SYS_SOCKET, allow, []test{is(0, unix.AF_NETLINK), is(2, unix.NETLINK_ROUTE)}},
	}
	create := uint32(allow)
	if shared {
		create = notify
		for call := range modeCalls() {
			rules = append(rules, rule{call, notify, nil})
		}
	}
	for _, t := range []uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET} { // a datagram can be sent to any path
		local := []test{is(0, unix.AF_UNIX), ofType(t)}
		rules = append(rules, rule{unix.SYS_SOCKET, create, local}, rule{unix.SYS_SOCKETPAIR, allow, local})
	}
	for _, family := range []uint32{unix.AF_INET, unix.AF_INET6} {
		for _, protocol := range []uint32{0, unix.IPPROTO_TCP} {
			rules = append(rules, rule{unix.SYS_SOCKET, create, []test{is(0, family), ofType(unix.SOCK_STREAM), is(2, protocol)}})
		}
		if !shared {
			rules = append(rules, rule{unix.SYS_SOCKET, allow, []test{is(0, family)}})
		}
	}
	if !shared {
		rules = append(rules, rule{unix.SYS_SOCKET, allow, []test{is(0, unix.AF_NETLINK), is(2, unix.NETLINK_SOCK_DIAG)}})
	}
	return append(rules, rule{unix.SYS_SOCKET, noFamily, nil}, rule{unix.SYS_SOCKETPAIR, noFamily, nil})
}

// compile turns rules into a program over struct seccomp_data, for a
// little-endian machine. Calls by any other convention, whose numbers mean
// something else, fail.
func compile(arch uint32, rules []rule) []unix.SockFilter {
	const callAt, archAt, argumentsAt, x32 = 0, 4, 16, 0x40000000
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	skipUnless := func(value uint32, n int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jf: uint8(n)}
	}
	end := func(action uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
	}
	program := []unix.SockFilter{
		load(archAt), skipUnless(arch, 2),
		load(callAt), {Code: unix.BPF_JMP | unix.BPF_JGE | unix.BPF_K, K: x32, Jf: 1}, end(missing),
	}
	for _, r := range rules {
		program = append(program, load(callAt), skipUnless(r.call, 3*len(r.tests)+1))
		for i, t := range r.tests {
			mask := unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: t.mask}
			program = append(program, load(argumentsAt+8*t.argument), mask, skipUnless(t.value, 3*(len(r.tests)-1-i)+1))
		}
		program = append(program, end(r.action))
	}
	return append(program, end(allow))
}

// installFilter filters the calling thread, and returns the descriptor on which
// its notifications arrive.
func installFilter(rules []rule) (int, error) {
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "riscv64": unix.AUDIT_ARCH_RISCV64}[runtime.GOARCH]
	if !known {
		return 0, errors.New("no system call filter for " + runtime.GOARCH)
	}
	filter := compile(arch, rules)
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	install := func(flags uintptr) (uintptr, unix.Errno) {
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|flags, uintptr(unsafe.Pointer(&program)))
		return fd, errno
	}
	// With this flag (Linux 5.19), a signal cannot restart a call that the helper has made already.
	fd, errno := install(unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errno == unix.EINVAL {
		fd, errno = install(0)
	}
	if errno != 0 {
		return 0, fmt.Errorf("seccomp: %w", errno)
	}
	return int(fd), nil
}

// notification is struct seccomp_notif: a system call that waits for the helper.
type notification struct {
	id         uint64
	pid, _     uint32
	call, _    uint32
	_          uint64
	args       [6]uint64
	receivedOn int // not the kernel's
}

// ioctl tries again after a signal. The kernel does not, if that came while it
// waited for the filter's lock, and a call that gets no answer waits for ever.
func ioctl(fd int, request uintptr, argument unsafe.Pointer) (int, error) {
	result, errno := uintptr(0), unix.EINTR
	for errno == unix.EINTR {
		result, _, errno = unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(argument))
	}
	if errno != 0 {
		return 0, errno
	}
	return int(result), nil
}

// supervise answers each notification with what handle returns, until no
// process uses the filter.
func supervise(fd int, handle func(*notification) (int, error)) {
	for {
		poll := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		if _, _ = unix.Poll(poll, -1); poll[0].Revents&unix.POLLHUP != 0 {
			unix.Close(fd)
			return
		}
		n := &notification{receivedOn: fd}
		if poll[0].Revents&unix.POLLIN == 0 {
			continue
		}
		if _, err := ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(n)); err == nil {
			go func() { n.respond(handle(n)) }() // a call may wait, for a peer or for the user
		}
	}
}

func (n *notification) respond(value int, err error) {
	response := struct {
		id       uint64
		value    int64
		errno, _ int32
	}{id: n.id, value: int64(value)}
	if err != nil {
		errno, ok := errors.AsType[unix.Errno](err)
		if !ok {
			errno = unix.EPERM
		}
		response.value, response.errno = 0, -int32(errno)
	}
	_, _ = ioctl(n.receivedOn, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)) // the caller may have died
}

// number returns an argument that is a C int.
func (n *notification) number(argument int) int { return int(int32(n.args[argument])) }

// stillWaits fails if the caller has died, when its id may be another's.
func (n *notification) stillWaits() error {
	_, err := ioctl(n.receivedOn, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&n.id))
	return err
}

// give puts a copy of fd into the caller, and returns its number there.
func (n *notification) give(fd int, flags uint32) (int, error) {
	add := struct {
		id                  uint64
		_, source, _, flags uint32
	}{id: n.id, source: uint32(fd), flags: flags}
	return ioctl(n.receivedOn, unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&add))
}

// read copies from the caller's memory.
func (n *notification) read(address uint64, size int) ([]byte, error) {
	b := make([]byte, size)
	local := []unix.Iovec{{Base: &b[0]}}
	local[0].SetLen(size)
	got, err := unix.ProcessVMReadv(int(n.pid), local, []unix.RemoteIovec{{Base: uintptr(address), Len: size}}, 0)
	if err == nil && got < size {
		err = unix.EFAULT
	}
	return b, err
}
