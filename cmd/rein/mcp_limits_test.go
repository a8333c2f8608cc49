//go:build unix

package main

import (
	"slices"
	"testing"

	"rein/llm/llmtest"
)

func TestMCPServerThatARoleLacksShowsNoResources(tt *testing.T) {
	t := newTrial(tt)
	t.put(".claude/agents/no-db.md", "---\ndescription: x\ndisallowedTools: Write mcp__db\n---\n")
	read := func(server string) llmtest.Call {
		return call("ReadMcpResourceTool", args{"server": server, "uri": "note://plan"})
	}
	f, e := t.withChild(args{"subagent_type": "no-db"}, mcpFlags(args{"db": mcpStdio(""), "docs": mcpStdio("")}),
		llmtest.Use(read("db"), read("docs"), call("ListMcpResourcesTool", args{})))
	e.exits(0)
	r := f.last("TASK-1").Results
	t.has(r[0].Text, "no MCP server named")
	equal(t, r[1].Text, "text of note://plan")
	t.has(r[2].Text, "docs:")
	t.lacks(r[2].Text, "db:")
	equal(t, slices.Contains(f.last("TASK-1").Tools, "Write"), false)

	t.has(t.tryWith(append(mcpFlags(args{"db": mcpStdio("")}), "--settings", `{"permissions": {"ask": ["mcp__db"]}}`), read("db"))[0].Text, "needs the user's approval")
}

func TestMCPRoleWithOneToolHearsOfItsServersFailure(tt *testing.T) {
	t := newTrial(tt)
	t.put(".claude/agents/one.md", "---\ndescription: x\ntools: mcp__s__echo\n---\n")
	f, e := t.withChild(args{"subagent_type": "one"}, mcpFlags(args{"s": mcpStdio("echo BROKEN >&2; exit 1")}), llmtest.Use(mcpSearch("echo")))
	e.exits(0)
	t.has(f.last("TASK-1").Result(), "is not available", "BROKEN")
}

func TestMCPEntryLimitsItsTools(tt *testing.T) {
	t := newTrial(tt)
	entry := mcpStdio("")
	entry["timeout"], entry["tools"] = 1000, []any{
		"*", args{"name": "pid", "permission_policy": "always_deny"}, args{"name": "env", "permission_policy": "always_allow", "org_max_permission": "ask"},
	}
	r := t.tryWith(mcpFlags(args{"s": entry}), call("mcp__s__pid", args{}), call("mcp__s__env", args{}), call("mcp__s__hang", args{}))
	t.has(r[0].Text, "no tool")
	t.has(r[1].Text, "needs the user's approval", "the ask rule mcp__s__env")
	t.has(r[2].Text, "did not answer within 1s")
}

func TestMCPDeniedServerIsNotStarted(tt *testing.T) {
	t := newTrial(tt)
	t.put(".claude/settings.json", `{"deniedMcpServers": [{"serverName": "s"}]}`)
	t.has(t.tryWith(mcpFlags(args{"s": mcpStdio("touch ran")}), mcpEcho("s"))[0].Text, "deniedMcpServers")
	equal(t, t.exists("ran"), false)
}
