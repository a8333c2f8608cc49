package rein

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"rein/agent"
	"rein/llm/llmtest"
)

func TestServerOverTheCallersTransport(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	model, err := llmtest.Start(llmtest.Steps(llmtest.Use(llmtest.Call{Name: "mcp__host__add"})))
	must(err)
	defer model.Close()
	a, err := New(Options{Dir: t.TempDir(), AllowedTools: []string{"mcp__host"},
		Env: []string{"HOME=" + t.TempDir(), "ANTHROPIC_API_KEY=made-up-key", "ANTHROPIC_BASE_URL=" + model.URL}})
	must(err)
	defer a.Close()

	var deliver func(json.RawMessage)
	var openings atomic.Int32
	send := func(_ context.Context, message json.RawMessage) (json.RawMessage, error) {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		if err := json.Unmarshal(message, &request); err != nil || request.ID == nil {
			return nil, err
		}
		result, known := map[string]string{
			"initialize":   `{"protocolVersion": "2025-06-18", "capabilities": {"tools": {}, "prompts": {}}}`,
			"tools/list":   `{"tools": [{"name": "add"}]}`,
			"prompts/list": `{"prompts": [{"name": "greet", "arguments": [{"name": "whom"}]}]}`,
			"tools/call":   `{"content": [{"type": "text", "text": "4"}]}`,
		}[request.Method]
		response := fmt.Appendf(nil, `{"jsonrpc": "2.0", "id": %s, "result": %s}`, request.ID, result)
		switch {
		case !known:
			return nil, errors.New("no such method")
		case request.Method == "tools/call": // the other way to answer
			deliver(response)
			return nil, nil
		case request.Method == "initialize":
			openings.Add(1)
		}
		return response, nil
	}
	deliver, err = a.AddMCPServer("host", send)
	must(err)
	if _, err := a.AddMCPServer("Host", send); err == nil {
		t.Error("a second server of that name was taken")
	}

	a.Send(agent.Prompt("go"))
	if outcome := a.Run(t.Context()); outcome.Reason != agent.Completed || model.Requests()[1].Result() != "4" {
		t.Fatalf("%+v", outcome)
	}
	must(a.RestartMCPServer(t.Context(), "host"))
	s := a.MCPServers(agent.NoWait())[0]
	if s.State != "connected" || openings.Load() != 2 || !slices.Equal(s.Tools, []string{"mcp__host__add"}) ||
		!slices.Equal(s.Prompts, []MCPPrompt{{Name: "mcp__host__greet", Hint: "[whom]"}}) {
		t.Errorf("after %d openings: %+v", openings.Load(), s)
	}
}
