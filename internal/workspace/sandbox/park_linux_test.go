package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"rein/internal/workspace"
)

// park parks the sandbox's helper if it will, and reports whether it has.
func park(s *Sandbox) bool {
	c := s.inside.current()
	c.park()
	c.starting.Lock()
	defer c.starting.Unlock()
	return c.parked
}

func eachBackend(t *testing.T, test func(t *testing.T, backend string)) {
	for _, backend := range []string{backendNamespaces, backendLandlock} {
		t.Run(backend, func(t *testing.T) { test(t, backend) })
	}
}

func TestAllHoldsAfterParking(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend string) {
		ws, s := open(t, backend, "mkdir ../.ssh ../.cache; echo HIDDEN | tee ../.ssh/id >../a.key; echo host >../.cache/old", Options{
			DeniedReads: func() []string { return []string{"/**/a.key"} },
			MayConnect:  func(context.Context, string, int) error { return errors.New("ASKED") },
		})
		const cache = `"${XDG_CACHE_HOME:-$HOME/.cache}"`
		scratch := "/tmp/" + filepath.Base(filepath.Dir(ws.Home)) + "-parked"
		if backend == backendLandlock { // whose /tmp is read-only
			scratch = "$TMPDIR/parked"
		}
		if out := run(t, ws, "mkdir -p "+cache+"; echo 1 >"+scratch+"; echo 2 >$TMPDIR/t; echo 3 >"+cache+"/new"); out != "" {
			t.Fatal(out)
		}
		for range 3 {
			if !park(s) {
				t.Fatal("not parked")
			}
			if out := run(t, ws, "cat "+scratch+" $TMPDIR/t "+cache+"/new; touch "+scratch+" "+cache+"/new"); out != "1\n2\n3\n" {
				t.Errorf("what commands left: %q", out)
			}
			out := run(t, ws, `cat ~/.ssh/id ~/a.key; echo x >~/outside; echo x >.git/hooks/pre-commit
				login=${http_proxy#http://}; exec 3<>/dev/tcp/127.0.0.1/${http_proxy##*:}
				printf 'CONNECT other.test:443 HTTP/1.1\r\nHost: other.test\r\nProxy-Authorization: Basic %s\r\n\r\n' "$(printf %s "${login%@*}" | base64)" >&3; head -1 <&3`)
			if notes := strings.Join(s.notes.takeUntold(), " "); strings.Contains(out, "HIDDEN") || !strings.Contains(out, " 403 ") || !strings.Contains(notes, "ASKED") {
				t.Errorf("got %q, with the notes %q", out, notes)
			}
		}
		for _, path := range []string{scratch, ws.Home + "/outside", ws.Home + "/.cache/new", ws.Root + "/.git/hooks/pre-commit"} {
			if _, err := os.Lstat(path); err == nil {
				t.Errorf("%s is on the host", path)
			}
		}
	})
}

func TestAHelperIsKeptForALiveProcess(t *testing.T) {
	ws, s := open(t, backendNamespaces, "", Options{})
	if run(t, ws, "sleep 100 >/dev/null 2>&1 &"); park(s) {
		t.Error("parked while a process lives")
	}
}

func TestANewHelperFollowsNoLinkToWrite(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend string) {
		ws, s := open(t, backend, "mkdir -p a/inner ../away/inner", Options{})
		c := s.inside.current()
		c.base.Writable = append(c.base.Writable, ws.Root+"/a/inner") // as with --add-dir
		run(t, ws, "mv a b; ln -s ~/away a")
		park(s)
		if out := run(t, ws, "echo x >~/away/inner/f && echo WRITTEN"); strings.Contains(out, "WRITTEN") {
			t.Error(out)
		}
	})
}

func TestAFailedRestartLeavesTheSandboxAsItWas(t *testing.T) {
	ws, s := open(t, backendNamespaces, "", Options{})
	run(t, ws, "echo kept >$TMPDIR/f")
	park(s)
	c := s.inside.current()
	readable := c.base.Readable
	c.base.Readable = []string{"/" + strings.Repeat("x", 5000)} // which cannot be mounted
	if _, err := ws.Run(t.Context(), workspace.Command{Args: []string{"true"}}); err == nil {
		t.Error("the command ran")
	}
	c.base.Readable = readable
	if out := run(t, ws, "cat $TMPDIR/f"); out != "kept\n" {
		t.Errorf("got %q", out)
	}
}

func TestMoreCellsThanIdleHelpersSideBySide(t *testing.T) {
	var all sync.WaitGroup
	defer all.Wait()
	for range mostIdle + 4 {
		ws, s := open(t, backendNamespaces, "", Options{})
		all.Go(func() {
			for range 5 {
				go s.inside.current().park()
				if exit, err := ws.Run(t.Context(), workspace.Command{Args: []string{"bash", "-c", "echo x >>/tmp/$(basename $TMPDIR).n"}}); err != nil || exit.Code != 0 {
					t.Error(exit, err)
				}
			}
		})
	}
}
