package hook

import (
	"os"
	"strings"
	"testing"

	"rein/agent"
	"rein/internal/config"
	"rein/llm"
	"rein/llm/anthropic"
	"rein/llm/llmtest"
)

func TestSubagentStopSendsASubagentBack(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	home := t.TempDir()
	cfg, err := config.Load(config.Options{Dir: home, Env: []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}, Settings: `{"hooks": {
		"Stop": [{"hooks": [{"command": "exit 2"}]}],
		"SubagentStop": [{"matcher": "Explore", "hooks": [{"command": "grep 'active.:false' >&2 && exit 2; true"}]}]}}`})
	check(err)
	ws := cfg.Workspace()
	defer ws.Close()
	hooks, err := New(cfg, ws, Options{Mode: func() string { return "sandbox" }})
	check(err)
	server, err := llmtest.Start(llmtest.Steps())
	check(err)
	defer server.Close()
	model, err := anthropic.New(llm.Lookup(llm.DefaultModel), anthropic.Config{BaseURL: server.URL, Key: "made-up"})
	check(err)
	log, err := cfg.Sessions().Create(home)
	check(err)
	a, err := agent.New(agent.Config{Model: model, Log: log, Mechanisms: []agent.Mechanism{hooks.SubagentMechanism("Explore")}})
	check(err)
	defer a.Close()

	a.Send(agent.Prompt("go"))
	if outcome := a.Run(t.Context()); outcome.Steps != 2 || !strings.Contains(server.Requests()[1].Said, `"agent_type":"Explore"`) {
		t.Errorf("%+v", outcome)
	}
}

func FuzzReply(f *testing.F) {
	f.Add(`{"decision":"BLOCK","hookSpecificOutput":{"permissionDecision":"allow","updatedToolOutput":{"stdout":1}}}`)
	f.Fuzz(func(t *testing.T, output string) {
		r, err := parseReply(preToolUse, []byte(output))
		v := verdict{advice: agent.Advice{Verdict: agent.Deny}}
		if v.add(preToolUse, r); !v.blocks() {
			t.Fatalf("%q (%v) lifted another hook's block", output, err)
		}
		responseText(v.output)
	})
}
