package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
)

// rig is a proxy for which every name leads to this machine.
type rig struct {
	url   *url.URL
	mu    sync.Mutex
	calls []string
}

func newRig(t *testing.T, allowed []string, env map[string]string, mirrors, password string) *rig {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{url: &url.URL{Scheme: "http", Host: listener.Addr().String(), User: url.UserPassword("rein", password)}}
	note := func(call string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.calls = append(r.calls, call)
	}
	go Serve(t.Context(), listener, Options{
		MayConnect: func(_ context.Context, host string, _ int) error {
			if note("ask " + host); !slices.Contains(allowed, host) {
				return errors.New("not approved")
			}
			return nil
		},
		Lookup: func(_ context.Context, _, host string) ([]netip.Addr, error) {
			note("look up " + host)
			return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
		},
		Blocked: func(string, error) { note("blocked") },
		Getenv:  func(name string) string { return env[name] }, Mirrors: func() string { return mirrors }, Password: password,
	})
	return r
}

// get returns the body, or the error, and what the proxy did meanwhile.
func (r *rig) get(address string) (body, calls string) {
	transport := &http.Transport{Proxy: http.ProxyURL(r.url), TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Get(address)
	if body = fmt.Sprint(err); err == nil {
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		body = string(text)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return body, strings.Join(r.calls, ", ")
}

func eachScheme(t *testing.T, test func(t *testing.T, at func(host string) string)) {
	for scheme, serve := range map[string]func(http.Handler) *httptest.Server{"http": httptest.NewServer, "https": httptest.NewTLSServer} {
		t.Run(scheme, func(t *testing.T) {
			server := serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				fmt.Fprint(w, "reached ", r.RequestURI, r.Header.Get("Proxy-Authorization"))
			}))
			defer server.Close()
			test(t, func(host string) string { return strings.Replace(server.URL, "127.0.0.1", host, 1) + "/a%2fb?c;d" })
		})
	}
}

func TestDecisions(t *testing.T) {
	eachScheme(t, func(t *testing.T, at func(string) string) {
		for _, c := range []struct{ host, allowed, noProxy, mirrors, calls string }{
			{"a.test", "", "", "", "ask a.test, blocked"},
			{"A.test.", "a.test", "", "", "ask a.test, look up a.test, ask localhost, blocked"},
			{"a.test", "a.test localhost", "", "", "ask a.test, look up a.test, ask localhost"},
			{"a.test", "a.test", "", "registry=" + at("a.test"), "ask a.test, look up a.test"},
			{"a.test", "a.test", "", "registry=https://a.test:1/", "ask a.test, look up a.test, ask localhost, blocked"},
			{"a.test", "a.test", ".test", "", "ask a.test, look up a.test"},
			{"a.test", "a.test", "*", "", "ask a.test, look up a.test, ask localhost, blocked"},
			{"127.0.0.1", "localhost", "", "", "ask localhost"},
			{"[::ffff:127.0.0.1]", "", "", "", "ask localhost, blocked"},
			{"0.0.0.0", "", "", "", "ask localhost, blocked"},
			{"app.localhost", "localhost", "", "", "ask localhost"},
		} {
			body, calls := newRig(t, strings.Fields(c.allowed), map[string]string{"NO_PROXY": c.noProxy}, c.mirrors, "pw").get(at(c.host))
			if calls != c.calls || (body == "reached /a%2fb?c;d") == strings.HasSuffix(c.calls, "blocked") {
				t.Errorf("%+v: %s: %s", c, calls, body)
			}
		}
	})
}

func TestUsersOwnProxy(t *testing.T) {
	eachScheme(t, func(t *testing.T, at func(string) string) {
		theirs := newRig(t, []string{"a.test", "localhost"}, nil, "", "theirs")
		body, calls := newRig(t, []string{"a.test"}, map[string]string{"ALL_PROXY": theirs.url.String()}, "", "").get(at("a.test"))
		if body != "reached /a%2fb?c;d" || calls != "ask a.test" {
			t.Errorf("%s: %s", calls, body)
		}
	})
}

func TestWrongPassword(t *testing.T) {
	eachScheme(t, func(t *testing.T, at func(string) string) {
		r := newRig(t, []string{"localhost"}, nil, "", "pw")
		r.url.User = url.UserPassword("rein", "other")
		if body, calls := r.get(at("localhost")); strings.Contains(body, "reached") || calls != "" {
			t.Errorf("%s: %s", calls, body)
		}
	})
}

func TestPrivateAddresses(t *testing.T) {
	for address, want := range map[string]bool{
		"10.1.2.3": true, "172.16.0.1": true, "192.168.1.1": true, "169.254.0.1": true, "100.64.0.1": true, "fd00::1": true,
		"fe80::1": true, "::ffff:10.0.0.1": true, "::": true, "224.0.0.1": true, "203.0.113.9": false, "2001:db8::1": false,
	} {
		if private(netip.MustParseAddr(address)) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
}

func FuzzTargetHasOneSpelling(f *testing.F) {
	for _, seed := range []string{"http://A.test.:80/", "https://[::ffff:1.2.3.4]", "http://[fe80::1%25lo]:1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		u, err := url.Parse(address)
		if err != nil {
			return
		}
		if to, err := parseTarget(u.Scheme, u); err == nil {
			if again, err := parseTarget(u.Scheme, &url.URL{Host: to.String()}); err != nil || again != to {
				t.Errorf("%v became %v, %v", to, again, err)
			}
		}
	})
}
