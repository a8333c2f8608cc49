//go:build unix

package main

import (
	"bufio"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"golang.org/x/oauth2"

	"rein/internal/jsonx"
)

// mcpGuarded is the sample server behind an authorization server whose refresh
// tokens are good for one use.
type mcpGuarded struct {
	url string

	mu                         sync.Mutex
	issued                     int
	access, refresh, challenge string
}

func newMCPGuarded(t *trial) *mcpGuarded {
	g, mux, sample := new(mcpGuarded), http.NewServeMux(), mcpStreamable(true)
	answer := func(pattern string, reply func(*http.Request) (int, args)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			g.mu.Lock()
			defer g.mu.Unlock()
			status, body := reply(r)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_, _ = w.Write(jsonx.Encode(body))
		})
	}
	answer("/.well-known/oauth-protected-resource/mcp", func(*http.Request) (int, args) {
		return 200, args{"resource": g.url + "/mcp", "authorization_servers": []string{g.url}}
	})
	answer("/.well-known/oauth-authorization-server", func(*http.Request) (int, args) {
		return 200, args{"issuer": g.url, "authorization_endpoint": g.url + "/authorize", "token_endpoint": g.url + "/token",
			"registration_endpoint": g.url + "/register", "code_challenge_methods_supported": []string{"S256"}}
	})
	answer("/register", func(*http.Request) (int, args) {
		return 201, args{"client_id": "client", "token_endpoint_auth_method": "none"}
	})
	answer("/token", g.issue)
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		valid := g.access != "" && r.Header.Get("Authorization") == "Bearer "+g.access
		if g.mu.Unlock(); !valid {
			w.Header().Set("WWW-Authenticate", `Bearer scope="read"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		sample.ServeHTTP(w, r)
	})
	g.url = mcpServe(t, mux)
	return g
}

func (g *mcpGuarded) issue(r *http.Request) (int, args) {
	byCode := r.FormValue("code") == "the-code" && oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) == g.challenge
	byRefresh := r.FormValue("grant_type") == "refresh_token" && r.FormValue("refresh_token") == g.refresh
	if !byCode && !byRefresh || r.FormValue("resource") != g.url+"/mcp" {
		return 400, args{"error": "invalid_grant"}
	}
	g.issued++
	g.access, g.refresh = fmt.Sprint("access-", g.issued), fmt.Sprint("refresh-", g.issued)
	return 200, args{"access_token": g.access, "refresh_token": g.refresh, "token_type": "Bearer", "expires_in": 3600}
}

func (g *mcpGuarded) change(f func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f()
}

// logIn plays the user, who comes back from the login page in a browser, or pastes where it ended.
func (g *mcpGuarded) logIn(t *trial, paste bool, scope string) {
	p := t.command("mcp", "login", "--no-browser", "s")
	p.Stderr = nil
	printed, err := p.StderrPipe()
	t.must(err)
	typed, err := p.StdinPipe()
	t.must(err)
	t.must(p.Start())
	lines := bufio.NewScanner(printed)
	lines.Scan()
	t.has(lines.Text(), "Open this page")
	lines.Scan()
	page, err := url.Parse(lines.Text())
	t.must(err)
	asked := page.Query()
	equal(t, asked.Get("scope"), scope)
	g.change(func() { g.challenge = asked.Get("code_challenge") })
	for _, back := range []string{"?code=forged&state=other", "?code=the-code&state=" + asked.Get("state")} {
		if paste {
			fmt.Fprintln(typed, asked.Get("redirect_uri")+back)
			continue
		}
		resp, err := http.Get(asked.Get("redirect_uri") + back)
		t.must(err)
		resp.Body.Close()
	}
	t.has(p.wait().exits(0).stdout, "Logged in to s.")
}

func TestMCPLogin(tt *testing.T) {
	t := newTrial(tt)
	g, allow := newMCPGuarded(t), []string{"--allowedTools", "mcp__s"}
	echo := func() string { return t.tryWith(allow, mcpEcho("s"))[0].Text }
	t.rein("mcp", "add", "s", g.url+"/mcp").exits(0)
	t.has(echo(), "rein mcp login s")
	t.has(t.rein("mcp", "list").stdout, "s: needs-auth")

	g.logIn(t, false, "read")
	stored, err := filepath.Glob(t.path("~/.local/state/rein/mcp/logins/*.json"))
	t.must(err)
	info, err := os.Stat(stored[0])
	t.must(err)
	equal(t, info.Mode().Perm(), 0o600)
	t.has(t.get(stored[0]), "access-1")
	r := t.tryWith(allow, mcpEcho("s"), bash("cat "+stored[0]), call("Read", args{"file_path": stored[0]}))
	t.has(r[0].Text, "got ")
	t.lacks(r[1].Text+r[2].Text, "access-1")

	g.change(func() { g.access = "" })
	for _, p := range []*process{t.start("mcp", "list"), t.start("mcp", "list"), t.start("mcp", "list")} {
		t.has(p.wait().stdout, "s: connected")
	}
	g.change(func() { equal(t, g.issued, 2); g.access, g.refresh = "", "revoked" })
	t.has(echo(), "rein mcp login s")

	t.rein("mcp", "remove", "s").exits(0)
	t.rein("mcp", "add-json", "s", `{"url": "`+g.url+`/mcp", "oauth": {"scopes": "only this"}}`).exits(0)
	g.logIn(t, true, "only this")
	t.has(echo(), "got ")
	t.rein("mcp", "logout", "s").exits(0)
	t.has(echo(), "rein mcp login s")
}
