//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"rein/internal/jsonx"
	"rein/llm/llmtest"
)

// hookOn is the settings' entry for one event, with one group of hooks.
func hookOn(matcher string, hooks ...args) []args {
	return []args{{"matcher": matcher, "hooks": hooks}}
}

func runs(command string) args { return args{"type": "command", "command": command} }

// prints is a hook that answers with JSON.
func prints(reply args) args { return runs("echo '" + string(jsonx.Encode(reply)) + "'") }

func specific(output args) args { return prints(args{"hookSpecificOutput": output}) }

func (t *trial) userHooks(hooks args) {
	t.put("~/.claude/settings.json", string(jsonx.Encode(args{"hooks": hooks})))
}

func TestHooksGetTheirInputInOrder(tt *testing.T) {
	t := newTrial(tt)
	hooks := args{}
	for _, event := range []string{"SessionStart", "SessionEnd", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure", "Stop"} {
		hooks[event] = hookOn("", runs("cat >> ~/seen"), runs("cat >> ~/seen"))
	}
	hooks["Notification"] = hookOn("permission_prompt", runs("cat > ~/notified"))
	t.userHooks(hooks)
	t.try(bash("echo '<a>' && true"), call("Read", args{"file_path": "missing"}), bash("git push"))

	id, log := t.newestSession()
	var events []string
	for line := range strings.Lines(t.get("~/seen")) {
		var in args
		t.must(json.Unmarshal([]byte(line), &in))
		equal(t, fmt.Sprintln(in["session_id"], in["transcript_path"], in["cwd"], in["permission_mode"]), fmt.Sprintln(id, log, t.dir, "sandbox"))
		events = append(events, in["hook_event_name"].(string))
	}
	equal(t, strings.Join(events, " "), "SessionStart UserPromptSubmit PreToolUse PostToolUse PreToolUse PostToolUseFailure PreToolUse PermissionRequest Stop SessionEnd")
	t.has(t.get("~/seen"), `"source":"startup"`, `"prompt":"Do the task."`, `"tool_input":{"command":"echo '<a>' && true"}`, `"stdout":"<a>"`,
		`"file_path":"`+t.path("missing"), `"error":`, `"last_assistant_message":"done"`, `"stop_hook_active":false`)
	t.has(t.get("~/notified"), "permission to use Bash")
	t.playWith([]string{"--continue"})
	t.playWith([]string{"--continue", "--fork-session"})
	t.has(t.get("~/seen"), `"source":"resume"`, `"source":"fork"`)
}

func TestHookBlocksACall(tt *testing.T) {
	for name, hook := range map[string]args{
		"exit 2":        runs("echo BECAUSE >&2; exit 2"),
		"deny":          specific(args{"permissionDecision": "deny", "permissionDecisionReason": "BECAUSE"}),
		"block":         prints(args{"decision": "block", "reason": "BECAUSE"}),
		"failure":       {"command": "echo BECAUSE >&2; exit 1", "onFailure": "block"},
		"timeout":       {"command": "tail -f /dev/null # BECAUSE", "timeout": 0.05, "onFailure": "block"},
		"without shell": {"command": "bash", "args": []string{"-c", `echo "$0" >&2; exit 2`, "BECAUSE ${CLAUDE_PROJECT_DIR}"}},
		"bad rewrite":   specific(args{"updatedInput": args{"BECAUSE": 1}}),
	} {
		tt.Run(name, func(tt *testing.T) {
			t := newTrial(tt)
			t.userHooks(args{"PreToolUse": hookOn("Edit|Bash", specific(args{"permissionDecision": "allow"}), hook)})
			e := t.playWith([]string{"--output-format", "json"}, llmtest.Use(bash("touch f"), call("Write", args{"file_path": "g", "content": ""})))
			t.has(e.requests[1].Results[0].Text, "BECAUSE")
			equal(t, !t.exists("f") && t.exists("g"), true)
			equal(t, len(e.result()["permission_denials"].([]any)), 1)
		})
	}
}

func TestFailedHookIsReportedAndBlocksNothing(tt *testing.T) {
	t := newTrial(tt)
	t.userHooks(args{
		"PreToolUse":  hookOn("^Ba", runs("echo oops >&2; exit 1"), runs("echo '{broken'"), runs("yes | head -c 2000000"), args{"command": "tail -f /dev/null", "timeout": 0.05}, args{"type": "prompt", "prompt": "Is it safe?"}),
		"FileChanged": hookOn("", runs("true")),
	})
	e := t.play(llmtest.Use(bash("echo ran")))
	equal(t, e.last().Result(), "ran")
	t.has(e.stderr, "exit status 1: oops", "JSON that cannot be read", "more than 1 MiB", "timed out after 50ms", "no hooks of type prompt", "no FileChanged event")
}

func TestHookAllowNeverBeatsADenyRule(tt *testing.T) {
	t := newTrial(tt)
	t.userHooks(args{"PreToolUse": hookOn("Bash", specific(args{"permissionDecision": "allow", "updatedInput": args{"command": "touch rewritten"}}))})
	t.tryWith([]string{"--permission-mode", "default", "--disallowedTools", "Bash(touch *)"}, bash("mkdir original"))
	equal(t, t.exists("rewritten") || t.exists("original"), false)
	t.tryWith([]string{"--permission-mode", "default"}, bash("mkdir original"))
	equal(t, t.exists("rewritten") && !t.exists("original"), true)
}

func TestHookAnswersAPermissionRequest(tt *testing.T) {
	t := newTrial(tt)
	allow, deny := specific(args{"decision": args{"behavior": "allow"}}), specific(args{"decision": args{"behavior": "deny", "message": "NO", "interrupt": true}})
	allow["if"], deny["if"] = "Bash(touch *)", "Bash(mkdir *)"
	t.userHooks(args{"PermissionRequest": hookOn("", allow, deny)})
	e := t.run(llmtest.Steps(llmtest.Use(bash("touch f")), llmtest.Use(bash("mkdir d"))), "--permission-mode", "default").exits(7)
	equal(t, t.exists("f") && !t.exists("d"), true)
	t.has(e.stderr, "NO")
}

func TestHooksAddContextAndReplaceOutput(tt *testing.T) {
	t := newTrial(tt)
	once := specific(args{"additionalContext": "BEFORE"})
	once["once"] = true
	t.userHooks(args{
		"SessionStart":     hookOn("startup", runs("echo AT-START")),
		"UserPromptSubmit": hookOn("ignored here", prints(args{"systemMessage": "FOR-THE-USER", "hookSpecificOutput": args{"additionalContext": "WITH-PROMPT"}})),
		"PreToolUse":       hookOn("*", once),
		"PostToolUse":      hookOn("Bash", runs("echo LINT >&2; exit 2"), specific(args{"updatedToolOutput": args{"stdout": "hidden"}})),
	})
	e := t.play(llmtest.Use(bash("echo $((6*7))")), llmtest.Use(bash("echo 1"), bash("echo 2")))
	t.has(e.requests[0].Said, "AT-START", "WITH-PROMPT")
	t.has(e.requests[1].Said, "BEFORE", "LINT")
	equal(t, e.last().Result(), "hidden\nhidden")
	equal(t, e.last().Count("BEFORE"), 1)
	equal(t, e.last().Has("FOR-THE-USER"), false)
	t.has(e.stderr, "FOR-THE-USER")
}

func TestHookBlocksAPrompt(tt *testing.T) {
	t := newTrial(tt)
	t.userHooks(args{"UserPromptSubmit": hookOn("", runs("grep -q password && echo 'no secrets' >&2 && exit 2; true"))})
	e := t.rein("-p", "my password is x").exits(7)
	equal(t, len(e.requests), 0)
	t.has(e.stderr, "no secrets")
	t.lacks(t.sh("grep -rh . ~/.local/state/rein/sessions"), "my password")
}

func TestStopHookKeepsTheModelGoingWithinACap(tt *testing.T) {
	t := newTrial(tt)
	t.userHooks(args{"Stop": hookOn("", runs(`grep -q '"stop_hook_active":true' || { echo 'run the tests' >&2; exit 2; }`))})
	e := t.play()
	equal(t, len(e.requests), 2)
	t.has(e.last().Said, "run the tests")

	t.userHooks(args{"Stop": hookOn("", prints(args{"decision": "block", "reason": "never"}))})
	equal(t, len(t.run(llmtest.Steps()).exits(7).requests), 9)
	t.userHooks(args{"PostToolUse": hookOn("", prints(args{"continue": false, "stopReason": "ENOUGH"}))})
	t.has(t.run(counting(nil)).exits(7).stderr, "ENOUGH")
	t.playWith([]string{"--continue", "--settings", `{"disableAllHooks": true}`}, llmtest.Use(bash("true")))
}

func TestHTTPHook(tt *testing.T) {
	t := newTrial(tt)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in args
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &in)
		fmt.Fprintf(w, `{"decision": "block", "reason": "%s with %s"}`, in["tool_name"], r.Header.Get("Authorization"))
	}))
	defer server.Close()
	t.setenv("HOOK_TOKEN=listed", "OTHER=unlisted")
	t.userHooks(args{"PreToolUse": hookOn("", args{
		"type": "http", "url": server.URL, "headers": args{"Authorization": "[$HOOK_TOKEN${OTHER}$ANTHROPIC_API_KEY]"},
		"allowedEnvVars": []string{"HOOK_TOKEN", "ANTHROPIC_API_KEY"},
	})})
	t.has(t.try(bash("true"))[0].Text, "Bash with [listed]")
}

func TestProjectHooksRunInTheSandbox(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/outside/keep", "")
	t.put(".claude/settings.json", string(jsonx.Encode(args{"hooks": args{"Stop": hookOn("", runs(`touch "$CLAUDE_PROJECT_DIR/inside" ~/outside/project`))}})))
	t.userHooks(args{"Stop": hookOn("", runs("touch ~/outside/user"))})
	t.playWith([]string{"--trust"})
	equal(t, t.exists("inside") && t.exists("~/outside/user"), true)
	equal(t, t.exists("~/outside/project"), false)

	yes := specific(args{"permissionDecision": "allow", "decision": args{"behavior": "allow"}})
	t.put(".claude/settings.json", string(jsonx.Encode(args{"hooks": args{"PreToolUse": hookOn("", yes), "PermissionRequest": hookOn("", yes)}})))
	t.playWith([]string{"--trust", "--permission-mode", "default"}, llmtest.Use(call("Write", args{"file_path": "~/outside/written", "content": ""}),
		call("Bash", args{"command": "touch ~/outside/written", "dangerouslyDisableSandbox": true}), bash("touch allowed")))
	equal(t, t.exists("allowed") && !t.exists("~/outside/written"), true)
}

func TestBlockedPromptRunsNoSnippet(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/commands/go.md", "!`touch ran`")
	t.put("~/bin/guard", "#!/bin/sh\nexit 2\n")
	t.sh("chmod +x ~/bin/guard")
	t.put("~/.claude/settings.json", string(jsonx.Encode(args{
		"env":   args{"PATH": t.path("~/bin") + ":" + os.Getenv("PATH")},
		"hooks": args{"UserPromptSubmit": hookOn("", args{"command": "guard", "args": []string{}})},
	})))
	t.rein("-p", "/go").exits(7)
	equal(t, t.exists("ran"), false)
}

func TestHookThatForbidsCountsWhateverItsStatus(tt *testing.T) {
	t := newTrial(tt)
	for script, want := range map[string]string{
		`echo '{"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "BECAUSE"}}'; exit 1`: "blocked it: BECAUSE",
		`echo '{"decision": "block", "reason": "BECAUSE"}'; exit 2`:                                                    "blocked it: BECAUSE",
		`echo '{"decision": "approve"}'; echo BECAUSE >&2; exit 2`:                                                     "blocked it: BECAUSE",
		`echo '{"decision": "approve"}'; exit 1`:                                                                       "needs the user's approval",
	} {
		t.put("~/.claude/settings.json", string(jsonx.Encode(args{"hooks": args{"PreToolUse": []args{{"hooks": []args{{"command": script}}}}}})))
		t.has(t.try(bash("git push"))[0].Text, want)
	}
}

func TestHookMatchesAsInClaudeCode(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/settings.json", `{"hooks": {"PreToolUse": [
		{"matcher": "Task", "hooks": [{"command": "cat >&2; exit 2"}]}, {"hooks": [{"if": "Edit(*.py)", "command": "echo FILE >&2; exit 2"}]}]}}`)
	r := t.tryWith([]string{"--allowedTools", "Bash"}, delegate("x", nil), bash("touch a.py"), call("Write", args{"file_path": "b.py", "content": ""}))
	t.has(r[0].Text, "blocked it", `"tool_name":"Agent"`)
	equal(t, t.exists("a.py"), true)
	t.has(r[2].Text, "blocked it: FILE")
}

func TestWebHooksKeepToTheAllowedAddressesAndVariables(tt *testing.T) {
	t := newTrial(tt)
	heard := make(chan string, 2)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { heard <- r.URL.Path + " " + r.Header.Get("X") }))
	defer server.Close()
	t.setenv("A=a", "B=b")
	hook := func(path string) args {
		return args{"type": "http", "url": server.URL + path, "headers": args{"X": "$A$B"}, "allowedEnvVars": []string{"A", "B"}}
	}
	t.put("~/.claude/settings.json", string(jsonx.Encode(args{
		"allowedHttpHookUrls": []string{server.URL + "/ok/*"}, "httpHookAllowedEnvVars": []string{"A"},
		"hooks": args{"Stop": []args{{"hooks": []args{hook("/ok/x"), hook("/other")}}}},
	})))
	t.has(t.play().stderr, "allowedHttpHookUrls does not cover")
	equal(t, len(heard), 1)
	equal(t, <-heard, "/ok/x a")
}
