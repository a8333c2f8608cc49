//go:build unix

package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"rein/internal/clip"
	"rein/internal/textfile"
	"rein/internal/workspace/sandbox/proxy"
	"rein/internal/workspace/sandbox/seatbelt"
)

// network is rein's side of a cell's connections.
type network struct {
	s     *Sandbox
	life  context.Context
	close context.CancelFunc
	// open is set once the self-test, whose attempts nobody is asked about, is over.
	open        atomic.Bool
	proxyPort   int
	closedPorts []int // for Seatbelt
}

func newNetwork(s *Sandbox) *network {
	n := &network{s: s}
	n.life, n.close = context.WithCancel(s.life)
	return n
}

// serve starts the proxy, and returns the variables that lead commands to it.
func (n *network) serve(listener net.Listener, backend string) (env []string, err error) {
	if backend == backendSeatbelt {
		sockets, err := exec.CommandContext(n.life, "/usr/sbin/netstat", "-an", "-p", "tcp").Output()
		if err != nil {
			return nil, fmt.Errorf("listing this machine's servers: %w", err)
		}
		n.closedPorts = seatbelt.ListeningPorts(string(sockets))
		if listener, err = net.Listen("tcp4", "127.0.0.1:0"); err != nil {
			return nil, err
		}
	}
	o := proxy.Options{MayConnect: n.s.o.MayConnect, Blocked: n.refused, Getenv: n.s.cfg.Getenv, Mirrors: sync.OnceValue(n.mirrors)}
	address := "http://" + listener.Addr().String()
	if backend != backendNamespaces { // the machine's other users can reach it
		o.Password = rand.Text()
		address = "http://rein:" + o.Password + "@" + listener.Addr().String()
	}
	n.proxyPort = listener.Addr().(*net.TCPAddr).Port
	go proxy.Serve(n.life, listener, o)
	for _, pair := range [][2]string{{"http_proxy", address}, {"https_proxy", address}, {"no_proxy", "localhost,127.0.0.1,::1,0.0.0.0"}} {
		env = append(env, pair[0]+"="+pair[1], strings.ToUpper(pair[0])+"="+pair[1])
	}
	return env, nil
}

// mirrors returns the settings in which the user may have named a mirror. Those
// of the project do not count: anyone can have written them.
func (n *network) mirrors() string {
	var texts []string
	for _, pair := range n.s.ws.Env {
		for _, tool := range []string{"GO", "PIP_", "UV_", "NPM_", "YARN_", "COREPACK_", "CARGO_", "RUSTUP_", "MAVEN_", "HF_ENDPOINT"} {
			if hasPrefixFold(pair, tool) {
				texts = append(texts, pair)
			}
		}
	}
	files := []string{"/etc/pip.conf", "/etc/npmrc", filepath.Join(cmp.Or(n.s.cfg.Getenv("CARGO_HOME"), filepath.Join(n.s.ws.Home, ".cargo")), "config.toml")}
	for _, name := range []string{".npmrc", ".yarnrc", ".pip/pip.conf", ".m2/settings.xml", ".gradle/init.gradle", ".condarc", ".gemrc"} {
		files = append(files, filepath.Join(n.s.ws.Home, name))
	}
	for _, name := range []string{"go/env", "pip/pip.conf", "uv/uv.toml"} {
		files = append(files, filepath.Join(configDir(n.s), name))
	}
	for _, path := range files {
		text, _ := textfile.Read(path) // most are missing
		texts = append(texts, text)
	}
	return strings.Join(texts, "\n")
}

func (n *network) refused(address string, why error) {
	if errors.Is(why, context.Canceled) {
		return // the command has ended, and its question with it
	}
	n.s.notes.add(fmt.Sprintf("The sandbox blocked a connection to %s: %s.", address, strings.TrimSuffix(why.Error(), ".")))
}

func (n *network) blocked(what string) {
	if n.open.Load() {
		n.s.notes.add("The sandbox blocked " + clip.Line(what, 200) + ". Commands reach other hosts only through $HTTPS_PROXY, and none of this machine's sockets." + wayOut)
	}
}

// mayDial decides on a port of this machine. Nobody is asked about one that
// nothing listens on: the command is waiting for a server of its own to start.
func (n *network) mayDial(to netip.AddrPort) bool {
	if !n.open.Load() || !hostListens(to) {
		return false
	}
	err := n.s.o.MayConnect(n.life, "localhost", int(to.Port()))
	if err != nil {
		n.refused(fmt.Sprint("localhost:", to.Port()), err)
	}
	return err == nil
}

// hostListens reports whether a server on this machine may accept at an address.
func hostListens(to netip.AddrPort) bool {
	var exact string // each four bytes are written as a number
	for word := range slices.Chunk(to.Addr().AsSlice(), 4) {
		exact += fmt.Sprintf("%08X", binary.NativeEndian.Uint32(word))
	}
	tables := []string{"/proc/net/tcp6"}
	if to.Addr().Is4() {
		tables = append([]string{"/proc/net/tcp"}, tables...)
	}
	for _, table := range tables {
		text, _ := os.ReadFile(table) // a kernel without IPv6 has none
		for line := range strings.Lines(string(text)) {
			const listening = "0A"
			if f := strings.Fields(line); len(f) > 3 && f[3] == listening {
				if ip, ok := strings.CutSuffix(f[1], fmt.Sprintf(":%04X", to.Port())); ok && (strings.HasSuffix(ip, exact) || strings.Trim(ip, "0") == "") {
					return true
				}
			}
		}
	}
	return false
}
