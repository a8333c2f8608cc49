package main

import (
	"testing"

	"rein/llm/llmtest"
)

func TestSandboxLetsTheUserEditBesideABackgroundProcess(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		if t.backend == "landlock" {
			t.Skip("there, the edit cannot be told from a command's")
		}
		files := []string{".claude/settings.json", "deep/.claude/settings.json", "deep/.mcp.json"}
		for _, name := range files {
			t.put(name, "{}")
		}
		p := t.background(nil, `sleep 600 >/dev/null 2>&1 &`, `echo > up; cat go`, `echo x | tee deep/.mcp.json deep/.claude/* .claude/*`)
		t.await("up")
		t.sh(`for f in .claude/settings.json deep/.claude/settings.json deep/.mcp.json; do echo '{ }' >new; mv new $f; done; git config core.editor mine; : > go`)
		t.lacks(p.wait().exits(0).stderr, "Set aside")
		for _, name := range files {
			equal(t.trial, t.get(name), "{ }\n")
		}
		equal(t.trial, t.sh("git config core.editor"), "mine\n")
	})
}

func TestSandboxKeepsAHiddenFileInItsPlace(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		t.sh("mkdir -p a/b; echo HIDDEN > a/b/.env")
		t.settings(`"filesystem": {"denyRead": ["a/b/.env"]},`)
		got := t.shell(`mv a/b a/c; mv a d`, `git mv file a/b/file && echo moved`)
		t.lacks(t.shell(`cat */*/.env`)[0], "HIDDEN")
		equal(t.trial, t.get("a/b/.env"), "HIDDEN\n")
		if t.backend == "namespaces" { // Landlock runs nothing unasked beside such a file
			t.has(got[0], "The sandbox may be the cause")
			equal(t.trial, got[1], "moved")
		}
	})
}

func TestSandboxHelperThatIsStoppedHoldsNothingUp(tt *testing.T) {
	t := newTrial(tt)
	stop := call("Bash", args{"command": "kill -STOP $PPID; sleep 600", "timeout": 500})
	t.has(t.tryWith([]string{"--dangerously-skip-permissions"}, stop, bash("echo alive; (sleep 0.01; kill -STOP $PPID) &"))[1].Text, "alive")
}

func TestSandboxCanBeRequired(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		t.settings(`"failIfUnavailable": true,`)
		equal(t.trial, t.shell("echo ran")[0], "ran")
		e := t.run(llmtest.Steps(), "--settings", `{"sandbox": {"backend": "seatbelt"}}`).exits(1)
		t.has(e.stderr, "sandbox.failIfUnavailable", "seatbelt failed")
		equal(t.trial, len(e.requests), 0)
		t.playWith([]string{"--settings", `{"sandbox": {"enabled": false}}`})
	})
}

func TestSandboxSettingsOfAnUntrustedProjectOnlyTighten(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		project := func(members string) { t.put(".claude/settings.json", `{"sandbox": {`+members+`}}`) }
		leave := call("Bash", args{"command": "touch ~/outside", "dangerouslyDisableSandbox": true})
		project(`"autoAllowBashIfSandboxed": false, "allowUnsandboxedCommands": false, "enabled": false`)
		results := t.try(t.scripts("touch made")[0], leave)
		t.has(results[0].Text, "sandbox.autoAllowBashIfSandboxed is false")
		t.has(results[1].Text, "no command may leave the sandbox")
		t.tryWith([]string{"--dangerously-skip-permissions"}, leave, bash("touch ~/outside"))
		equal(t.trial, t.exists("made") || t.exists("~/outside"), false)

		project(`"failIfUnavailable": true`)
		t.has(t.run(llmtest.Steps(), "--settings", `{"sandbox": {"backend": "none", "failIfUnavailable": false}}`).exits(1).stderr, "no sandbox is in force")

		t.settings(`"autoAllowBashIfSandboxed": false,`)
		project(`"autoAllowBashIfSandboxed": true`)
		t.has(t.shell("touch made")[0], "sandbox.autoAllowBashIfSandboxed is false")
	})
}

func TestSandboxStaysOnWithoutPermissionsIfTheSettingsInsist(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		bypass := []string{"--dangerously-skip-permissions"}
		t.setenv("PLAIN=HIDDEN")
		for _, setting := range []string{`"enabled": true`, `"failIfUnavailable": true`, `"allowUnsandboxedCommands": false`} {
			t.settings(setting + `, "credentials": {"envVars": [{"name": "PLAIN", "mode": "deny"}]},`)
			t.lacks(t.shellWith(bypass, "echo x >~/outside; echo $PLAIN")[0], "HIDDEN")
			equal(t.trial, t.exists("~/outside"), false)
		}
		t.has(t.playWith(append(bypass, "--settings", `{"sandbox": {"backend": "seatbelt"}}`)).stderr, "commands run unconfined")
	})
}
