package main

import (
	"fmt"
	"strings"
	"testing"

	"rein/llm"
	"rein/llm/llmtest"
)

func TestSDKRunsWithoutOptionsThatBearOnNoRight(tt *testing.T) {
	t := newTrial(tt)
	h := t.sdk(llmtest.Steps(), "--max-thinking-tokens=8000", "--thinking=adaptive", "--betas=x", "--debug")
	equal(t, h.control("set_max_thinking_tokens", args{"max_thinking_tokens": 0}).Get("subtype").Str, "success")
	h.prompt("go")
	t.has(h.hangUp().exits(0).stderr, "no effect in rein: --max-thinking-tokens, --betas, --debug\n")
	equal(t, h.all("result"), "done")
}

func TestSDKSandboxOption(tt *testing.T) {
	t := newTrial(tt)
	for want, settings := range map[string]string{
		"sandbox.filesystem.deny": `{"sandbox":{"filesystem":{"deny":[{"path":"a"}]}}}`,
		"network.covers":          `{"sandbox":{"network":{"covers":"everything"}}}`,
	} {
		h := t.sdk(llmtest.Steps(), "--settings", settings)
		t.has(h.control("initialize", args{}).Get("error").Str, want)
		h.hangUp().exits(1)
	}
	h := t.sdk(llmtest.Steps(llmtest.Use(call("Bash", args{"command": "touch a", "dangerouslyDisableSandbox": true}))),
		"--settings", `{"sandbox":{"enabled":true,"allowUnsandboxedCommands":false}}`)
	h.prompt("go")
	t.has(h.hangUp().exits(0).last().Result(), "no command may leave the sandbox")

	h = t.sdk(llmtest.Steps(), "--settings", `{"sandbox":{"enabled":true,"failIfUnavailable":true,"backend":"none"}}`)
	h.prompt("go")
	t.has(h.result().Raw, "no sandbox is in force")
	equal(t, len(h.hangUp().exits(1).requests), 0)
}

func TestSDKHooksThatGiveNoAnswer(tt *testing.T) {
	t := newTrial(tt)
	h := t.sdk(llmtest.Steps(llmtest.Use(sdkWrite("a"))))
	h.control("initialize", args{"hooks": args{
		"PreToolUse": []args{{"hookCallbackIds": []string{"guard"}, "timeout": 0.01}},
		"Stop":       []args{{"hookCallbackIds": []string{"last"}, "timeout": 0.01, "onFailure": "block"}},
	}})
	h.prompt("go")
	h.result()
	e := h.hangUp().exits(0)
	t.has(e.last().Result(), "guard did not answer in time")
	equal(t, fmt.Sprint(len(e.requests), t.exists("a")), "2 false")
}

func TestSDKChangesPermissionsWhollyOrNotAtAll(tt *testing.T) {
	t := newTrial(tt)
	changes := []args{{"type": "setMode", "mode": "acceptEdits"}, {"type": "addRules", "behavior": "deny", "rules": []args{{"toolName": "Edit", "ruleContent": "b"}}}}
	h := t.sdkAsking(nil, sdkWrite("a"), sdkWrite("b"))
	h.allow(h.asked(), "updatedPermissions", changes)
	h.hangUp().exits(0)
	equal(t, t.sh("ls"), "")

	h = t.sdk(llmtest.Steps(llmtest.Use(sdkWrite("a"))), "--permission-mode=default")
	h.control("initialize", args{"hooks": args{"PermissionRequest": []args{{"hookCallbackIds": []string{"x"}}}}})
	h.prompt("go")
	h.reply(h.asked(), args{"hookSpecificOutput": args{"decision": args{"behavior": "allow", "updatedPermissions": changes}}})
	t.has(h.hangUp().exits(0).last().Result(), "cannot make")
	equal(t, t.sh("ls"), "")
}

func TestSDKBudgetHoldsChildrenOfLaterTurns(tt *testing.T) {
	t, f := newTrial(tt), new(family)
	dear := llmtest.Reply{Text: "dear", Usage: &llm.Usage{Output: 30_000}}
	working := dear
	working.Calls = []llmtest.Call{call("Glob", args{"pattern": "*"})}
	h := t.sdk(f.script(llmtest.Steps(dear, llmtest.Use(delegate("TASK-1", nil))), map[string]llmtest.Script{"TASK-1": llmtest.Steps(working, working)}), "--max-budget-usd=1")
	h.prompt("go")
	h.prompt("more")
	h.hangUp().exits(4)
	equal(t, len(f.requests["TASK-1"]), 1)
}

// Far more goes each way than a pipe holds.
func TestSDKAndACPReadWhileTheHostDoesNot(tt *testing.T) {
	t := newTrial(tt)
	const lines = 5000
	h := t.sdk(llmtest.Steps())
	h.send(strings.Repeat(`{"type":"control_request","request_id":"1","request":{"subtype":"mcp_status"}}`+"\n", lines))
	h.hangUp().exits(0)
	equal(t, strings.Count(h.all("type"), "control_response"), lines)

	e := t.talk("acp")
	e.send(strings.Repeat(`{"jsonrpc":"2.0","id":1,"method":"session/close","params":{}}`+"\n", lines))
	e.hangUp().exits(0)
	equal(t, len(e.heard), lines)
}
