package seatbelt

import (
	"slices"
	"strings"
	"testing"
)

func TestProfile(t *testing.T) {
	const odd = `/Users/a/p") (allow default) ("`
	args := Policy{
		Writable: []string{odd, "/Users/a/state/cache"}, Readable: []string{"/Users/a/state/session"},
		Hidden: []string{"/Users/a/state", odd + "/.env"}, Protected: []string{odd + "/.git/hooks"}, ClosedPorts: []int{5432},
	}.Args("/bin/bash", "-c", "true")
	at := slices.Index(args, "-p")
	profile := args[at+1]
	if args[0] != Program || !slices.Equal(args[at+2:], []string{"--", "/bin/bash", "-c", "true"}) {
		t.Errorf("arguments: %q", args)
	}
	if !strings.HasPrefix(profile, "(version 1)\n(deny default)\n") || strings.Contains(profile, "/Users") || strings.Count(profile, "(") != strings.Count(profile, ")") {
		t.Errorf("profile:\n%s", profile)
	}
	for _, definition := range args[1:at] {
		name, value, _ := strings.Cut(strings.TrimPrefix(definition, "-D"), "=")
		profile = strings.ReplaceAll(profile, `(param "`+name+`")`, strings.Replace(value, odd, "PROJECT", 1))
	}
	rest := profile
	for _, rule := range []string{ // in this order, since the last match counts
		"(deny process-info*)",
		"process-info* (target same-sandbox))",
		"(allow file-read*)",
		`(deny file-read-data (regex #"^/dev/(r?disk|ttys)"))`,
		`(allow file-read-data file-write* file-ioctl (require-all (regex #"^/dev/ttys`,
		"(deny file-read-data file-read-xattr file-write* (subpath /Users/a/state))",
		"(allow file-read-data file-read-xattr file-write* (subpath /Users/a/state/cache))",
		"(allow file-read-data file-read-xattr (subpath /Users/a/state/session))",
		"file-write* (subpath PROJECT))",
		"(deny file-read-data file-read-xattr file-write* (subpath PROJECT/.env))",
		"(deny file-write* (subpath PROJECT/.git/hooks))",
		"(deny file-write-unlink (literal PROJECT/.git))",
		`(deny network-outbound (remote ip "localhost:5432"))`,
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, rule); !found {
			t.Fatalf("%s is missing or too early in:\n%s", rule, profile)
		}
	}
	if strings.Contains(profile, "(allow sysctl-read)") {
		t.Error("every sysctl is open, and with them other processes' environments")
	}
	if strings.Contains(profile, "(param") {
		t.Errorf("a parameter has no value:\n%s", profile)
	}
}

func TestListeningPorts(t *testing.T) {
	got := ListeningPorts(`Active Internet connections (including servers)
Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  192.0.2.7.50012        192.0.2.8.443          ESTABLISHED
tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN
tcp6       0      0  ::1.5432               *.*                    LISTEN
tcp46      0      0  *.8080                 *.*                    LISTEN
`)
	if !slices.Equal(got, []int{5432, 8080}) {
		t.Errorf("got %v", got)
	}
}

func FuzzListeningPorts(f *testing.F) {
	f.Add("tcp4  0  0  127.0.0.1.5432  *.*  LISTEN\n")
	f.Fuzz(func(t *testing.T, text string) {
		if ports := ListeningPorts(text); len(ports) > strings.Count(text, "LISTEN") {
			t.Errorf("got %v", ports)
		}
	})
}
