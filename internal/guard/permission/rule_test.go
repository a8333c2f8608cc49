package permission

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"pgregory.net/rapid"

	"rein/agent"
	"rein/internal/cmdline"
	"rein/internal/proptest"
	"rein/internal/textfile"
)

// use makes a call from a few words: a tool, then a command, a path, a host or its input.
func (h *home) use(what string) *agent.Call {
	tool, rest, _ := strings.Cut(what, " ")
	call := &agent.Call{Tool: &agent.Tool{Name: tool}, Input: json.RawMessage("{}")}
	path := []string{h.path(rest)}
	if filepath.IsAbs(rest) {
		path = []string{rest}
	}
	switch tool {
	case "Bash":
		call.Effects = agent.Effects{Command: rest, Dir: h.project}
	case "Outside":
		call.Tool.Name, call.Effects = "Bash", agent.Effects{Command: rest, Dir: h.project, Unconfined: true}
	case "Read", "Grep":
		call.Effects = agent.Effects{Reads: path, ReadOnly: true}
	case "Write":
		call.Effects = agent.Effects{Writes: path}
	case "WebFetch":
		call.Effects = agent.Effects{Hosts: []string{rest}, ReadOnly: true}
	case "Agent":
		call.Input, call.Effects = json.RawMessage(rest), agent.Effects{ReadOnly: true}
	}
	return call
}

func TestRulesAndModes(t *testing.T) {
	h := newHome(t)
	for _, c := range []struct {
		mode, permissions string
		noSandbox         bool
		advice            agent.Verdict
		calls             string // each a mark and a use, with | between
	}{
		{calls: "y Read README.md|y Read ../notes|? Read ../.ssh/id_ed25519|? Read key-link|? Read src/out/.ssh/x|? Read /proc/1/environ|" +
			"y Write src/new.py|? Write ../notes|? Write src/out/notes|? Write .git/config|? Write sub/.Claude/x|? Write data/dump.sql|" +
			"? Outside ls|? WebFetch a.com|? mcp__a__b|y Agent {}"},
		{mode: "manual", calls: "y Bash ls|? Bash ls && rm f|? Bash echo x > f|? Bash make|? Write f|y Read README.md"},
		{mode: "acceptEdits", calls: "y Write f|y Bash mkdir a && cp README.md a|y Bash echo x > f|? Bash touch ../f|? Bash rm $f|? Bash make|? Bash rm -r data|? Write ../f"},
		{mode: "plan", permissions: `"allow": ["Bash", "Edit", "mcp__a"]`, advice: agent.Allow, calls: "y Read README.md|n Write f|n Bash make|n mcp__a__b"},
		{mode: "bypassPermissions", permissions: `"deny": ["Bash(curl *)", "Read(.env)"], "ask": ["Bash(make *)"]`,
			calls: "y Outside git push|y Write ../f|y Read key-link|y mcp__a__b|n Bash curl|? Bash make|n Read env-link|n Bash grep -r KEY src|y Bash grep -r KEY data|? Bash cat $f"},
		{mode: "default", permissions: `"allow": ["Bash(cd *)", "Bash(git *)", "Bash(npm test:*)", "Bash(make)", "Bash(find *)", "Edit(/src/**)"]`,
			calls: "y Bash cd sub && git status|y Bash git push|? Bash git status && rm f|? Bash git log $(rm f)|? Bash git log > f|y Bash git log > src/f|" +
				"y Bash CI=1 timeout 9 npm test|? Bash LD_PRELOAD=x npm test|? Bash sudo npm test|? Bash ./npm test|y Bash bash -c 'npm test'|? Bash npm testing|" +
				"y Bash /usr/bin/make|? Bash make all|? Bash find . -delete|? Bash find . -exec rm {} +|y Write src/a/b|? Write vendor/src/a|? Write src/out/f|? Outside make"},
		{permissions: `"allow": ["Bash(rm *)"], "ask": ["Bash(rm -r *)"], "deny": ["bash( rm -r src )"]`, calls: "y Bash rm data/dump.sql|? Bash rm -r a|n Bash rm -r src"},
		{permissions: `"allow": ["Read", "Edit", "Read(~/**)", "Edit(**)"]`, calls: "? Read key-link|? Write .git/config|? Write ../.config/rein/settings.json|y Write ../notes"},
		{permissions: `"allow": ["Read(~/.ssh/**)", "Edit(.git/hooks/*)", "Edit(.mcp.json)", "Edit(src/out/**)"]`,
			calls: "y Write .mcp.json|? Write ../notes|y Read key-link|? Write key-link|y Write .git/hooks/a|? Write .git/config"},
		{permissions: `"allow": ["Bash"]`, noSandbox: true, calls: "y Bash make > f|? Bash cat key-link"},
		{permissions: `"deny": ["Read(*.key)", "Read(!test.key)", "Read(secrets/**)", "Read(!a.txt)", "Write(./README.md)", "Read(` + h.dir + `/notes)"]`,
			calls: "n Read a/b.key|y Read a/test.key|y Read ../b.key|n Grep a/secrets|n Read secrets/a.txt|n Write b.key|n Write README.md|y Read README.md|y Write src/README.md|n Read ../notes"},
		{permissions: `"deny": ["Read(data-link/**)"], "ask": ["Read(./src)"]`, calls: "n Read data-link/small.csv|? Read src/app.py"},
		{permissions: `"allow": ["mcp__a", "mcp__b__get_*", "*"], "deny": ["mcp__*__drop"]`, calls: "y mcp__a__x|? mcp__ab__x|y mcp__b__get_x|? mcp__b__set|n mcp__a__drop"},
		{permissions: `"allow": ["WebFetch(domain:*.a.com)", "WebFetch(domain:b.*)", "Net(c.com)"], "deny": ["WebFetch(domain:X.a.com)"]`,
			calls: "y WebFetch p.q.a.com|? WebFetch a.com|? WebFetch evila.com|y WebFetch b.org|? WebFetch b.evil.com|n WebFetch x.a.com.|? WebFetch c.com"},
		{permissions: `"deny": ["Task(Explore)", "Agent(model: op*)"]`, calls: `n Agent {"subagent_type":"Explore"}|n Agent {"model":"opus"}|y Agent {"model":"haiku"}`},
		{permissions: `"deny": ["Bash(curl *)"], "ask": ["Bash(make)"]`, advice: agent.Allow, calls: "y Bash git push|n Bash curl|? Bash make|? Bash $x|? Outside ls"},
		{permissions: `"allow": ["Bash"], "deny": ["Bash(curl *)"]`, advice: agent.Ask, calls: "? Bash ls|n Bash curl"},
	} {
		g := h.gate(Options{Mode: c.mode, Confined: func(context.Context) bool { return !c.noSandbox }}, `{"permissions": {`+c.permissions+`}}`)
		for what := range strings.SplitSeq(c.calls, "|") {
			call := h.use(what[2:])
			call.Advice.Verdict = c.advice
			if j := g.judgeCall(t.Context(), call); mark(j.verdict()) != what[:1] {
				t.Errorf("%s with %s: want %s, got %s: %s", c.mode, c.permissions, what, j.verdict(), j.why())
			}
		}
	}
}

func TestSandboxIsNotWaitedForInVain(t *testing.T) {
	h := newHome(t)
	g := h.gate(Options{Allow: []string{"Bash(make)"}, Confined: func(context.Context) bool { t.Error("asked"); return true }}, "")
	for _, what := range []string{"Bash ls src && cat README.md", "Bash make", "Bash git push", "Read README.md", "Write f"} {
		g.judgeCall(t.Context(), h.use(what))
	}
}

func TestWhatOthersAsk(t *testing.T) {
	h := newHome(t)
	g := h.gate(Options{Deny: []string{"Edit, mcp__a Bash(a, b)", "Read(.env),Read(~/notes) Read(./a [1]/**)"}}, "")
	for tool, want := range map[string]bool{"Edit": true, "Write": true, "mcp__a__x": true, "Bash": false, "Read": false} {
		if g.Removes(tool) != want {
			t.Errorf("Removes(%s) is not %v", tool, want)
		}
	}
	for name, want := range map[string]bool{"README.md": true, "src/.env": false, "../notes": false, "a 1": false, "../.env": true} {
		masked := slices.ContainsFunc(g.DeniedReads(), func(p string) bool { return doublestar.MatchUnvalidated(p, filepath.ToSlash(h.path(name))) })
		if g.MayRead(h.path(name)) != want || masked == want {
			t.Errorf("%s: readable should be %v, with %q denied", name, want, g.DeniedReads())
		}
	}
	for _, c := range [][3]string{
		{"Bash(git *)", "Bash make && git push", "y"}, {"Bash(git *)", "Bash make", ""}, {"Bash(git *)", "Bash $x", "y"}, {"Bash", "Read f", ""},
		{"Edit(*.py)", "Write src/app.py", "y"}, {"Edit(*.py)", "Write ../f", ""}, {"Edit(*.py)", "Bash rm a.py", "y"},
		{"Read(*.py)", "Bash cat src/app.py", "y"}, {"Edit(*.py)", "Bash cat src/app.py", ""},
	} {
		if got, err := g.Matches(c[0], h.use(c[1])); err != nil || got != (c[2] == "y") {
			t.Errorf("%q: got %v, %v", c, got, err)
		}
	}
}

func TestDeniedWritesAreThoseWithoutExceptions(t *testing.T) {
	h := newHome(t)
	g := h.gate(Options{Deny: []string{"Edit(*.csv) Edit(!small.csv) Edit(./src/gen/**) Read(.env)"}}, "")
	if got := g.DeniedWrites(); !slices.Equal(got, []string{escapeGlob(h.path("src/gen")), escapeGlob(g.cfg.Worktrees()) + "/*/src/gen"}) {
		t.Errorf("got %q", got)
	}
}

func TestBadSettings(t *testing.T) {
	h := newHome(t)
	for _, rule := range []string{"Bash(ls", "Bash()", "(ls)", "git push", "Read([a)", "WebFetch(a.com)", "Net(https://a.com)", "Net(a.com:0)"} {
		if _, err := h.open(Options{}, `{"permissions": {"deny": ["`+rule+`"]}}`); err == nil || !strings.Contains(err.Error(), "--settings: the deny rule") {
			t.Errorf("%s: %v", rule, err)
		}
		if rules, notices := h.gate(Options{}, `{"permissions": {"allow": ["`+rule+`"]}}`).Rules(); len(rules) != 0 || len(notices) != 1 {
			t.Errorf("%s: %v, %q", rule, rules, notices)
		}
	}
	for mode, settings := range map[string]string{"yolo": "", "bypassPermissions": `{"permissions": {"disableBypassPermissionsMode": "disable"}}`} {
		if _, err := h.open(Options{Mode: mode}, settings); err == nil {
			t.Errorf("%s was accepted", mode)
		}
	}
}

func TestChangingMode(t *testing.T) {
	h := newHome(t)
	g := h.gate(Options{Mode: "default"}, "")
	if g.SetMode(Bypass) == nil || g.SetMode("yolo") == nil || g.SetMode(Plan) != nil || g.LeavePlan() != nil || g.Mode() != Default {
		t.Errorf("it ended in %s", g.Mode())
	}
	g = h.gate(Options{Mode: "bypassPermissions"}, "")
	if err := g.SetMode(Sandbox); err != nil || g.judgeCall(t.Context(), h.use("Bash make")).verdict() != agent.Ask {
		t.Errorf("a run that began without a sandbox must ask: %v", err)
	}
}

func TestHosts(t *testing.T) {
	h := newHome(t)
	h.put("../.npmrc", "\ufeffregistry=https://user:word@npm.corp.example/\r\nproxy=http://proxy.example:3128\r\n;registry=https://old.example\r\n")
	h.put("../.config/pip/pip.conf", "[global]\nextra-index-url =\n  http://pip.example:8080/simple\n")
	h.put("../.cargo/config.toml", "[source.m]\nregistry = \"sparse+https://cargo.example/index/\"\n")
	h.put(".npmrc", "registry=https://project.example/\n")
	h.env = []string{"GOPROXY=https://go.example,direct"}
	for _, c := range []struct{ flag, settings, hosts string }{
		{hosts: "? pypi.org:443|? localhost:80|n a*.com:443"},
		{flag: "registries", hosts: "y pypi.org:443|? pypi.org:22|y goproxy.cn:443|y npm.corp.example:443|y pip.example:8080|? pip.example:443|y cargo.example:443|" +
			"y go.example:443|? proxy.example:3128|? old.example:443|? project.example:443|? github.com:443"},
		{flag: "localhost:5432", hosts: "y localhost:5432|y 127.0.0.1:5432|? localhost:22"},
		{flag: "localhost", hosts: "? localhost:22"},
		{flag: "*", settings: `{"sandbox": {"network": {"deniedDomains": ["*.bad.example"]}}}`, hosts: "y a.example:22|n x.BAD.example.:443|? localhost:80|? 192.0.2.1:80"},
		{settings: `{"sandbox": {"network": {"allowedDomains": ["a.example"]}}, "permissions": {"allow": ["WebFetch", "WebFetch(domain:b.example)", "WebFetch(domain:localhost)"]}}`,
			hosts: "y a.example:443|y b.example:443|? c.example:443|? localhost:80"},
	} {
		g := h.gate(Options{AllowNet: []string{c.flag}}, c.settings)
		for what := range strings.SplitSeq(c.hosts, "|") {
			host, port, _ := strings.Cut(what[2:], ":")
			var number int
			_ = json.Unmarshal([]byte(port), &number)
			if j := g.judgeConnection(t.Context(), newEndpoint(host, number)); mark(j.verdict()) != what[:1] {
				t.Errorf("%s%s: want %s, got %s", c.flag, c.settings, what, j.verdict())
			}
		}
	}
}

// If a command matches a rule, hiding any of its text leaves it a possible match.
func TestUnknownTextMayMatch(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[ab *]{1,6}`).Draw(t, "pattern")
		command := strings.ReplaceAll(pattern, "*", rapid.StringMatching(`[ab ]{0,3}`).Draw(t, "filling"))
		from := rapid.IntRange(0, len(command)).Draw(t, "from")
		hidden := command[:from] + cmdline.Unknown + command[rapid.IntRange(from, len(command)).Draw(t, "to"):]
		if w := parseWildcard(pattern); !w.matches(command) || !w.mayMatch(hidden) {
			t.Fatalf("%q misses %q or %q", pattern, command, hidden)
		}
	})
}

func FuzzRule(f *testing.F) {
	h := newHome(f)
	for _, seed := range []string{"Bash(git * x:*)", "Read(!~/a/**/[b])", "Net([::1]:80) WebFetch(domain:*.a)", "mcp__a__*,Agent(a:b)", `Edit(/a\*)`} {
		f.Add(seed)
	}
	g := h.gate(Options{}, "")
	f.Fuzz(func(t *testing.T, text string) {
		for _, rule := range textfile.Words(text) {
			for _, what := range []string{"Bash git $x", "Write f", "WebFetch a.com", `Agent {"a":1}`} {
				_, _ = g.Matches(rule, h.use(what)) // it must not panic
			}
		}
		if command := strings.TrimSpace(text); command != "" && len(text) <= maxOffered {
			r, err := g.parseRule(Rule{agent.Allow, exactly(text), ""}, "")
			if err != nil || !slices.Equal(r.pattern, wildcard{command}) {
				t.Errorf("%q does not stand for itself alone: %v", text, err)
			}
		}
	})
}
