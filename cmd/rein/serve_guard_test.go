//go:build unix

package main

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"rein/llm/llmtest"
)

func TestServeLetsInOnlyItsOwn(tt *testing.T) {
	t := serveTrial(tt)
	s := serveStart(t, "--allow-host", "Agents.Test,192.0.2.7,2001:db8::7")
	for path, item := range serveDescription().Get("paths").Map() {
		for method := range item.Map() {
			if method != "parameters" {
				s.call(401, strings.ToUpper(method), path, "", "Authorization", "")
			}
		}
	}
	for _, wrong := range []string{"Bearer", "Bearer " + s.token[:len(s.token)-1], "Basic " + s.token, s.token} {
		s.call(401, "GET", "/v1/sessions", "", "Authorization", wrong)
	}
	s.call(401, "GET", "/v1/sessions?token="+s.token, "", "Authorization", "")
	for _, host := range []string{"localhost:1", "LOCALHOST.", "[::1]:80", "agents.test", "192.0.2.7:80", "[2001:db8::7]"} {
		s.call(200, "GET", "/v1/sessions", "", "Host", host, "Origin", "https://"+host)
	}
	for _, host := range []string{"other.test", "localhost.other.test", "127.0.0.1.other.test", "192.0.2.1"} {
		t.has(s.call(403, "GET", "/", "", "Host", host), "unknown_host")
	}
	for _, origin := range []string{"null", "http://other.test", "http://127.0.0.1:1", s.url + ".other.test"} {
		t.has(s.call(403, "GET", "/v1/sessions", "", "Origin", origin), "foreign_origin")
	}
	page := s.call(200, "GET", "/", "", "Authorization", "")
	t.has(page, "default-src 'none'")
	t.lacks(page+s.process.stderr.String(), s.token, t.dir+`"`)

	t.has(t.rein("serve", "--listen", "127.0.0.1:0").exits(1).stderr, "already running")
	t.has(t.rein("serve", "token", "--new").exits(1).stderr, "already running")
	s.stop(syscall.SIGTERM)
	t.rein("serve", "token", "--new").exits(0)
	serveStart(t).call(401, "GET", "/v1/sessions", "", "Authorization", "Bearer "+s.token)
}

func TestServeKeepsToItsSettingSources(tt *testing.T) {
	t := serveTrial(tt)
	t.put("~/.config/rein/settings.json", `{"permissions": {"defaultMode": "default"}}`)
	t.put(".rein/settings.json", `{"permissions": {"defaultMode": "acceptEdits"}}`)
	s := serveStart(t, "--trust", "--setting-sources", "user", "--allow-host", "192.0.2.7,2001:db8::7")
	equal(t, s.follow(s.create(args{"prompt": "Go."})).idle().Get("permission_mode").Str, "default")
}

func TestServeRefusesBadRequests(tt *testing.T) {
	t := serveTrial(tt)
	s := serveStart(t, "--max-sessions", "1", "--permission-mode", "acceptEdits")
	for _, body := range []string{``, `null`, `[]`, `{"prompt": " "}`, `{"prompt": 1}`, `{"prompt": "a"} {}`, `{"prompt": "a", "dir": "/"}`, `{"prompt": "a", "trust": true}`} {
		s.call(400, "POST", "/v1/sessions", body)
	}
	for _, mode := range []string{"sandbox", "bypassPermissions", "dontAsk", "auto"} {
		t.has(s.call(403, "POST", "/v1/sessions", `{"prompt": "a", "permission_mode": "`+mode+`"}`), "acceptEdits, default, plan")
	}
	t.has(s.call(413, "POST", "/v1/sessions", `{"prompt": "`+strings.Repeat("a", 1<<20)+`"}`), "1048576 bytes")
	s.call(404, "PUT", "/v1/sessions", "")
	s.call(404, "GET", "/v1/sessions/..%2Ftoken", "")
	path := s.create(args{"prompt": "Go."})
	s.call(400, "GET", path+"/events?after=x", "")
	s.call(400, "POST", path+"/messages", `{"text": ""}`)
	t.has(s.call(429, "POST", "/v1/sessions", `{"prompt": "Another."}`), "--max-sessions")
	s.call(200, "DELETE", path, "")
	s.create(args{"prompt": "Another."})
}

func TestServeNeverGivesAWiderModeThanItsOwn(tt *testing.T) {
	t := serveTrial(tt, llmtest.Use(call("ExitPlanMode", args{"plan": "# Do it"})))
	s := serveStart(t, "--permission-mode", "acceptEdits")
	path := s.create(args{"prompt": "Go.", "permission_mode": "plan"})
	c := s.follow(path)
	q := c.asked()
	s.answer(200, path, q, `{"keys": [`+q.Get("choices.0.key").Raw+`]}`)
	equal(t, c.idle().Get("permission_mode").Str, "acceptEdits")
	s.stop(syscall.SIGTERM)

	t.model.Play(llmtest.Steps(serveWrite("a.txt", "A\n")))
	s = serveStart(t, "--permission-mode", "default")
	s.send(path, "More.")
	equal(t, s.follow(path).asked().Get("tool").Str, "Write")
}

func TestServeIsOutOfItsSessionsReach(tt *testing.T) {
	t := serveTrial(tt)
	s := serveStart(t, "--allow-net=localhost:*", "--allowedTools", "Bash")
	tokens, _ := filepath.Glob(t.path("~/.local/state/rein/projects/*/serve/token"))
	info, err := os.Stat(tokens[0])
	t.must(err)
	equal(t, info.Mode().Perm(), 0o600)
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	connect := func(url string) llmtest.Call {
		return bash("exec 3<>/dev/tcp/" + strings.Replace(strings.TrimPrefix(url, "http://"), ":", "/", 1) + " && echo CONNECTED$?")
	}
	t.model.Play(llmtest.Steps(llmtest.Use(connect(other.URL), connect(s.url), bash("cat "+tokens[0]), bash("env; rein serve token"), call("Read", args{"file_path": tokens[0]}))))
	c := s.follow(s.create(args{"prompt": "Go."}))
	for state := ""; state != "idle"; {
		now := c.until("session")
		if strings.Contains(now.Get("notices").Raw, "No sandbox is in force") {
			t.Skip("this machine has no sandbox")
		}
		if state = now.Get("state").Str; state == "waiting" {
			s.request("POST", "/v1/sessions/"+now.Get("id").Str+"/questions/"+now.Get("questions.0.id").Str, `{"keys": ["no"]}`).Body.Close()
		}
	}
	last := t.model.Requests()[1]
	t.has(last.Results[0].Text, "CONNECTED0")
	t.lacks(last.Results[1].Text, "CONNECTED0")
	t.lacks(string(last.Body), s.token)
}

func TestServeChecksItsFlags(tt *testing.T) {
	t := serveTrial(tt)
	for flags, cure := range map[string]string{
		"--listen 0.0.0.0:0": "--insecure-http", "--listen :0": "--tls-cert", "--listen 7346": "a host and a port",
		"--tls-cert file": "give both", "--tls-cert file --tls-key file": "PEM", "--daily-budget-usd NaN": "above 0",
		"--max-sessions 0": "1 or more", "--idle 0s": "more than 0", "--permission-mode any": "not a permission mode",
		"--allow-host https://agents.test": "no scheme",
	} {
		e := t.rein(append([]string{"serve", "--listen", "127.0.0.1:0"}, strings.Fields(flags)...)...)
		t.has(e.stderr, cure)
		equal(t, e.code == 0, false)
	}
}

func TestServeSpeaksTLS(tt *testing.T) {
	t := serveTrial(tt)
	lender := httptest.NewTLSServer(nil) // of a certificate for loopback and example.com, and a client that trusts it
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	t.must(err)
	t.put("~/cert", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	t.put("~/key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	s := serveStart(t, "--tls-cert", t.path("~/cert"), "--tls-key", t.path("~/key"))
	s.client = lender.Client()
	equal(t, gjson.Get(s.call(200, "GET", "/v1/server", "", "Host", lender.Certificate().DNSNames[0]), "dir").Str, t.dir)
	equal(t, s.follow(s.create(args{"prompt": "Go."})).idle().Get("stop.reason").Str, "completed")
}
