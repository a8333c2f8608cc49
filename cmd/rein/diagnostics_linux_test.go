package main

import (
	"fmt"
	"testing"

	"rein/llm/llmtest"
)

func TestLanguageServerCannotChangeTheProject(t *testing.T) {
	sandboxEach(t, func(t sandboxTrial) {
		t.put("server.sh", wordServer)
		setting := fmt.Sprintf(`{"languageServers": {"words": {"command": ["bash", %q], "extensions": {".txt": "words"}}}}`, t.path("server.sh"))
		e := t.playWith([]string{"--settings", setting}, llmtest.Use(call("Write", args{"file_path": "a.txt", "content": "BAD1"})))
		t.has(string(e.last().Body), "a.txt:5: BAD1")
		equal(t.trial, t.exists("by-the-server"), false)
	})
}
