package main

import "testing"

// A path that no command can do without must stop commands, and not the sandbox.
func TestSandboxOutlastsWhatAnUntrustedProjectHides(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		t.settings(`"enabled": true,`)
		bypass := []string{"--dangerously-skip-permissions"}
		for _, paths := range []string{`"/bin/bash", "/bin/sh"`, `"/"`, `"~/.local/state/rein"`} {
			t.put(".claude/settings.json", `{"sandbox": {"filesystem": {"denyRead": [`+paths+`]}}}`)
			t.tryWith(bypass, bash("echo > ~/outside"))
			equal(t.trial, t.exists("~/outside"), false)
		}

		t.put("~/notes", "HIDDEN")
		t.put(".claude/settings.json", `{"sandbox": {"filesystem": {"denyRead": ["~"], "denyWrite": ["/"]}}}`)
		got := t.tryWith(bypass, bash("echo ran; cat ~/no$(echo t)es"))[0].Text
		t.has(got, "ran")
		t.lacks(got, "HIDDEN")
	})
}
