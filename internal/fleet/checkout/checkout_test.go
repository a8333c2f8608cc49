package checkout

import (
	"errors"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rein/internal/fleet/job"
)

// The keeper needs a sandbox, and is tested with package shift.

func TestFindTakesAnyNameThatTheServerHas(t *testing.T) {
	top := t.TempDir()
	env := slices.Concat([]string{"HOME=" + top, "PATH=" + os.Getenv("PATH")}, Identity)
	cmd := exec.CommandContext(t.Context(), "bash", "-ec", `git init -qb main origin; cd origin
		commit() { git commit -q --allow-empty -m $1; git rev-parse HEAD; }
		commit main; git checkout -qb side; commit side; git tag -am v1 v1
		git checkout -q --detach; commit pull; git update-ref refs/pull/7/head HEAD; git checkout -q main`)
	cmd.Dir, cmd.Env = top, env
	out, err := cmd.Output()
	program, missing := exec.LookPath("git")
	if err := errors.Join(err, missing); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(&cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + top, "GIT_HTTP_EXPORT_ALL=1"}})
	defer server.Close()

	hashes := strings.Fields(string(out))
	main, side, pull := hashes[0], hashes[1], hashes[2]
	for name, want := range map[string]string{"": main, "side": side, "v1": side, side[:10]: side, "refs/pull/7/head": pull, pull: pull, "nowhere": ""} {
		c, err := Clone(t.Context(), t.TempDir(), env, server.URL+"/origin")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := c.Find(t.Context(), name); got != want || errors.As(err, new(job.Permanent)) != (want == "") {
			t.Errorf("%q: got %q, %v", name, got, err)
		}
	}
	if _, err := Clone(t.Context(), t.TempDir(), env, filepath.Join(top, "origin")); err == nil || !strings.Contains(err.Error(), "not allowed") {
		t.Errorf("a path on the worker gave %v", err)
	}
}
