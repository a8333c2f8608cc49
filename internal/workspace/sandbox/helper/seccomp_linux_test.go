package helper

import (
	"encoding/binary"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// TestFilter runs the compiled filter in another implementation of BPF.
func TestFilter(t *testing.T) {
	const arch = unix.AUDIT_ARCH_X86_64
	verdict := func(shared bool, arch, call uint32, args ...uint32) uint32 {
		var program []bpf.Instruction
		for _, i := range compile(unix.AUDIT_ARCH_X86_64, filterRules(shared)) {
			program = append(program, bpf.RawInstruction{Op: i.Code, Jt: i.Jt, Jf: i.Jf, K: i.K}.Disassemble())
		}
		vm, err := bpf.NewVM(program)
		if err != nil {
			t.Fatal(err)
		}
		data := make([]byte, 64) // this machine reads words in network order
		binary.BigEndian.PutUint32(data, call)
		binary.BigEndian.PutUint32(data[4:], arch)
		for i, a := range args {
			binary.BigEndian.PutUint32(data[16+8*i:], a)
		}
		action, _ := vm.Run(data)
		return uint32(action)
	}
	for name, c := range map[string]struct {
		arch, call     uint32
		args           []uint32
		ownNet, shared uint32
	}{
		"read":           {arch, unix.SYS_READ, nil, allow, allow},
		"connect":        {arch, unix.SYS_CONNECT, nil, notify, notify},
		"listen":         {arch, unix.SYS_LISTEN, nil, notify, notify},
		"32-bit":         {unix.AUDIT_ARCH_I386, unix.SYS_READ, nil, missing, missing},
		"x32":            {arch, 0x40000000 | unix.SYS_CONNECT, nil, missing, missing},
		"io_uring":       {arch, unix.SYS_IO_URING_SETUP, nil, missing, missing},
		"TCP":            {arch, unix.SYS_SOCKET, []uint32{unix.AF_INET6, unix.SOCK_STREAM | unix.SOCK_CLOEXEC, 0}, allow, notify},
		"UDP":            {arch, unix.SYS_SOCKET, []uint32{unix.AF_INET, unix.SOCK_DGRAM, 0}, allow, noFamily},
		"SCTP":           {arch, unix.SYS_SOCKET, []uint32{unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_SCTP}, allow, noFamily},
		"vsock":          {arch, unix.SYS_SOCKET, []uint32{unix.AF_VSOCK, unix.SOCK_STREAM, 0}, noFamily, noFamily},
		"unix datagram":  {arch, unix.SYS_SOCKET, []uint32{unix.AF_UNIX, unix.SOCK_DGRAM, 0}, noFamily, noFamily},
		"datagram pair":  {arch, unix.SYS_SOCKETPAIR, []uint32{unix.AF_UNIX, unix.SOCK_RAW, 0}, noFamily, noFamily},
		"stream pair":    {arch, unix.SYS_SOCKETPAIR, []uint32{unix.AF_UNIX, unix.SOCK_STREAM | unix.SOCK_NONBLOCK, 0}, allow, allow},
		"send":           {arch, unix.SYS_SENDTO, []uint32{3, 0, 0, unix.MSG_NOSIGNAL}, allow, allow},
		"fast open":      {arch, unix.SYS_SENDTO, []uint32{3, 0, 0, unix.MSG_NOSIGNAL | unix.MSG_FASTOPEN}, forbidden, forbidden},
		"fast open, msg": {arch, unix.SYS_SENDMSG, []uint32{3, 0, unix.MSG_FASTOPEN}, forbidden, forbidden},
	} {
		if own, shared := verdict(false, c.arch, c.call, c.args...), verdict(true, c.arch, c.call, c.args...); own != c.ownNet || shared != c.shared {
			t.Errorf("%s: got %#x and %#x, want %#x and %#x", name, own, shared, c.ownNet, c.shared)
		}
	}
}

func FuzzParseInternet(f *testing.F) {
	f.Add([]byte{unix.AF_INET, 0, 0, 80, 0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, address []byte) {
		if len(address) < 2 {
			t.Skip("the caller refuses that")
		}
		if to, ok := parseInternet(address); ok && (!to.IsValid() || to.Addr().IsUnspecified() || to.Addr().Is4In6()) {
			t.Errorf("%v is not the one spelling of an address", to)
		}
	})
}
