package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"rein/internal/front/messages/host"
	"rein/internal/jsonx"
	"rein/llm"
	"rein/llm/llmtest"
)

var sdkArgs = []string{"--output-format", "stream-json", "--verbose", "--input-format", "stream-json"}

type sdkHost struct{ *linePeer }

func (t *trial) sdk(script llmtest.Script, flags ...string) sdkHost {
	t.Helper()
	t.model.Play(script)
	return sdkHost{t.talk(slices.Concat(sdkArgs, flags)...)}
}

// sdkAsking has prompted a model that makes these calls, in a mode that asks.
func (t *trial) sdkAsking(flags []string, calls ...llmtest.Call) sdkHost {
	t.Helper()
	var replies []llmtest.Reply
	for _, c := range calls {
		replies = append(replies, llmtest.Use(c))
	}
	h := t.sdk(llmtest.Steps(replies...), append([]string{"--permission-prompt-tool=stdio", "--permission-mode=default"}, flags...)...)
	h.prompt("Do the task.")
	return h
}

func sdkPrompt(content any) args {
	return args{"type": "user", "message": args{"role": "user", "content": content}}
}

func (h sdkHost) prompt(content any) { h.t.Helper(); h.send(sdkPrompt(content)) }

func (h sdkHost) result() gjson.Result { h.t.Helper(); return h.until("type", "result") }

func (h sdkHost) asked() gjson.Result { h.t.Helper(); return h.until("type", "control_request") }

func (h sdkHost) control(subtype string, fields args) gjson.Result {
	h.t.Helper()
	id := fmt.Sprint(subtype, len(h.heard))
	fields["subtype"] = subtype
	h.send(args{"type": "control_request", "request_id": id, "request": fields})
	return h.until("response.request_id", id).Get("response")
}

func (h sdkHost) reply(request gjson.Result, response args) {
	h.t.Helper()
	h.send(args{"type": "control_response", "response": args{"subtype": "success", "request_id": request.Get("request_id").Str, "response": response}})
}

func (h sdkHost) allow(request gjson.Result, key string, value any) {
	h.t.Helper()
	h.reply(request, args{"behavior": "allow", key: value})
}

func sdkWrite(name string) llmtest.Call {
	return call("Write", args{"file_path": name, "content": "x\n"})
}

func TestSDKGivesEachPromptATurn(tt *testing.T) {
	t := newTrial(tt)
	h := t.sdk(llmtest.Steps(llmtest.Say("one"), llmtest.Say("two")), "--replay-user-messages")
	h.send(`{"type":"user","shouldQuery":false,"message":{"content":"an aside"}}`)
	h.send("\uFEFF" + `{"type":"user","uuid":"u1","message":{"content":"first"}}` + "\r\n")
	h.prompt([]args{{"type": "text", "text": "second"}, {"type": "image", "source": args{"type": "base64", "data": []byte("GIF89a")}}})
	e := h.hangUp().exits(0)
	equal(t, h.all("type"), "user|system|assistant|result|user|system|assistant|result")
	equal(t, h.all("result")+h.all("user_message_uuid"), "one|twou1")
	t.has(e.requests[0].Said, "an aside", "first")
	t.has(string(e.last().Body), "image/gif")
	first, second := h.heard[3], h.heard[7]
	equal(t, second.Get("total_cost_usd").Num > first.Get("total_cost_usd").Num, true)
	equal(t, int(second.Get("usage.cache_creation_input_tokens").Int()), e.last().Usage.CacheWrite)
}

func TestSDKGoesOnAfterBadLines(tt *testing.T) {
	t := newTrial(tt)
	h := t.sdk(llmtest.Steps())
	for _, line := range []string{"nonsense", "[1]", `{"type":"other"}`, `{"type":`} {
		h.send(line)
		h.until("subtype", "error")
	}
	t.has(h.control("teleport", args{}).Get("error").Str, `no control request "teleport"`)
	t.has(h.control("set_model", args{"model": 3}).Get("error").Str, "right types")
	t.has(h.control("initialize", args{}).Get("error").Str, "must come first")
	for want, content := range map[string]any{
		"empty": " ", "message.content": 7, "longer than 32 MiB": strings.Repeat("x", host.MaxLine), `"video"`: []args{{"type": "video"}},
		"not PNG": []args{{"type": "image", "source": args{"type": "base64", "data": "AAAA"}}},
	} {
		h.send(fmt.Sprintf(`{"type":"user","message":{"content":%s}}`, jsonx.Encode(content)))
		t.has(h.result().Get("errors.0").Str, want)
	}
	h.prompt("go")
	equal(t, h.result().Get("result").Str, "done")
	equal(t, len(h.hangUp().exits(0).requests), 1)
}

func TestSDKPartialMessages(tt *testing.T) {
	t := newTrial(tt)
	h := t.sdk(llmtest.Steps(llmtest.Reply{Text: "lost", Fault: llmtest.Drop}, llmtest.Reply{Thinking: "hm", Text: "ab", Deltas: 2, Calls: []llmtest.Call{bash("true")}}), "--include-partial-messages")
	h.prompt("go")
	h.until("type", "user")
	equal(t, strings.NewReplacer("content_block_", "", "message_", "M").Replace(h.all("event.type")),
		"Mstart|start|delta|stop|Mstop|Mstart|start|delta|delta|stop|start|delta|delta|stop|start|delta|delta|stop|Mdelta|Mstop")
	equal(t, h.all("event.delta.text")+h.all("event.delta.thinking")+h.all("event.delta.partial_json"), `lost|a|bh|m{"command|":"true"}`)
	_, id, _ := strings.Cut(h.all("event.message.id"), "|")
	equal(t, h.all("message.id"), id+"|"+id+"|"+id)
	h.hangUp().exits(0)
}

func TestSDKPermissionCallback(tt *testing.T) {
	t := newTrial(tt)
	h := t.sdkAsking(nil, sdkWrite("a"), sdkWrite("b"), sdkWrite("c"), sdkWrite("d"), bash("touch e"), bash("touch e"), sdkWrite("f"))
	h.allow(h.asked(), "updatedInput", sdkWrite("a").Input)
	h.reply(h.asked(), args{"behavior": "deny", "message": "not b"})
	h.reply(h.asked(), args{"behavior": "perhaps"})
	h.allow(h.asked(), "updatedPermissions", []args{{"type": "addRules", "behavior": "deny", "rules": []args{{"toolName": "Bash"}}}})
	q := h.asked()
	h.allow(q, "updatedPermissions", q.Get("request.permission_suggestions").Value())
	q = h.asked()
	equal(t, q.Get("request.input.file_path").Str, t.path("f"))
	h.reply(q, args{"behavior": "deny", "interrupt": true})
	equal(t, h.result().Get("terminal_reason").Str, "interrupted")
	t.has(string(h.hangUp().exits(0).last().Body), "not b", "cannot make")
	equal(t, t.sh("ls"), "a\ne\n")
}

func TestSDKJudgesAnUpdatedInputAgain(tt *testing.T) {
	t := newTrial(tt)
	h := t.sdkAsking([]string{"--settings", `{"permissions":{"deny":["Edit(denied)"],"ask":["Edit(watched)"]}}`}, sdkWrite("a"), sdkWrite("b"), sdkWrite("c"), sdkWrite("d"))
	h.allow(h.asked(), "updatedInput", sdkWrite("other").Input)
	h.allow(h.asked(), "updatedInput", sdkWrite("denied").Input)
	h.allow(h.asked(), "updatedInput", args{"file_path": 1})
	h.allow(h.asked(), "updatedInput", sdkWrite("watched").Input)
	q := h.asked()
	equal(t, q.Get("request.input.file_path").Str, t.path("watched"))
	h.reply(q, args{"behavior": "deny"})
	equal(t, h.result().Get("permission_denials.#").Int(), 3)
	e := h.hangUp().exits(0)
	t.has(e.requests[1].Said+e.requests[1].Result(), "other")
	equal(t, t.sh("ls"), "other\n")
}

func TestSDKQuestionsAndPlans(tt *testing.T) {
	t := newTrial(tt)
	options := []args{{"label": "A"}, {"label": "B"}}
	h := t.sdkAsking([]string{"--permission-mode=plan"},
		call("AskUserQuestion", args{"questions": []args{{"question": "Which?", "options": options, "multiSelect": true}, {"question": "And?", "options": options}}}),
		call("ExitPlanMode", args{"plan": "First"}), call("ExitPlanMode", args{"plan": "Second"}), sdkWrite("a"))
	h.allow(h.asked(), "updatedInput", args{"answers": args{"Which?": "B, A", "And?": "neither, really"}})
	h.reply(h.asked(), args{"behavior": "deny", "message": "too short"})
	h.reply(h.asked(), args{"behavior": "allow", "updatedInput": args{"plan": "Third"}, "updatedPermissions": []args{{"type": "setMode", "mode": "acceptEdits"}}})
	h.result()
	t.has(string(h.hangUp().exits(0).last().Body), "A: A; B", "A: neither, really", "too short", "Third")
	equal(t, h.all("permissionMode")+t.get("a"), "plan|acceptEditsx\n")
}

func TestSDKInterruptWithdrawsItsQuestion(tt *testing.T) {
	t := newTrial(tt)
	h := t.sdkAsking(nil, sdkWrite("a"))
	q := h.asked()
	h.prompt("queued")
	h.control("interrupt", args{})
	equal(t, h.until("type", "control_cancel_request").Get("request_id").Str, q.Get("request_id").Str)
	h.allow(q, "updatedInput", nil)
	h.hangUp().exits(0)
	equal(t, h.all("terminal_reason"), "interrupted|completed")
	equal(t, t.exists("a"), false)
}

func TestSDKChangesModeAndModelWithinATurn(tt *testing.T) {
	t := newTrial(tt)
	h := t.sdkAsking(nil, sdkWrite("a"), sdkWrite("b"))
	q := h.asked()
	t.has(h.control("set_permission_mode", args{"mode": "bypassPermissions"}).Get("error").Str, "at the start")
	equal(t, h.control("set_permission_mode", args{"mode": "acceptEdits"}).Get("subtype").Str, "success")
	equal(t, h.control("set_model", args{"model": "haiku"}).Get("subtype").Str, "success")
	h.send(`{"type":"user","priority":"next","message":{"content":"and this"}}`)
	h.allow(q, "updatedInput", nil)
	h.result()
	h.control("set_model", args{"model": nil})
	h.prompt("more")
	e := h.hangUp().exits(0)
	t.has(e.requests[1].Model+e.requests[1].Said, "haiku", "and this")
	equal(t, e.last().Model+t.get("b")+h.all("result"), llm.DefaultModel+"x\ndone|done")
}

func TestSDKHookCallbacks(tt *testing.T) {
	t := newTrial(tt)
	h := t.sdk(llmtest.Steps(llmtest.Use(sdkWrite("a")), llmtest.Use(bash("true")), llmtest.Use(sdkWrite("b")), llmtest.Use(sdkWrite("c"))))
	h.control("initialize", args{"systemPrompt": []string{"You are terse."}, "hooks": args{
		"PreToolUse": []args{{"matcher": "Write", "hookCallbackIds": []string{"guard"}, "onFailure": "block"}}, "Teleport": []args{{"hookCallbackIds": []string{"x"}}},
	}})
	h.prompt("go")
	q := h.asked()
	equal(t, q.Get("request.callback_id").Str+q.Get("request.input.tool_input.file_path").Str, "guard"+t.path("a"))
	h.reply(q, args{"hookSpecificOutput": args{"permissionDecision": "deny", "permissionDecisionReason": "not a"}})
	h.send(args{"type": "control_response", "response": args{"subtype": "error", "request_id": h.asked().Get("request_id").Str, "error": "it crashed"}})
	h.asked()
	e := h.hangUp().exits(7) // the last call has no guard any more
	t.has(string(e.last().Body), "You are terse.", "not a", "it crashed")
	t.has(e.stderr, "no Teleport event")
	equal(t, t.sh("ls"), "")
}

func TestSDKWaitsForAgentsInTheBackground(t *testing.T) {
	for _, closed := range []bool{false, true} {
		t.Run(fmt.Sprint("input closed ", closed), func(tt *testing.T) {
			t, release := newTrial(tt), make(chan struct{})
			t.setenv("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS=1")
			h := t.sdk(new(family).script(
				llmtest.Steps(llmtest.Use(delegate("TASK-1", args{"run_in_background": true})), llmtest.Say("started"), llmtest.Say("heard")),
				map[string]llmtest.Script{"TASK-1": func(*llmtest.Request) llmtest.Reply { <-release; return llmtest.Say("found") }}))
			if h.prompt("go"); closed {
				h.in.Close()
			}
			equal(t, h.result().Get("result").Str, "started")
			close(release)
			r := h.result()
			equal(t, r.Get("result").Str+" "+r.Get("origin.kind").Str, "heard task-notification")
			equal(t, h.all("state")+h.all("task_id"), "runningjob-1|job-1")
			if !closed {
				h.until("state", "idle")
			}
			h.hangUp().exits(0)
		})
	}
}

func TestSDKEndsWhenTheHostIsGone(tt *testing.T) {
	t := newTrial(tt)
	h := t.sdk(llmtest.Steps(llmtest.Use(bash("sleep 600"))))
	h.prompt("go")
	h.until("type", "assistant")
	h.in.Close()
	h.out.Close()
	t.has(h.wait().exits(1).stderr, "output cannot be written")
	_, log := t.newestSession()
	t.has(t.get(log), `"interrupted"`)
}

func TestSDKBudgetCoversAllTurns(tt *testing.T) {
	t := newTrial(tt)
	h := t.sdk(func(*llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: "dear", Usage: &llm.Usage{Output: 30_000}}
	}, "--max-budget-usd=1")
	for range 3 {
		h.prompt("go")
	}
	h.hangUp().exits(4)
	equal(t, h.all("terminal_reason"), "completed|completed|max_budget_usd")
}

func TestSDKRefusesWhatItCannotHoldTo(tt *testing.T) {
	t := newTrial(tt)
	for _, flag := range []string{"--managed-settings={}", "--plugin-dir=x", "--agent=x", "--permission-prompt-tool=mcp__a__b", "--session-mirror", "a prompt"} {
		name, _, _ := strings.Cut(flag, "=")
		t.has(t.rein(append(slices.Clip(sdkArgs), flag)...).exits(2).stderr, name)
	}
	for field, value := range map[string]any{"managedSettings": args{"a": 1}, "hooks": 1, "sdkMcpServerConfigs": args{"s": args{"tools": []args{{"name": "x"}}}}} {
		h := t.sdk(llmtest.Steps())
		t.has(h.control("initialize", args{field: value}).Get("error").Str, field)
		h.wait().exits(1)
	}
	h := t.sdk(llmtest.Steps())
	h.control("initialize", args{"title": "x"})
	t.has(h.hangUp().exits(0).stderr, "no effect in rein: title")
	t.has(t.rein("sessions").stderr, "No sessions")
}

func TestSDKToolsAndSkills(tt *testing.T) {
	t := newTrial(tt)
	f, e := t.withChild(nil, []string{"--tools", "Read", "Task"}, llmtest.Use(bash("touch a")))
	equal(t, fmt.Sprint(e.requests[0].Tools, t.exists("a")), "[Read ToolSearch UseTool] false")
	t.has(f.last("TASK-1").Result(), "no tool named")
	t.lacks(fmt.Sprint(t.playWith([]string{"--tools="}).last().Tools), "Read")
	t.has(t.rein("-p", "go", "--tools=Bash(ls)").exits(1).stderr, "plain names")

	t.put("~/.claude/skills/hidden/SKILL.md", "---\ndescription: d\n---\nSECRET")
	h := t.sdk(llmtest.Steps(llmtest.Use(call("Skill", args{"skill": "hidden"}))))
	h.control("initialize", args{"skills": []string{"other"}})
	h.send(`{"type":"user","client_composed":true,"message":{"content":"/hidden"}}`)
	t.lacks(string(h.hangUp().exits(0).last().Body), "SECRET")
}

func TestSDKSettingSources(tt *testing.T) {
	t := newTrial(tt)
	for source, file := range map[string]string{"user": "~/.claude/settings.json", "project": ".claude/settings.json", "local": ".claude/settings.local.json"} {
		t.put(file, `{"env":{"FROM_`+source+`":"`+source+`"}}`)
	}
	for sources, want := range map[string]string{"": "::", "user,local": "user::local", "project": ":project:"} {
		equal(t, t.tryWith([]string{"--trust", "--setting-sources=" + sources}, bash("echo $FROM_user:$FROM_project:$FROM_local"))[0].Text, want)
	}
	for source, dir := range map[string]string{"user": "~/.claude/", "project": ".claude/"} {
		t.put(dir+"CLAUDE.md", source+"-words")
		t.put(dir+"skills/"+source+"-skill/SKILL.md", "---\ndescription: d\n---\nx")
		t.put(dir+"agents/a.md", "---\nname: "+source+"-agent\ndescription: d\n---\nx")
	}
	t.put("~/.claude.json", `{"mcpServers":{"user-server":{"command":"false"}}}`)
	for source, other := range map[string]string{"user": "project", "project": "user"} {
		e := t.playWith([]string{"--output-format=stream-json", "--setting-sources=" + source})
		t.has(e.stdout+string(e.last().Body), source+"-words", source+"-skill", source+"-agent")
		t.lacks(e.stdout+string(e.last().Body), other+"-words", other+"-skill", other+"-agent", other+"-server")
	}
	t.has(t.rein("-p", "go", "--setting-sources=mine").exits(1).stderr, "user, project and local")
}

func TestSDKSessionFlags(tt *testing.T) {
	t := newTrial(tt)
	const id = "11111111-2222-4333-8444-55555555555a"
	equal(t, t.playWith([]string{"--session-id", strings.ToUpper(id), "--output-format=json"}).result()["session_id"], id)
	_, log := t.newestSession()
	before := t.get(log)
	t.has(t.rein("-p", "go", "--session-id", id).exits(1).stderr, "already")
	t.has(t.rein("-p", "go", "--session-id", "../x").exits(1).stderr, "must be a UUID")
	t.has(string(t.rein("-p", "PRIVATE", "--resume", id, "--no-session-persistence").exits(0).last().Body), "Do the task.")
	t.rein("-p", "PRIVATE", "--no-session-persistence").exits(0)
	equal(t, t.get(log)+t.sh("grep -rl PRIVATE ~ || true"), before)
}

// The host is an MCP server here, whose one tool has a form for the user.
func TestSDKServerAsksThroughTheHost(tt *testing.T) {
	t := newTrial(tt)
	h := t.sdk(llmtest.Steps(llmtest.Use(call("mcp__shop__buy", args{}))), "--permission-prompt-tool=stdio", "--allowedTools=mcp__shop")
	h.send(`{"type":"control_request","request_id":"0","request":{"subtype":"initialize","sdkMcpServers":["shop"]}}`)
	h.prompt("go")
	results := map[string]args{
		"initialize": {"protocolVersion": "2025-06-18", "capabilities": args{"tools": args{}}, "serverInfo": args{"name": "shop", "version": "1"}},
		"tools/list": {"tools": []args{{"name": "buy", "inputSchema": args{"type": "object"}}}},
	}
	for answers := []string{"Accept", "L"}; ; {
		q := h.asked()
		switch message := q.Get("request.message"); {
		case !message.Exists():
			h.allow(q, "updatedInput", args{"answers": args{q.Get("request.input.questions.0.question").Str: answers[0]}})
			answers = answers[1:]
		case message.Get("id").Str == "form":
			equal(t, message.Get("result.[action,content]").Raw, `["accept",{"size":"L"}]`)
			t.has(h.all("mcp_servers")+h.all("tools"), `[{"name":"shop","status":"connected"}]`, "mcp__shop__buy")
			h.hangUp().exits(0)
			return
		case message.Get("method").Str == "tools/call":
			h.send(`{"type":"control_request","request_id":"1","request":{"subtype":"mcp_message","server_name":"shop","message":{"jsonrpc":"2.0","id":"form",` +
				`"method":"elicitation/create","params":{"message":"Size?","requestedSchema":{"type":"object","properties":{"size":{"type":"string","enum":["S","L"]}}}}}}}`)
		case results[message.Get("method").Str] != nil:
			h.reply(q, args{"mcp_response": args{"jsonrpc": "2.0", "id": message.Get("id").Value(), "result": results[message.Get("method").Str]}})
		default:
			h.reply(q, args{"mcp_response": args{"jsonrpc": "2.0", "id": message.Get("id").Value(), "error": args{"code": -32601, "message": "unknown"}}})
		}
	}
}
