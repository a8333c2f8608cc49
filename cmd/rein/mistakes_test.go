package main

import (
	"testing"

	"rein/llm/llmtest"
)

func TestAMistypedPathIsRefusedWithItsFlag(tt *testing.T) {
	t := newTrial(tt)
	t.has(t.run(llmtest.Steps(), "--settings", "no.json").exits(1).stderr, "--settings: ", "a JSON object")
	t.has(t.run(llmtest.Steps(), "--add-dir", "nope").exits(1).stderr, "--add-dir: ", "nope is not a folder")
}

func TestOnlyHooksThatThereAreGetAWarning(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/settings.json", `{"hooks": {"TeammateIdle": [ ], "FileChanged": [{"hooks": [{"type": "command", "command": "true"}]}]}}`)
	for _, said := range []string{t.play().stderr, t.rein("doctor").stdout} {
		t.has(said, "no FileChanged event")
		t.lacks(said, "TeammateIdle")
	}
}
