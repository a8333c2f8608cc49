//go:build unix

package main

import (
	"encoding/json"
	"net/http"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"rein/internal/jsonx"
	"rein/llm/llmtest"
)

func mcpFile(servers args) string { return string(jsonx.Encode(args{"mcpServers": servers})) }

func TestMCPProjectServersNeedTrust(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/settings.json", `{"enableAllProjectMcpServers": true, "disabledMcpjsonServers": ["off"]}`)
	old := mcpOld(mcpOldEcho, "result={}")
	t.put(".mcp.json", "\uFEFF"+mcpFile(args{"p": old, "off": old})+"\r\n")
	use := func(flags ...string) ending {
		return t.playWith(append(flags, "--allowedTools", "mcp__p"), llmtest.Use(mcpEcho("p")))
	}
	e := use()
	t.has(e.stderr, ".mcp.json: p", "rein trust")
	t.has(e.last().Result(), "no tool named")
	t.has(t.rein("mcp", "get", "p").exits(1).stderr, "rein trust")
	t.has(use("--settings", `{"enabledMcpjsonServers": ["p"]}`).last().Result(), "old ")

	t.has(t.rein("trust").exits(0).stdout, ".mcp.json: p", "starting up")
	e = use()
	t.has(e.last().Result(), "old ")
	t.has(e.last().System, "keyword: p.")
	t.has(use("--strict-mcp-config").last().Result(), "no tool named")
	if runtime.GOOS == "linux" && !strings.Contains(e.stderr, "No sandbox") {
		equal(t, t.exists("~/escaped"), false)
	}

	old["sandbox"] = false
	t.put(".mcp.json", mcpFile(args{"p": old}))
	t.has(use().last().Result(), "no tool named")
	use("--trust")
	equal(t, t.exists("~/escaped"), true)

	t.put(".mcp.json", "{\n,")
	t.has(use().stderr, ".mcp.json")
	t.has(t.run(llmtest.Steps(), "--trust").exits(1).stderr, ".mcp.json:2")
}

func TestMCPSourcesInOrder(tt *testing.T) {
	t := newTrial(tt)
	from := func(source string, names ...string) args {
		servers := args{}
		for _, name := range names {
			servers[name] = args{"type": "none", "url": source}
		}
		return servers
	}
	t.put("~/.claude.json", string(jsonx.Encode(args{"mcpServers": from("claude", "a", "b", "x"),
		"projects": args{t.dir: args{"mcpServers": from("local", "d", "e"), "disabledMcpServers": []string{"x"}}, "/other": args{"mcpServers": from("other", "y")}}})))
	t.put("~/.config/rein/settings.json", mcpFile(from("user", "b", "c")))
	t.put(".mcp.json", mcpFile(from("project", "c", "d")))
	t.put("given.json", mcpFile(from("flag", "e", "f.g", "F_g")))
	var got []string
	for line := range strings.Lines(t.rein("mcp", "list", "--json", "--trust", "--mcp-config", "given.json").exits(0).stdout) {
		var s struct{ Name, Target string }
		t.must(json.Unmarshal([]byte(line), &s))
		got = append(got, s.Name+"="+s.Target)
	}
	equal(t, strings.Join(got, " "), "F_g=flag a=claude b=user c=project d=local e=flag")
	t.has(t.playWith([]string{"--mcp-config", "given.json"}).stderr, `"f.g" is left out`)
	for given, cause := range map[string]string{"nowhere.json": "nowhere.json", `{"a": {}}`: "no servers are named", "{\n,": "line 2"} {
		t.has(t.run(llmtest.Steps(), "--mcp-config", given).exits(1).stderr, "--mcp-config", cause)
	}
}

func TestMCPKeysGoOnlyWhereTheyAreNamed(tt *testing.T) {
	t := newTrial(tt)
	t.setenv("TOKEN=a-private-token")
	var heard, strayed atomic.Value
	sample := mcpStreamable(true)
	elsewhere := mcpServe(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayed.Store(true) }))
	url := mcpServe(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		heard.Store(r.Header.Get("X-Key"))
		if to, ok := map[string]string{"/moved": "/mcp", "/away": elsewhere}[r.URL.Path]; ok {
			http.Redirect(w, r, to, http.StatusTemporaryRedirect)
		} else {
			sample.ServeHTTP(w, r)
		}
	}))
	named, headers := mcpStdio(""), args{"X-Key": "${TOKEN}"}
	named["env"] = args{"KEY": "${ANTHROPIC_API_KEY}", "LEVEL": "${UNSET:-low}", "OWN": "literal-key"}
	t.put("~/servers.json", mcpFile(args{"plain": mcpStdio(""), "named": named}))
	t.put("inside.json", mcpFile(args{"moved": args{"url": url + "/moved", "headers": headers}, "away": args{"url": url + "/away", "headers": headers}}))
	r := t.tryWith([]string{"--mcp-config", t.path("~/servers.json"), "--mcp-config", "inside.json", "--allowedTools", "mcp__plain mcp__named mcp__moved"},
		call("mcp__plain__env", args{}), call("mcp__named__env", args{}), mcpEcho("moved"), mcpEcho("away"),
		call("Read", args{"file_path": t.path("~/servers.json")}), call("Read", args{"file_path": "inside.json"}), call("Write", args{"file_path": "inside.json", "content": "{}"}))
	t.has(r[0].Text, "HOME=", "CLAUDE_PROJECT_DIR="+t.dir)
	t.lacks(r[0].Text, testKey)
	t.has(r[1].Text, "KEY="+testKey, "LEVEL=low")
	t.has(r[2].Text, "got ")
	t.has(r[3].Text, "it points on to "+elsewhere)
	equal(t, heard.Load(), any("a-private-token"))
	equal(t, strayed.Load(), nil)
	t.lacks(r[4].Text, "literal-key")
	t.has(t.get("inside.json"), "moved")
}

func TestMCPAddListRemove(tt *testing.T) {
	t := newTrial(tt)
	t.setenv("ANTHROPIC_API_KEY=")
	t.put(".mcp.json", `{"note": "kept", "mcpServers": {}}`)
	t.has(t.rein("mcp", "list").exits(0).stderr, "no MCP servers")
	added := t.rein("mcp", "add", "-e", "KEY=a=b", "s", "--", "rein", "mcp-sample-server", "-x").exits(0).stdout
	path := strings.TrimSpace(strings.TrimPrefix(added, "Added s to "))
	info, err := os.Stat(path)
	t.must(err)
	equal(t, info.Mode().Perm(), 0o600)
	t.has(t.get(path), `"KEY": "a=b"`, `"version": 1`)
	t.rein("mcp", "add", "-s", "project", "-H", "X-Key: k", "web", mcpServe(t, mcpStreamable(true))+"/?key=private").exits(0)
	t.has(t.get(".mcp.json"), `"note": "kept"`, `"X-Key": "k"`, `"type": "http"`)
	t.rein("mcp", "add-json", "-s", "user", "web", `{"command": "false"}`).exits(0)

	list := t.rein("mcp", "list").exits(0).stdout
	t.has(list, "s: connected, tools: 13, prompts: 1", "web: connected")
	t.lacks(list, "private")
	t.has(t.rein("mcp", "get", "s").exits(0).stdout, "mcp__s__echo", "/mcp__s__review <file> [focus]")
	for line, cause := range map[string]string{
		"add s true": "already", "add a__b true": "cannot name a server", "add -s all x true": "local, project or user", "add -t ws x true": "stdio, http or sse",
		"add -e KEY x true": "NAME=value", "remove web": "project and user", "remove nope": "no server named", "login s": "has no login",
	} {
		e := t.rein(append([]string{"mcp"}, strings.Fields(line)...)...)
		t.has(e.stderr, cause)
		equal(t, e.code != 0, true)
	}
	t.rein("mcp", "remove", "s").exits(0)
	t.rein("mcp", "remove", "-s", "project", "web").exits(0)
	t.has(t.rein("mcp", "list").exits(0).stdout, "web: failed: it ended with exit code 1", `"cwd": "."`)
}

// The wrapper looks for code in its folder, as npx and python -m do.
func TestMCPServerForAllProjectsRunsNoneOfTheirCode(tt *testing.T) {
	t := newTrial(tt)
	t.put("plugin.sh", `touch "$CLAUDE_PROJECT_DIR/ran"`)
	entry := mcpStdio("source ./plugin.sh")
	ran := func() bool {
		t.put("~/.claude.json", mcpFile(args{"s": entry}))
		t.has(t.tryWith([]string{"--allowedTools", "mcp__s"}, mcpEcho("s"))[0].Text, "got ")
		return t.exists("ran")
	}
	equal(t, ran(), false)
	entry["cwd"] = "."
	equal(t, ran(), true)
}

func TestMCPRelativeCommandIsFoundWhereItStarts(tt *testing.T) {
	t := newTrial(tt)
	t.sh(`mkdir sub; echo '#!/bin/sh
exec rein mcp-sample-server' | tee planted sub/server; chmod +x planted sub/server`)
	t.put("~/.claude.json", mcpFile(args{"a": args{"command": "./planted"}, "b": args{"command": "./server", "cwd": "sub"}}))
	t.has(t.rein("mcp", "list").exits(0).stdout, "a: failed", "b: connected")
}

func TestMCPTrustNamesTheVariables(tt *testing.T) {
	t := newTrial(tt)
	t.put(".mcp.json", `{"mcpServers": {"p": {"command": "true", "args": ["\u0024{\u0041NTHROPIC_API_KEY}", "${LEVEL:-low}"]}}}`)
	t.has(t.rein("trust").exits(0).stdout, "your variables ANTHROPIC_API_KEY, LEVEL")
}

func TestMCPDenyRulesMayHaveTheServersOwnSpelling(tt *testing.T) {
	t := newTrial(tt)
	servers := args{"my.db": mcpStdio(""), "s": mcpOld(`[{"name":"rows.drop"}]`, "result={}")}
	for _, r := range t.tryWith([]string{"--mcp-config", mcpFile(servers), "--allowedTools", "mcp__s mcp__my_db", "--disallowedTools", "mcp__my.db mcp__s__rows.drop"},
		mcpEcho("my_db"), call("mcp__s__rows_drop", args{})) {
		t.has(r.Text, "no tool")
	}
}
