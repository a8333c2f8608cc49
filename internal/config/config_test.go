package config

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// load returns the configuration of a project with these files.
func load(t *testing.T, files map[string]string) *Config {
	t.Helper()
	home := t.TempDir()
	for name, text := range files {
		if err := WritePrivate(filepath.Join(home, "project", name), []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	c, err := Load(Options{Dir: filepath.Join(home, "project"), Env: []string{"HOME=" + home}, ManagedDir: filepath.Join(home, "managed")})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestOnlyWhatLoosensNeedsTrust(t *testing.T) {
	c := load(t, map[string]string{".claude/settings.json": `{"$schema": "x", "availableModels": [], "strictPluginOnlyCustomization": false, "Sandbox": {
		"enabled": false, "failIfUnavailable": false, "allowUnsandboxedCommands": false, "network": {"deniedDomains": ["a"], "allowedDomains": ["b"]}}}`})
	const file = ".claude/settings.json: "
	if got := c.Untrusted(); !slices.Equal(got, []string{file + "sandbox.enabled", file + "sandbox.failifunavailable", file + "sandbox.network.alloweddomains"}) {
		t.Errorf("untrusted: %q", got)
	}
	var left json.RawMessage
	if err := c.Get("sandbox", &left); err != nil || string(left) != `{"allowunsandboxedcommands":false,"network":{"denieddomains":["a"]}}` {
		t.Errorf("in effect: %s, %v", left, err)
	}
	if len(c.Unheeded) != 1 || !strings.Contains(c.Unheeded[0], "availableModels") {
		t.Errorf("unheeded: %q", c.Unheeded)
	}
}

func TestRememberKeepsWhatTheUserHasAdded(t *testing.T) {
	c := load(t, map[string]string{"README.md": ""})
	err := WritePrivate(c.savedSettings(), []byte("\uFEFF"+`{"$schema": "s", "Permissions": {"Allow": ["a"], "defaultMode": "plan"}}`))
	if err := cmp.Or(err, c.Remember("b"), c.Remember("a")); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(c.savedSettings())
	if got := strings.Join(strings.Fields(string(text)), ""); got != `{"$schema":"s","permissions":{"allow":["a","b"],"defaultMode":"plan"}}` {
		t.Error(got)
	}
}

func TestDotenvCannotSwell(t *testing.T) {
	c := load(t, map[string]string{".env": "A=ab\n" + strings.Repeat("A=$A$A\n", 80) + strings.Repeat("MODEL_ID=${A}\n", 20_000)})
	if len(c.Grants) != 1 || !strings.Contains(c.Grants[0].Text, "cannot be read: line 82") {
		t.Errorf("%.200v", c.Grants)
	}
}

func FuzzDotenv(f *testing.F) {
	f.Add("A='x y'\nexport B=\"$A/${A}\"\nMODEL_ID=${B}z # note\n")
	f.Fuzz(func(t *testing.T, text string) {
		values, _ := new(environment).ownVariables(text)
		for name, value := range values {
			if !isOwnSecret(name) && !slices.Contains(ownSettings, name) || value == "" || len(value) > maxCopied+maxDotenvLine {
				t.Errorf("%s=%.100q", name, value)
			}
		}
	})
}

func TestMatchesURL(t *testing.T) {
	for line := range strings.Lines(`y https://a.com/* https://A.com.:443/x/y?z
		y https://a.com https://a.com/x
		y https://a.com/mcp https://a.com/mcp/?key=1
		y https://*.a.com/* https://b.c.a.com
		y *://a.com/* http://a.com/x
		y http://localhost:*/* http://localhost:81/x
		y http://[::1]/* http://[::1]:80/
		y * https://a.com:8/x
		n https://*.a.com/* https://evil.com/.a.com/
		n https://*.a.com/* https://evil.com?.a.com/
		n https://a.com/* https://a.com@evil.com/
		n https://a.com/* https://a.com:8443/
		n https://a.com/* http://a.com/
		n https://a.com/ok/* https://a.com/ok/../admin
		n https://a.com/ok https://a.com/OK
		n https://a.com/x?a=1 https://a.com/x?a=2`) {
		if c := strings.Fields(line); MatchesURL(c[1], c[2]) != (c[0] == "y") {
			t.Errorf("want %q", c)
		}
	}
}

func FuzzMatchesURL(f *testing.F) {
	f.Add("https://b.a.com:443/x")
	f.Fuzz(func(t *testing.T, address string) {
		if u, err := url.Parse(address); MatchesURL("https://*.a.com/*", address) &&
			(err != nil || !strings.HasSuffix(strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), ".a.com")) {
			t.Errorf("%q matches", address)
		}
		MatchesURL(address, "https://a.com/x")
	})
}

func FuzzUntrustedSettings(f *testing.F) {
	f.Add(`{"env": {"A": "b"}, "Permissions": {"deny": [], "allow": ["x"]}, "sandbox": {"enabled": false, "network": {"allowedDomains": ["x"]}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		l := Layer{Scope: Project}
		var err error
		if l.values, err = members([]byte(text)); err != nil || new(Config).withholdUntrusted(&l) != nil {
			return
		}
		for key := range strings.FieldsSeq("env hooks providers permissions.allow permissions.defaultMode sandbox.enabled sandbox.network.allowedDomains") {
			var left json.RawMessage
			if l.Get(key, &left) != nil || left != nil {
				t.Errorf("%s is in effect, or cannot be read: %s", key, left)
			}
		}
	})
}

func TestAnEmptyListOfWhatHooksMayUseIsKeptOnceTrusted(t *testing.T) {
	c := load(t, map[string]string{".claude/settings.json": `{"allowedHttpHookUrls": [], "httpHookAllowedEnvVars": [], "hooks": {}}`})
	if len(c.Untrusted()) != 2 {
		t.Errorf("untrusted: %q", c.Untrusted())
	}
	c, err := Load(Options{Dir: c.Dir, Env: []string{"HOME=" + c.Home}, ManagedDir: c.ManagedDir, Trust: true})
	if err != nil {
		t.Fatal(err)
	}
	if urls, err := c.List("allowedHttpHookUrls"); urls == nil || err != nil {
		t.Errorf("any address may be used: %v", err)
	}
}
