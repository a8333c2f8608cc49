package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"rein/internal/front/messages/host"
	"rein/llm/llmtest"
)

// acpEditor has each of rein's requests and updates read by the protocol's Go SDK.
type acpEditor struct {
	*linePeer
	session string
	count   int
}

func (t *trial) acp(script llmtest.Script, capabilities args, flags ...string) *acpEditor {
	t.Helper()
	t.model.Play(script)
	e := &acpEditor{linePeer: t.talk(append([]string{"acp"}, flags...)...)}
	e.check = func(m gjson.Result) {
		params := map[string]interface{ Validate() error }{
			"session/update": new(acp.SessionNotification), "session/request_permission": new(acp.RequestPermissionRequest), "elicitation/create": new(acp.CreateElicitationRequest),
		}[m.Get("method").Str]
		if params != nil {
			t.must(json.Unmarshal([]byte(m.Get("params").Raw), params))
			t.must(params.Validate())
		}
	}
	e.call("initialize", args{"protocolVersion": 1, "clientCapabilities": capabilities})
	return e
}

func (e *acpEditor) start(method string, params args) (id string) {
	e.t.Helper()
	if e.count++; params["sessionId"] == nil && e.session != "" {
		params["sessionId"] = e.session
	}
	e.send(args{"jsonrpc": "2.0", "id": e.count, "method": method, "params": params})
	return fmt.Sprint(e.count)
}

func (e *acpEditor) call(method string, params args) gjson.Result {
	e.t.Helper()
	return e.until("id", e.start(method, params))
}

func (e *acpEditor) open() *acpEditor {
	e.t.Helper()
	e.session = e.call("session/new", args{"cwd": e.t.dir, "mcpServers": []args{}}).Get("result.sessionId").Str
	return e
}

func (e *acpEditor) prompt(text string) (id string) {
	return e.start("session/prompt", args{"prompt": []args{{"type": "text", "text": text}}})
}

func (e *acpEditor) stop(id string) string {
	e.t.Helper()
	return e.until("id", id).Get("result.stopReason").Str
}

func (e *acpEditor) asked() gjson.Result {
	e.t.Helper()
	return e.until("method", "session/request_permission")
}

func (e *acpEditor) pick(q gjson.Result, option string) {
	e.send(args{"jsonrpc": "2.0", "id": q.Get("id").Str, "result": args{"outcome": args{"outcome": "selected", "optionId": option}}})
}

// story gives the updates that make up the conversation.
func (e *acpEditor) story() (story string) {
	for _, m := range e.heard {
		switch u := m.Get("params.update"); u.Get("sessionUpdate").Str {
		case "user_message_chunk", "agent_thought_chunk", "agent_message_chunk":
			story += u.Get("content.text").Str
		case "tool_call":
			story += " [" + u.Get("title").Str + "]"
		case "tool_call_update":
			story += u.Get("status").Str + strings.Trim(u.Get(`content.#(type=="diff").[oldText,newText]`).Raw, "[]")
		case "plan":
			story += u.Get("entries.0.content").Str
		}
	}
	return story
}

func TestACPShowsAndReplaysASession(tt *testing.T) {
	t := newTrial(tt)
	t.put("a", "one\ntwo")
	e := t.acp(llmtest.Steps(
		llmtest.Reply{Thinking: "hm.", Text: "Looking.", Deltas: 3, Calls: []llmtest.Call{call("Read", args{"file_path": "a"}), call("Nope", args{})}},
		llmtest.Use(call("Edit", args{"file_path": "a", "old_string": "two", "new_string": "2"}), sdkWrite("b")),
		llmtest.Use(call("TodoWrite", args{"todos": []args{{"content": "Test", "status": "completed"}}})),
	), nil).open()
	equal(t, e.stop(e.prompt("Go.")), "end_turn")
	live := e.story()
	t.has(live, "hm.Looking. [Read a]completed [Nope {}]failed", `[Edit a]completed"one\ntwo","one\n2"`, `[Write b]completednull,"x\n"`, "Testdone")
	t.has(e.all("params.update.availableCommands.0.name")+e.all("params.update.cost.currency"), "compact", "USD")
	e.hangUp().exits(0)

	again := t.acp(llmtest.Steps(), nil)
	again.session = e.session
	equal(t, again.call("session/list", args{"cwd": t.dir}).Get("result.sessions.0.[sessionId,title]").Raw, `["`+e.session+`","Go."]`)
	again.call("session/resume", args{"cwd": t.dir})
	equal(t, again.story(), "")
	equal(t, again.call("session/load", args{"cwd": t.dir}).Get("result.modes.currentModeId").Str, "sandbox")
	equal(t, again.story(), "Go."+live)
	again.stop(again.prompt("More."))
	again.call("session/delete", args{})
	equal(t, again.call("session/load", args{"cwd": t.dir}).Get("error.code").Int(), -32002)
	t.has(string(again.hangUp().exits(0).last().Body), "Looking.", "More.")
}

func TestACPApprovals(tt *testing.T) {
	t := newTrial(tt)
	e := t.acp(llmtest.Steps(llmtest.Use(sdkWrite("a"), sdkWrite("b"), sdkWrite("c"), bash("touch d"), bash("touch d"))), nil, "--permission-mode=default").open()
	id := e.prompt("Go.")
	q := e.asked()
	equal(t, q.Get("params.options.#.kind").Raw, `["allow_once","allow_always","allow_always","reject_once"]`)
	equal(t, q.Get(`params.toolCall.content.#(type=="diff").newText`).Str, "x\n")
	e.pick(q, "once")
	e.pick(e.asked(), "no")
	e.pick(e.asked(), "amended") // not on offer
	e.pick(e.asked(), "session")
	equal(t, e.stop(id)+t.sh("ls"), "end_turna\nd\n")
	e.hangUp().exits(0)
}

func TestACPPlansModesAndModels(tt *testing.T) {
	t := newTrial(tt)
	t.model.Publish("/v1/models", `{"data":[{"id":"claude-haiku-5-5"}]}`)
	e := t.acp(llmtest.Steps(llmtest.Use(call("ExitPlanMode", args{"plan": "# Do it"}))), nil).open()
	e.until("params.update.configOptions.1.options.1.value", "anthropic/claude-haiku-5-5")
	equal(t, e.call("session/set_mode", args{"modeId": "bypassPermissions"}).Get("error.code").Int(), -32602)
	e.call("session/set_mode", args{"modeId": "plan"})
	e.call("session/set_config_option", args{"configId": "effort", "value": "low"})
	equal(t, e.call("session/set_config_option", args{"configId": "model", "value": "haiku"}).Get("result.configOptions.#.currentValue").Raw, `["plan","anthropic/claude-haiku-5-5","low"]`)
	id := e.prompt("Go.")
	q := e.asked()
	t.has(q.Get("params.toolCall.content").Raw, "# Do it")
	e.pick(q, "approve")
	e.stop(id)
	equal(t, e.all("params.update.currentModeId"), "plan|sandbox")
	t.has(string(e.hangUp().exits(0).last().Body), `"claude-haiku-5-5"`, `"effort":"low"`)
}

func TestACPQuestions(tt *testing.T) {
	t := newTrial(tt)
	script := llmtest.Steps(llmtest.Use(call("AskUserQuestion", args{"questions": []args{{"question": "Which?", "multiSelect": true, "options": []args{{"label": "A"}, {"label": "B"}}}}})))
	e := t.acp(script, nil).open()
	id := e.prompt("Go.")
	e.pick(e.asked(), "B")
	e.stop(id)
	t.has(e.hangUp().exits(0).last().Result(), "A: B")

	e = t.acp(script, args{"elicitation": args{"form": args{}}}).open()
	id = e.prompt("Go.")
	e.send(args{"id": e.until("method", "elicitation/create").Get("id").Str, "result": args{"action": "accept", "content": args{"choice": []string{"A", "B"}, "words": "and C"}}})
	e.stop(id)
	t.has(e.hangUp().exits(0).last().Result(), "A: A; B; and C")
}

func TestACPCancel(tt *testing.T) {
	t := newTrial(tt)
	e := t.acp(llmtest.Steps(llmtest.Use(sdkWrite("a")), llmtest.Reply{Text: "slow", Fault: llmtest.Stall}, llmtest.Use(bash("echo up; sleep 600"))), nil,
		"--permission-mode=default", "--allowedTools=Bash").open()
	first, queued := e.prompt("Go."), e.prompt("NEVER")
	e.asked()
	e.send(args{"jsonrpc": "2.0", "method": "session/cancel", "params": args{"sessionId": e.session}})
	equal(t, e.stop(first)+e.stop(queued), "cancelledcancelled")
	id := e.prompt("Again.")
	e.until("params.update.content.text", "slow")
	e.send(`{"jsonrpc":"2.0","method":"$/cancel_request","params":{"requestId":` + id + `}}`)
	equal(t, e.stop(id), "cancelled")
	e.prompt("And again.")
	e.until("params.update.content.0.content.text", "```\nup\n```")
	t.lacks(string(e.hangUp().exits(0).last().Body), "NEVER") // with the command still running
	equal(t, t.exists("a"), false)
}

func TestACPShowsATurnThatNoPromptBegan(tt *testing.T) {
	t, release := newTrial(tt), make(chan struct{})
	e := t.acp(new(family).script(
		llmtest.Steps(llmtest.Use(delegate("TASK-1", args{"run_in_background": true})), llmtest.Say("started"), llmtest.Say("heard")),
		map[string]llmtest.Script{"TASK-1": func(r *llmtest.Request) llmtest.Reply { <-release; return llmtest.Steps(llmtest.Use(sdkWrite("a")))(r) }}),
		nil, "--permission-mode=default").open()
	equal(t, e.stop(e.prompt("Go.")), "end_turn")
	close(release)
	q := e.asked()
	t.has(q.Get("params.toolCall.title").Str, "errand TASK-1")
	e.pick(q, "once")
	e.until("params.update.content.text", "heard")
	equal(t, t.get("a"), "x\n")
	e.hangUp().exits(0)
}

func TestACPErrors(tt *testing.T) {
	t := newTrial(tt)
	e := t.acp(llmtest.Steps(llmtest.Reply{Status: 400, Text: "no such luck"}), nil)
	e.send("nonsense")
	e.until("error.code", "-32700")
	e.send(`{"id":"big","method":"session/prompt","params":"` + strings.Repeat("x", host.MaxLine) + `"}`)
	t.has(e.until("id", "big").Get("error.message").Str, "32 MiB")
	equal(t, e.call("teleport", args{}).Get("error.code").Int(), -32601)
	equal(t, e.call("session/new", args{"cwd": "."}).Get("error.code").Int(), -32602)
	equal(t, e.until("id", e.prompt("Go.")).Get("error.code").Int(), -32002)
	equal(t, e.open().until("id", e.prompt(" ")).Get("error.code").Int(), -32602)
	t.has(e.until("id", e.prompt("Go.")).Get("error.message").Str, "no such luck")
	e.call("session/prompt", args{"prompt": []args{
		{"type": "text", "text": "See "}, {"type": "resource_link", "uri": "file:///my%20a.go"}, {"type": "resource", "resource": args{"uri": "file:///b#L1", "text": "UNSAVED"}},
	}})
	t.has(e.hangUp().exits(0).last().Said, "my a.go`", "b#L1`", "UNSAVED")

	t.setenv("ANTHROPIC_API_KEY=", "ANTHROPIC_BASE_URL=")
	e = t.acp(llmtest.Steps(), args{"auth": args{"terminal": true}})
	equal(t, e.all("result.authMethods.0.args.0")+e.call("session/new", args{"cwd": t.dir}).Get("error.code").Raw, "--login-32000")
	e.hangUp().exits(0)
}
