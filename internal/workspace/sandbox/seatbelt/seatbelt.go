// Package seatbelt writes the profile with which macOS confines a command.
package seatbelt

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Program applies a profile and then runs a command. It is not looked up in
// PATH, where a command could have put another.
const Program = "/usr/bin/sandbox-exec"

// Policy says what a command may do. Its paths are absolute and free of links.
type Policy struct {
	Writable, Readable, Hidden, Protected []string
	// ClosedPorts are those of the host's own servers. Seatbelt cannot tell them
	// from the sandbox's, so the rest of loopback is open.
	ClosedPorts []int
}

// base is what any command needs. The services are those for users and groups,
// the temporary folder, logging, preferences, file events, power and
// certificates: not the keychain, the pasteboard, name lookups or the opening of
// applications.
//
// Another process's environment, and so rein's key, can be had through
// process-info, which (deny default) leaves open, and through a sysctl that no
// name matches. Hence the explicit denial, and the list. A rule for one
// operation beats any for its family, so an exception names the same operation.
const base = `(version 1)
(deny default)
(allow process-fork process-exec)
(deny process-info*)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.") (sysctl-name-prefix "vm.") (sysctl-name-prefix "sysctl.")
  (sysctl-name-prefix "net.routetable.") (sysctl-name-prefix "security.mac.")
  (sysctl-name-prefix "kern.os") (sysctl-name-prefix "kern.max") (sysctl-name-prefix "kern.ipc.") (sysctl-name-prefix "kern.sysv.")
  (sysctl-name-prefix "kern.usrstack") (sysctl-name-prefix "kern.proc.pid.") (sysctl-name-prefix "kern.proc.pgrp.")
  (sysctl-name "kern.argmax") (sysctl-name "kern.boottime") (sysctl-name "kern.hostname") (sysctl-name "kern.ngroups")
  (sysctl-name "kern.secure_kernel") (sysctl-name "kern.version"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read)
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.logd")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.cfprefsd.daemon")
  (global-name "com.apple.cfprefsd.agent")
  (global-name "com.apple.FSEvents")
  (global-name "com.apple.PowerManagement.control")
  (global-name "com.apple.trustd.agent"))
(allow file-read*)
(deny file-read-data (regex #"^/dev/(r?disk|ttys)"))
(allow file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/ptmx") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(allow file-read-data file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
`

// Args returns the arguments with which [Program] runs command. Paths are
// passed as parameters, so that none is ever read as part of the profile.
func (p Policy) Args(command ...string) []string {
	args := []string{Program}
	var profile strings.Builder
	profile.WriteString(base)
	parameter := func(value string) string {
		name := "P" + strconv.Itoa(len(args))
		args = append(args, "-D"+name+"="+value)
		return `(param "` + name + `")`
	}
	for _, r := range p.rules() {
		fmt.Fprintf(&profile, r.form+"\n", parameter(r.path))
	}
	for _, port := range p.ClosedPorts {
		fmt.Fprintf(&profile, "(deny network-outbound (remote ip \"localhost:%d\"))\n", port)
	}
	return slices.Concat(args, []string{"-p", profile.String(), "--"}, command)
}

type rule struct{ path, form string }

// rules returns the rules about paths. Of those that match, the last one counts.
func (p Policy) rules() (rules []rule) {
	add := func(paths []string, form string) {
		for _, path := range paths {
			rules = append(rules, rule{path, form})
		}
	}
	add(p.Readable, "(allow file-read-data file-read-xattr (subpath %[1]s))\n(deny file-write* (subpath %[1]s))") // it may be in a writable folder
	add(p.Writable, "(allow file-read-data file-read-xattr file-write* (subpath %[1]s))\n"+
		"(allow network-bind network-inbound (local unix-socket (subpath %[1]s)))\n"+
		"(allow network-outbound (remote unix-socket (subpath %[1]s)))")
	add(p.Hidden, "(deny file-read-data file-read-xattr file-write* (subpath %s))") // metadata stays, or no path through it would resolve
	slices.SortStableFunc(rules, func(a, b rule) int { return len(a.path) - len(b.path) })
	add(p.Protected, "(deny file-write* (subpath %s))")

	// Rules go by path, so renaming a folder would take what is in it out from under them.
	var above []string
	for _, guarded := range slices.Concat(p.Protected, p.Hidden, p.Readable) {
		for dir := path.Dir(guarded); p.writable(dir) && !slices.Contains(above, dir); dir = path.Dir(dir) {
			above = append(above, dir)
		}
	}
	add(above, "(deny file-write-unlink (literal %s))")
	return rules
}

func (p Policy) writable(dir string) bool {
	return slices.ContainsFunc(p.Writable, func(w string) bool { return strings.HasPrefix(dir+"/", w+"/") })
}

// ListeningPorts reads the output of netstat -an -p tcp.
func ListeningPorts(netstat string) (ports []int) {
	for line := range strings.Lines(netstat) {
		// tcp4  0  0  127.0.0.1.5432  *.*  LISTEN
		if f := strings.Fields(line); len(f) >= 6 && f[5] == "LISTEN" {
			if port, err := strconv.Atoi(f[3][strings.LastIndexByte(f[3], '.')+1:]); err == nil && !slices.Contains(ports, port) {
				ports = append(ports, port)
			}
		}
	}
	return ports
}
