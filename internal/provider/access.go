package provider

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// access is where a provider is served for this user, and with what key.
type access struct {
	url, key string
	// urlName and keyName say where the user sets those.
	urlName, keyName string
	moved            bool // the address is not the preset's own
	inKeyring        bool // the key has yet to be fetched
	loggedIn         bool
	bearerOnly       bool
	header           http.Header
}

func (a access) hasKey() bool { return a.key != "" || a.inKeyring }

// host names the server without any credentials that its URL may hold.
func (a access) host() string { return hostOf(a.url) }

func hostOf(address string) string {
	if u, err := url.Parse(address); err == nil {
		return strings.ToLower(u.Host)
	}
	return ""
}

// onThisMachine reports whether asking the server costs next to no time.
func (a access) onThisMachine() bool {
	name := (&url.URL{Host: a.host()}).Hostname()
	return name == "localhost" || net.ParseIP(name).IsLoopback()
}

// access settles the address and the key. It runs nothing and asks no server.
func (s *Set) access(p *Provider) access {
	a := s.fromEnvironment(p)
	login, ok := s.logins.Providers[p.Name]
	// A stored key is for the address at which it was tested, and a variable's
	// key is for the address that the variables and settings give.
	if ok && (login.BaseURL == a.url && a.key == "" || login.BaseURL != a.url && !a.moved) {
		a.use(p, login)
	}
	return a
}

func (a *access) use(p *Provider, login Login) {
	if login.BaseURL != a.url {
		a.url, a.urlName, a.moved = login.BaseURL, "the address given to rein login "+p.Name, true
		a.header = headersOf(p) // without those from the environment, which may hold keys
	}
	a.key, a.inKeyring, a.keyName, a.loggedIn = login.Key, login.InKeyring, "the key given to rein login "+p.Name, true
}

func headersOf(p *Provider) http.Header {
	header := http.Header{}
	for name, value := range p.Headers {
		header.Set(name, value)
	}
	return header
}

func (s *Set) fromEnvironment(p *Provider) access {
	env := s.cfg.Getenv
	a := access{url: p.BaseURL, urlName: "providers." + p.Name + ".baseUrl in the settings", keyName: cmp.Or(p.KeyEnv, "rein login "+p.Name), header: headersOf(p)}
	given, port := env(p.BaseURLEnv), env(p.PortEnv)
	if p.BaseURLEnv != "" && (given != "" || p.BaseURL == p.ownURL) {
		a.url, a.urlName = cmp.Or(given, a.url), p.BaseURLEnv
	}
	if p.Local {
		a.url = localURL(given, port, p.BaseURL)
	}
	a.moved = hostOf(a.url) != hostOf(p.ownURL) || p.Local && given+port != ""
	// Anything may be listening on a local server's usual port. And a key that
	// the settings give to another server is not also for the preset that shares its variable.
	if a.moved || !p.Local && (!s.claimed[p.KeyEnv] || s.custom[p.Name] != nil) {
		a.key = env(p.KeyEnv)
	}
	if p.Name == anthropicName {
		// With both set, the token is the gateway's, and the key must not go there.
		if token := env("ANTHROPIC_AUTH_TOKEN"); token != "" && (given != "" || a.key == "") {
			a.key, a.keyName, a.bearerOnly = token, "ANTHROPIC_AUTH_TOKEN", true
		}
		for line := range strings.Lines(env("ANTHROPIC_CUSTOM_HEADERS")) {
			if name, value, ok := strings.Cut(line, ":"); ok {
				a.header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
			}
		}
	}
	return a
}

// localURL reads an address as local servers' own variables have it: a URL, or
// a host to listen on, with or without a port. usual has what is left out.
func localURL(given, port, usual string) string {
	u, err := url.Parse(usual)
	if err != nil || strings.Contains(given, "://") || given+port == "" {
		return cmp.Or(given, usual)
	}
	host, ownPort, err := net.SplitHostPort(strings.TrimRight(given, "/"))
	if err != nil {
		host = strings.Trim(given, "[]/")
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = u.Hostname()
	}
	u.Host = net.JoinHostPort(host, cmp.Or(ownPort, port, u.Port()))
	return u.String()
}

// needsKey reports whether p is of no use without a key. Servers that stand in
// for OpenAI's often need none.
func needsKey(p *Provider, a access) bool {
	return p.KeyEnv != "" && !p.Local && !a.loggedIn && (!a.moved || p.KeyEnv != "OPENAI_API_KEY")
}
