package rein

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"rein/agent"
	"rein/llm/llmtest"
)

// crowd returns the options for a project with n skills and n agent files, and
// an MCP server of so many tools.
func crowd(tb testing.TB, n, tools int) (Options, *llmtest.Server) {
	tb.Helper()
	home := tb.TempDir()
	about, body := strings.Repeat("Use it for one kind of task. ", 8), strings.Repeat("A line of its instructions.\n", 150)
	err := os.MkdirAll(filepath.Join(home, "project"), 0o700)
	for i := range n {
		name := fmt.Sprint("specialist-", i)
		text := fmt.Appendf(nil, "---\nname: %s\ndescription: %s\nmodel: sonnet\n---\n%s", name, about, body)
		for _, path := range []string{"skills/" + name + "/SKILL.md", "agents/" + name + ".md"} {
			path = filepath.Join(home, "project", ".claude", path)
			err = cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, text, 0o600))
		}
	}
	model, failure := llmtest.Start(llmtest.Steps())
	if err := cmp.Or(err, failure); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { model.Close() })
	o := Options{Dir: filepath.Join(home, "project"), Env: []string{"HOME=" + home, "ANTHROPIC_BASE_URL=" + model.URL, "ANTHROPIC_API_KEY=made-up"},
		Settings: `{"sandbox": {"enabled": false}, "undo": {"enabled": false}}`}
	if tools > 0 {
		server := sdk.NewServer(&sdk.Implementation{Name: "many"}, nil)
		for i := range tools {
			server.AddTool(&sdk.Tool{Name: fmt.Sprint("tool_", i), Description: about, InputSchema: json.RawMessage(`{"type": "object", "properties": {"id": {"type": "string"}}}`)}, nil)
		}
		web := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true}))
		tb.Cleanup(web.Close)
		o.MCPConfig = []string{`{"mcpServers": {"many": {"url": "` + web.URL + `"}}}`}
	}
	return o, model
}

func runInCrowd(tb testing.TB, o Options) {
	tb.Helper()
	a, err := New(o)
	if err != nil {
		tb.Fatal(err)
	}
	a.Send(agent.Prompt("Do the task."))
	if outcome := a.Run(tb.Context()); a.Close() != nil || outcome.Reason != agent.Completed {
		tb.Fatal(outcome)
	}
}

func TestManySkillsAgentsAndToolsLeaveTheFirstPromptSmall(t *testing.T) {
	o, model := crowd(t, 200, 500)
	runInCrowd(t, o)
	first := model.Requests()[0]
	if len(first.Body) >= 8000 || strings.Count(first.System, "specialist-0") != 2 || !strings.Contains(first.System, "keyword: many") {
		t.Errorf("the first request has %d bytes:\n%s", len(first.Body), first.System)
	}
}

func BenchmarkCrowd(b *testing.B) {
	for _, n := range []int{0, 200, 800} {
		b.Run(fmt.Sprint("files/", n), func(b *testing.B) {
			o, _ := crowd(b, n, 0)
			for b.Loop() {
				runInCrowd(b, o)
			}
		})
	}
	for _, n := range []int{500, 5000} {
		b.Run(fmt.Sprint("tools/", n), func(b *testing.B) {
			o, model := crowd(b, 0, n)
			for b.Loop() {
				model.Play(llmtest.Steps(llmtest.Use(llmtest.Call{Name: "ToolSearch", Input: map[string]any{"query": "tool_7"}})))
				runInCrowd(b, o)
			}
		})
	}
}
