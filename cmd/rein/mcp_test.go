//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"rein/llm/llmtest"
)

func TestMCPTransportsAndRevisions(tt *testing.T) {
	t := newTrial(tt)
	sse := mcpServe(t, sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return mcpSample() }, nil))
	servers := args{
		"stdio": mcpStdio(""), "current": args{"url": mcpServe(t, mcpStreamable(true))}, "older": args{"type": "http", "url": mcpServe(t, mcpStreamable(false))},
		"sse": args{"type": "sse", "url": sse}, "untyped": args{"url": sse},
		// It hears nothing until rein has given up on server/discover.
		"slow": mcpStdio(`if [[ ! -e once ]]; then touch once; read -r a; read -r b; read -r c; exec < <(printf '%s\n' "$a" "$b" "$c"; cat); fi`),
	}
	var calls []llmtest.Call
	for name := range servers {
		calls = append(calls, mcpEcho(name))
	}
	servers["deaf"], servers["touchy"] = mcpOld(mcpOldEcho, "continue"), mcpOld(mcpOldEcho, "exit 1")
	for i, r := range t.tryWith(mcpFlags(servers), append(calls, mcpEcho("deaf"), mcpEcho("touchy"))...) {
		if i < len(calls) {
			equal(t, calls[i].Name+" "+r.Text, calls[i].Name+` got {"say":"你好"}`)
		} else {
			t.has(r.Text, "old escaped")
		}
	}
}

func TestMCPSearchThenUse(tt *testing.T) {
	t := newTrial(tt)
	r := t.tryWith(mcpFlags(args{"s": mcpStdio("")}), mcpSearch("echo"), mcpSearch("mcp__s__"), mcpSearch("select:mcp__s__echo,mcp__s__nope"),
		llmtest.Call{Name: "UseTool", Raw: `{"name": "mcp__s__echo", "input": {"id":9007199254740993,"none":null}}`}, call("mcp__s__nope", args{}))
	t.has(r[0].Text, "through UseTool", `"name":"mcp__s__echo"`, "SAY PLEASE")
	t.lacks(r[0].Text, "<system-reminder", "</system-reminder")
	t.has(r[1].Text, "More that match", "mcp__s__pid")
	t.lacks(r[1].Text, "SAY PLEASE")
	t.has(r[2].Text, "has no tool mcp__s__nope")
	equal(t, r[3].Text, `got {"id":9007199254740993,"none":null}`)
	t.has(r[4].Text, "has no tool mcp__s__nope")
}

func TestMCPToolsPassPermissionsAndHooks(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/settings.json", `{"hooks": {"PreToolUse": [{"matcher": "mcp__s__pid", "hooks": [{"type": "command", "command": "echo not now >&2; exit 2"}]}]}}`)
	flags := mcpFlags(args{"s": mcpStdio(""), "banned": mcpStdio("touch started")})[:2]
	e := t.playWith(append(flags, "--allowedTools", "mcp__s__data mcp__s__pid", "--disallowedTools", "mcp__s__env mcp__banned mcp__s__"+mcpLongName+"2"),
		llmtest.Use(mcpEcho("s"), call("mcp__s__data", args{}), call("mcp__s__pid", args{}), call("mcp__s__env", args{}), mcpSearch("env operation")))
	r := e.last().Results
	t.has(r[0].Text, "--allowedTools 'mcp__s__echo'") // whatever its readOnlyHint says
	equal(t, r[1].Text, `{"degrees":21}`)
	t.has(r[2].Text, "not now")
	t.lacks(r[3].Text+r[4].Text, "PATH=", "Does env", mcpLongName+"2")
	t.has(r[4].Text, mcpLongName+"1")
	t.lacks(e.last().System, "banned")
	equal(t, t.exists("started"), false)
}

func TestMCPStartOrderLeavesThePromptAlone(tt *testing.T) {
	t := newTrial(tt)
	t.fifo("turn")
	var prompts []string
	for _, order := range [][2]string{{"a", "b"}, {"b", "a"}} {
		e := t.playWith(mcpFlags(args{order[0]: mcpStdio("echo > turn"), order[1]: mcpStdio("read -r < turn")}), llmtest.Use(mcpSearch("echo")))
		for _, r := range e.requests {
			var body struct{ Tools json.RawMessage }
			t.must(json.Unmarshal(r.Body, &body))
			prompts = append(prompts, r.System+string(body.Tools)+e.last().Result())
		}
	}
	t.has(prompts[0], "a, b.", "mcp__a__echo", "mcp__b__echo")
	equal(t, len(slices.Compact(prompts)), 1)
}

func TestMCPTwentyServersAddLittleAndDelayNothing(tt *testing.T) {
	t := newTrial(tt)
	bare, servers := t.play().last(), args{}
	for i := range 20 {
		servers[fmt.Sprint("a-server-with-quite-a-long-name-", i)] = args{"command": "sleep", "args": []string{"600"}}
	}
	t.setenv("MCP_TIMEOUT=600000")
	e := t.playWith(mcpFlags(servers), llmtest.Use(mcpSearch("select:AskUserQuestion")))
	if added := len(e.requests[0].Body) - len(bare.Body); added < 600 || added > 2000 {
		t.Errorf("%d bytes were added", added)
	}
	t.lacks(string(bare.Body), "MCP", "Mcp")
}

func TestMCPLongNames(tt *testing.T) {
	t := newTrial(tt)
	flags := mcpFlags(args{"s": mcpStdio("")})
	names := regexp.MustCompile(`mcp__s__an_[\w-]+`).FindAllString(t.tryWith(flags, mcpSearch("operation"))[0].Text, -1)
	if len(names) != 2 || len(names[0]) > 64 || len(names[1]) > 64 {
		t.Fatalf("names: %q", names)
	}
	r := t.tryWith(flags, call(names[0], args{}), call(names[1], args{})) // in another run
	equal(t, min(r[0].Text, r[1].Text)+" "+max(r[0].Text, r[1].Text), "first second")
}

func TestMCPOddSchemas(tt *testing.T) {
	t := newTrial(tt)
	tools := `[{"name":"any","inputSchema":{"anyOf":[{"required":["a"]},{"required":["b"]}]}},
		{"name":"all","inputSchema":{"allOf":[{"$ref":"#"}],"properties":{"a":{"pattern":"(?=x)"}}}}, {"name":"list","inputSchema":{"type":"array"}}, null]`
	e := t.playWith(mcpFlags(args{"s": mcpOld(tools, "result={}")}), llmtest.Use(mcpSearch("mcp__s__"), call("mcp__s__all", args{"a": "x"})))
	t.has(e.last().Results[0].Text, `{"anyOf":[{"required":["a"]},{"required":["b"]}],"type":"object"}`, `"allOf"`)
	t.lacks(e.last().Results[0].Text, "mcp__s__list")
	t.has(e.last().Results[1].Text, "old ")
	t.has(e.stderr, "mcp__s__list is left out")
}

func TestMCPServersThatFail(tt *testing.T) {
	t := newTrial(tt)
	t.setenv("TOKEN=a-private-token")
	e := t.playWith(mcpFlags(args{
		"good": mcpStdio(""), "missing": args{"command": "no-such-program"}, "unset": args{"url": "${NOWHERE}"}, "typed": args{"command": "x", "args": "y"},
		"dead": args{"command": "bash", "args": []string{"-c", `printf 'bad key %s \033[2J' $0 >&2; exit 7`, "${TOKEN}"}},
	}), llmtest.Use(mcpSearch("echo"), mcpEcho("dead"), mcpEcho("good")))
	causes := []string{"no-such-program", "NOWHERE is not set", "its args cannot be a JSON string", "exit code 7, and said: bad key (hidden)"}
	t.has(e.stderr, causes...)
	t.has(e.last().Results[0].Text, append(causes, "mcp__good__echo")...)
	t.has(e.last().Results[1].Text, causes[3])
	t.has(e.last().Results[2].Text, "got ")
	t.lacks(e.stderr+e.last().Result(), "a-private-token", "\x1b")
}

func TestMCPSilentServerTimesOut(tt *testing.T) {
	t := newTrial(tt)
	t.setenv("MCP_TIMEOUT=200")
	for _, r := range t.tryWith(mcpFlags(args{"s": args{"command": "sleep", "args": []string{"600"}}}), mcpSearch("echo"), mcpEcho("s")) {
		t.has(r.Text, "not ready within 200ms")
	}
}

func TestMCPStuckCallTimesOut(tt *testing.T) {
	t := newTrial(tt)
	t.setenv("MCP_TOOL_TIMEOUT=2000")
	r := t.tryWith(mcpFlags(args{"s": mcpStdio("")}), call("mcp__s__hang", args{}), mcpEcho("s"))
	t.has(r[0].Text, "did not answer within 2s")
	t.has(r[1].Text, "got ")
}

func TestMCPServerIsRestarted(tt *testing.T) {
	t := newTrial(tt)
	r := t.tryWith(mcpFlags(args{"s": mcpStdio("echo >> starts")}), call("mcp__s__crash", args{}), mcpEcho("s"), call("mcp__s__endless", args{}), mcpEcho("s"))
	t.has(r[0].Text, "exit code 3", "out of cheese", "was not sent again")
	t.has(r[2].Text, "more than 32 MiB")
	equal(t, r[1].Text+r[3].Text, strings.Repeat(`got {"say":"你好"}`, 2))
	equal(t, t.get("starts"), "\n\n\n")
}

func TestMCPForgottenSessionIsRenewed(tt *testing.T) {
	t := newTrial(tt)
	var handler atomic.Value
	handler.Store(mcpStreamable(false))
	url := mcpServe(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler.Load().(http.Handler).ServeHTTP(w, r) }))
	e := t.run(func(r *llmtest.Request) llmtest.Reply {
		if r.N == 1 {
			handler.Store(mcpStreamable(false))
		}
		return llmtest.Steps(llmtest.Use(mcpEcho("s")), llmtest.Use(mcpEcho("s")))(r)
	}, mcpFlags(args{"s": args{"url": url}})...).exits(0)
	equal(t, e.last().Result(), `got {"say":"你好"}`)
}

func TestMCPListChanges(tt *testing.T) {
	t := newTrial(tt)
	flags := mcpFlags(args{"s": mcpStdio("")})
	e := t.playWith(flags, llmtest.Use(mcpEcho("s")), llmtest.Use(call("mcp__s__grow", args{}), call("mcp__s__grown", args{})))
	equal(t, e.last().Results[1].Text, "fresh")
	t.has(e.last().Said, "New: mcp__s__grown. Gone: mcp__s__grow.")

	t.run(func(r *llmtest.Request) llmtest.Reply { // with nothing but the server's word to go by
		switch {
		case r.N == 0:
			return llmtest.Use(mcpEcho("s"))
		case r.N == 1:
			return llmtest.Use(call("mcp__s__grow", args{}))
		case r.Has("New: mcp__s__grown"):
			return llmtest.Say("done")
		}
		return llmtest.Use(bash(fmt.Sprint("echo ", r.N)))
	}, flags...).exits(0)

	t.has(t.playWith(append(mcpFlags(args{"other": mcpStdio("")}), "--continue")).last().Said, "keyword: other.")
}

func TestMCPResources(tt *testing.T) {
	t := newTrial(tt)
	read := func(uri string) llmtest.Call { return call("ReadMcpResourceTool", args{"server": "s", "uri": uri}) }
	r := t.tryWith(append(mcpFlags(args{"s": mcpStdio("")}), "--allowedTools", "ReadMcpResourceTool(s note://allowed*)"),
		read("note://plan"), read("note://made-up"), read("note://allowed"), call("ListMcpResourcesTool", args{}), mcpSearch("resources"))
	equal(t, r[0].Text, "text of note://plan")
	t.has(r[1].Text, "--allowedTools")
	equal(t, r[2].Text, "text of note://allowed")
	t.has(r[3].Text, "note://plan The plan", "note://{name}")
	t.has(r[4].Text, "ReadMcpResourceTool")
}

func TestMCPPromptsAreCommands(tt *testing.T) {
	t := newTrial(tt)
	run := func(prompt string) ending {
		t.model.Play(llmtest.Steps())
		return t.rein(append([]string{"-p", prompt}, mcpFlags(args{"s": mcpStdio("")})...)...)
	}
	t.has(run(`/mcp__s__review "a b.go" speed and size`).exits(0).last().Said, "/look at <a b.go> for <speed and size>")
	t.has(run("/mcp__s__review focus=x").exits(1).stderr, "it needs file", "<file> [focus]")
	t.has(run("/mcp__s__nope").exits(1).stderr, "no such prompt")
}

func TestMCPElicitation(tt *testing.T) {
	t := newTrial(tt)
	flags := mcpFlags(args{"new": mcpStdio(""), "old": args{"url": mcpServe(t, mcpStreamable(false))}})
	for _, r := range t.tryWith(flags, call("mcp__new__form", args{}), call("mcp__old__form", args{})) {
		equal(t, r.Text, `answered {"action":"cancel"}`)
	}
	s := tuiOpen(t, llmtest.Steps(llmtest.Use(call("mcp__new__form", args{})), llmtest.Use(call("mcp__old__form", args{}))), flags...)
	s.press("go", tuiEnter)
	for _, step := range [][2]string{{"Who goes there?", "1"}, {"new: age", "1"}, {"", "many" + tuiEnter}, {"that is no integer", "1"}, {"", "42" + tuiEnter}, {"new: tea", "3"}, {"server old has", "2"}} {
		if step[0] == "" {
			s.press(step[1])
			continue
		}
		s.see(step[0], " answers")
		s.press(step[1])
	}
	s.idle("done")
	t.has(t.model.Requests()[1].Result(), `{"action":"accept","content":{"age":42,"tea":"black"}}`)
	t.has(t.model.Requests()[2].Result(), `{"action":"decline"}`)
}

func TestMCPServersAreSharedWithSubagents(tt *testing.T) {
	t := newTrial(tt)
	var pids [2]atomic.Value
	t.run(func(r *llmtest.Request) llmtest.Reply {
		pid := llmtest.Use(call("mcp__s__pid", args{}))
		switch r.N {
		case 0:
			return llmtest.Use(call("Agent", args{"description": "ask", "prompt": "Find the pid.", "subagent_type": "general-purpose", "run_in_background": false}))
		case 1, 3:
			return pid
		}
		pids[r.N/2-1].Store(r.Result())
		return llmtest.Say("done")
	}, mcpFlags(args{"s": mcpStdio("")})...).exits(0)
	equal(t, regexp.MustCompile(`^\d+$`).MatchString(pids[0].Load().(string)), true)
	equal(t, pids[0].Load(), pids[1].Load())
}

// The fifo ends only when the wrapper, the server and a child that ignores all
// that it can have closed it.
func TestMCPLeavesNoOrphans(tt *testing.T) {
	for _, signal := range []syscall.Signal{0, syscall.SIGHUP, syscall.SIGKILL} {
		tt.Run(signal.String(), func(tt *testing.T) {
			t := newTrial(tt)
			t.fifo("held")
			wrapper := args{"command": "bash", "args": []string{"-c", `exec 3>held; trap "" HUP TERM INT; sleep 600 & echo up >&3; rein mcp-sample-server; wait`}}
			started := make(chan *os.Process, 1)
			t.model.Play(func(r *llmtest.Request) llmtest.Reply {
				if r.N == 0 {
					return llmtest.Use(mcpEcho("s"))
				}
				if t.has(r.Result(), "got "); signal == 0 {
					return llmtest.Say("done")
				}
				_ = (<-started).Signal(signal) // if that fails, the fifo does not end
				return llmtest.Reply{Text: "…", Fault: llmtest.Stall}
			})
			p := t.start(append([]string{"-p", "go"}, mcpFlags(args{"s": wrapper})...)...)
			started <- p.Process
			equal(t, t.await("held"), "up\n")
			p.wait()
		})
	}
}
