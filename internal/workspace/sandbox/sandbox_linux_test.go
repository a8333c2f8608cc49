package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rein/internal/config"
	"rein/internal/workspace"
)

// open returns a workspace in a new home, which prepare may fill first. It
// skips the test if the back end does not work here; the tests in cmd/rein
// check that it does wherever the kernel allows.
func open(t testing.TB, backend, prepare string, o Options) (*workspace.Workspace, *Sandbox) {
	t.Helper()
	home := workspace.Real(t.TempDir())
	env := []string{"HOME=" + home, "PATH=/usr/bin:/bin"}
	if out := run(t, workspace.New(home, home, home, env), "mkdir project; cd project; git init -q; "+prepare); out != "" {
		t.Fatal(out)
	}
	cfg, err := config.Load(config.Options{Dir: filepath.Join(home, "project"), Env: env, Settings: `{"sandbox": {"backend": "` + backend + `"}}`})
	if err != nil {
		t.Fatal(err)
	}
	ws := cfg.Workspace()
	if ws.Boundary, err = cfg.Boundary(nil); err != nil {
		t.Fatal(err)
	}
	s, err := New(cfg, ws, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { ws.Close(); _ = workspace.RemoveTree(home) })
	if c, err := s.inside.ready(t.Context()); err != nil || c.backend != backend {
		t.Skip(err, c.why)
	}
	return ws, s
}

func run(t testing.TB, ws *workspace.Workspace, script string) string {
	t.Helper()
	var out bytes.Buffer
	if _, err := ws.Run(t.Context(), workspace.Command{Args: []string{"bash", "-c", script}, Stdout: &out, Stderr: &out}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestDeniedReadsHoldForCommands(t *testing.T) {
	for _, backend := range []string{backendNamespaces, backendLandlock} {
		t.Run(backend, func(t *testing.T) {
			o := Options{DeniedReads: func() []string { return []string{"/**/*.key", "/**/vault/**"} }}
			ws, s := open(t, backend, "mkdir -p ../a/b ../vault; echo HIDDEN | tee ../a/b/c.key > ../vault/x; echo shown > ../a/b/d", o)
			if out := run(t, ws, "cat ../a/b/* ../vault/x"); strings.Contains(out, "HIDDEN") || !strings.Contains(out, "shown") || !s.InForce(t.Context()) {
				t.Errorf("outside the project: %q, in force: %v", out, s.InForce(t.Context()))
			}
			if err := os.WriteFile(filepath.Join(ws.Root, "new.key"), []byte("HIDDEN"), 0o600); err != nil {
				t.Fatal(err)
			}
			if hidden := !strings.Contains(run(t, ws, "cat new.key"), "HIDDEN"); hidden != (backend == backendNamespaces) || s.InForce(t.Context()) != hidden {
				t.Errorf("in the project: hidden %v, in force %v", hidden, s.InForce(t.Context()))
			}
		})
	}
}

func TestDeniedWritesHoldForCommands(t *testing.T) {
	o := Options{DeniedWrites: func() []string { return []string{"/**/*.lock", "/**/gen"} }}
	ws, _ := open(t, backendNamespaces, "mkdir -p a/gen; echo old | tee a/x.lock a/gen/y > a/free", o)
	out := run(t, ws, "{ for f in a/x.lock a/gen/y a/gen/z a/free; do echo new > $f; done; rm a/x.lock; } 2>/dev/null; cat a/x.lock a/gen/* a/free")
	if out != "old\nold\nnew\n" {
		t.Errorf("got %q", out)
	}
}

func TestAStartThatFailsIsAnError(t *testing.T) {
	ws, _ := open(t, backendNone, "", Options{})
	_, err := ws.Run(t.Context(), workspace.Command{Args: []string{"true"}, Dir: "/missing"})
	if err == nil || !strings.Contains(err.Error(), "/missing") {
		t.Errorf("got %v", err)
	}
}

func TestAHelperThatHasEndedIsReplaced(t *testing.T) {
	ws, s := open(t, backendNamespaces, "", Options{})
	s.inside.current().helper.Close()
	if out := run(t, ws, "echo again"); out != "again\n" || !s.InForce(t.Context()) {
		t.Errorf("got %q", out)
	}
}

func BenchmarkCommand(b *testing.B) {
	const large = "mkdir d{1..1200}; for d in d*; do for f in {1..10}; do : > $d/$f; done; done"
	for size, prepare := range map[string]string{"small": "mkdir ../.ssh ../.cache", "12000 files": large} {
		for _, backend := range []string{"host", backendNone, backendNamespaces, backendLandlock} {
			b.Run(fmt.Sprint(size, "/", backend), func(b *testing.B) {
				ws, _ := open(b, strings.Replace(backend, "host", backendNone, 1), prepare, Options{})
				for b.Loop() {
					if _, err := ws.Run(b.Context(), workspace.Command{Args: []string{"true"}, Unconfined: backend == "host"}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkStartAndClose(b *testing.B) {
	for _, backend := range []string{backendNone, backendNamespaces, backendLandlock} {
		b.Run(backend, func(b *testing.B) {
			_, s := open(b, backend, "mkdir ../.ssh ../.cache", Options{})
			for b.Loop() {
				c, err := newCell(s)
				if err != nil {
					b.Fatal(err)
				}
				c.close()
			}
		})
	}
}

func BenchmarkBoundary(b *testing.B) {
	_, s := open(b, backendNone, "mkdir ../.ssh ../.cache ../.config", Options{})
	for b.Loop() {
		if _, err := s.cfg.Boundary(nil); err != nil {
			b.Fatal(err)
		}
	}
}

// stopper asks a command to stop once it has written something.
type stopper struct {
	said bytes.Buffer
	stop context.CancelCauseFunc
}

func (s *stopper) Write(p []byte) (int, error) {
	s.stop(workspace.ErrStop)
	return s.said.Write(p)
}

func TestAStoppedCommandMayTidyUpAndLeavesNothing(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend string) {
		ws, _ := open(t, backend, "mkfifo held", Options{})
		ctx, stop := context.WithCancelCause(t.Context())
		out := &stopper{stop: stop}
		const script = `trap 'echo tidied; exit' TERM; (trap '' TERM; exec 3>held; echo up; exec sleep 600 >/dev/null) & wait`
		held := make(chan error)
		go func() { _, err := os.ReadFile(ws.Root + "/held"); held <- err }() // which ends with the child
		_, err := ws.Run(ctx, workspace.Command{Args: []string{"bash", "-c", script}, Stdout: out})
		if !errors.Is(err, context.Canceled) || out.said.String() != "up\ntidied\n" || <-held != nil {
			t.Errorf("got %q, %v", &out.said, err)
		}
	})
}
