package deferred

import (
	"context"
	"slices"
	"testing"

	"rein/agent"
	"rein/llm"
	"rein/llm/anthropic"
	"rein/llm/llmtest"
	"rein/session"
)

// official is a model that defers tools, as one at Anthropic's own address does.
type official struct{ llm.Model }

func (official) Info() llm.Info { return llm.Lookup(llm.DefaultModel) }

func TestProviderRevealsADeferredTool(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server, err := llmtest.Start(llmtest.Steps(
		llmtest.Use(llmtest.Call{Name: "ToolSearch", Input: searchInput{Query: "weather"}}),
		llmtest.Reply{Thinking: "hm", Calls: []llmtest.Call{{Name: "Forecast"}}}))
	check(err)
	defer server.Close()
	model, err := anthropic.New(official{}.Info(), anthropic.Config{BaseURL: server.URL, Key: "made-up"})
	check(err)
	log, err := session.Store(t.TempDir()).Create("/")
	check(err)
	forecast := agent.NewTool("Forecast", "Tells the weather.", nil, func(context.Context, *agent.Call, struct{}) (agent.Result, error) {
		return agent.Text("rain"), nil
	})
	forecast.Deferred = true
	a, err := agent.New(agent.Config{Model: official{model}, Log: log, Mechanisms: []agent.Mechanism{New(), {Tools: []*agent.Tool{forecast}}}})
	check(err)
	defer a.Close()

	a.Send(agent.Prompt("go"))
	if outcome := a.Run(t.Context()); outcome.Reason != agent.Completed {
		t.Fatal(outcome.Detail)
	}
	r := server.Requests()
	if !slices.Equal(r[2].Tools, []string{"ToolSearch"}) || !slices.Equal(r[1].Results[0].Tools, []string{"Forecast"}) || r[2].Result() != "rain" {
		t.Errorf("listed %q, found %+v, got %q", r[2].Tools, r[1].Results, r[2].Result())
	}
}
