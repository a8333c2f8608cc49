package permission

import (
	"context"
	"strings"
	"testing"

	"rein/agent"
)

// expect judges calls, each a mark and a use, with | between.
func (h *home) expect(g *Gate, calls string) {
	h.Helper()
	for what := range strings.SplitSeq(calls, "|") {
		if j := g.judgeCall(h.Context(), h.use(what[2:])); mark(j.verdict()) != what[:1] {
			h.Errorf("want %s, got %s: %s", what, j.verdict(), j.why())
		}
	}
}

func TestAnUntrustedProjectCanTightenAndNothingLiftsThat(t *testing.T) {
	const lifts = `{"permissions": {"allow": ["Read(~/**)", "Edit(~/**)"], "blockReadsOutsideWorkingDirectories": false}, "sandbox": {"allowUnsandboxedCommands": true}}`
	for settings, calls := range map[string]string{
		`{}`: "y Read ../notes|y Write ../notes|y Bash make|? Outside ls|y Read a/b.pem|y Write a/b.lock|y Read data/small.csv",
		`{"permissions": {"blockReadsOutsideWorkingDirectories": true}}`:                                  "n Read ../notes|n Grep src/out|? Bash cat ../notes|y Read README.md|y Bash cat README.md >/dev/null",
		`{"permissions": {"blockWritesOutsideWorkingDirectories": true}}`:                                 "n Write ../notes|y Write f|y Read ../notes",
		`{"sandbox": {"allowUnsandboxedCommands": false}}`:                                                "n Outside ls|y Bash make",
		`{"sandbox": {"autoAllowBashIfSandboxed": false}}`:                                                "? Bash make|y Bash ls|y Bash mkdir a|y Write f",
		`{"disableAutoMode": "disable"}`:                                                                  "? Bash make|? Bash mkdir a",
		`{"sandbox": {"filesystem": {"denyRead": ["**/*.pem", "data"], "denyWrite": ["*.lock"]}}}`:        "n Read a/b.pem|n Write a/b.lock|y Read a/b.lock|? Read data/small.csv",
		`{"sandbox": {"credentials": {"files": [{"path": "data", "mode": "deny"}]}}}`:                     "? Read data/small.csv",
		`{"sandbox": {"network": {"deniedDomains": ["a.com"]}, "filesystem": {"allowRead": ["~/.ssh"]}}}`: "? Read key-link",
	} {
		h := newHome(t)
		h.put(".claude/settings.json", settings)
		h.expect(h.gate(Options{}, lifts), calls)
	}
}

func TestOnlyTheAdministratorAllows(t *testing.T) {
	h := newHome(t)
	const lock = `{"allowManagedPermissionRulesOnly": true, "sandbox": {"network": {"allowManagedDomainsOnly": true}}}`
	o := Options{Mode: "default", Allow: []string{"Bash(flag)"}, AllowNet: []string{"b.com"}}
	h.put("../.claude/settings.json", `{"permissions": {"allow": ["Bash(own)"], "deny": ["Bash(ls)"]}}`)
	h.expect(h.gate(o, lock), "y Bash flag|y Bash own")

	h.put("../managed/managed-settings.json", `{"permissions": {"allow": ["Bash(make)"]}, "sandbox": {"network": {"allowedDomains": ["a.com"]}}}`)
	h.put("../managed/managed-settings.d/10-lock.json", lock)
	h.put("../managed/managed-settings.d/.hidden.json", "not JSON")
	g := h.gate(o, "")
	g.grant("Bash(granted)")
	if err := g.AllowForTurn([]string{"Bash(skill)"}); err != nil {
		t.Fatal(err)
	}
	h.expect(g, "y Bash make|? Bash flag|? Bash own|? Bash granted|? Bash skill|n Bash ls")
	for host, want := range map[string]agent.Verdict{"a.com": agent.Allow, "b.com": agent.Deny} {
		if got := g.judgeConnection(t.Context(), newEndpoint(host, 443)).verdict(); got != want {
			t.Errorf("%s: %s", host, got)
		}
	}
	if _, notices := g.Rules(); len(notices) != 3 || g.judgeCall(t.Context(), h.use("Bash own")).cure() != nil {
		t.Errorf("a rule is offered, or not each source is named: %q", notices)
	}
}

func TestASecretIsShownOnlyToACallThatNamesIt(t *testing.T) {
	h := newHome(t)
	key := h.path("../.ssh/id_ed25519")
	for _, o := range []Options{{Allow: []string{"Read(~/.ssh)"}}, {Mode: "bypassPermissions"}} {
		g := h.gate(o, `{"permissions": {"ask": ["Read(~/.ssh/asked)"]}}`)
		h.expect(g, "y Read key-link|y Grep ../.ssh")
		for what, want := range map[string]bool{"Grep ../.ssh": true, "Grep ..": false, "Bash ls": false} {
			g.run(t.Context(), h.use(what), false, func(context.Context, *agent.Call) agent.Result {
				if g.MayRead(key) != want || g.MayRead(h.path("../.ssh/asked")) {
					t.Errorf("%+v, during %s: the key should be shown: %v; what a rule asks about, never", o, what, want)
				}
				return agent.Result{}
			})
		}
	}
}
