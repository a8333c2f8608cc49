package deferred

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rein/agent"
	"rein/llm"
	"rein/llm/anthropic"
	"rein/llm/llmtest"
	"rein/session"
)

// official is a model that defers tools, as one at Anthropic's own address does.
type official struct{ llm.Model }

func (official) Info() llm.Info { return llm.Lookup(llm.DefaultModel) }

var forecast = agent.NewTool("Forecast", "Tells the weather.", nil, func(context.Context, *agent.Call, struct{}) (agent.Result, error) {
	return agent.Text("rain"), nil
})

// play runs an agent that has m, and returns its requests.
func play(t *testing.T, m agent.Mechanism, replies ...llmtest.Reply) []*llmtest.Request {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server, err := llmtest.Start(llmtest.Steps(replies...))
	check(err)
	defer server.Close()
	model, err := anthropic.New(official{}.Info(), anthropic.Config{BaseURL: server.URL, Key: "made-up"})
	check(err)
	log, err := session.Store(t.TempDir()).Create("/")
	check(err)
	a, err := agent.New(agent.Config{Model: official{model}, Log: log, Mechanisms: []agent.Mechanism{New(), m}})
	check(err)
	defer a.Close()

	a.Send(agent.Prompt("go"))
	if outcome := a.Run(t.Context()); outcome.Reason != agent.Completed {
		t.Fatal(outcome.Detail)
	}
	return server.Requests()
}

func search(query string) llmtest.Reply {
	return llmtest.Use(llmtest.Call{Name: "ToolSearch", Input: searchInput{Query: query}})
}

func TestProviderRevealsADeferredTool(t *testing.T) {
	deferred := *forecast
	deferred.Deferred = true
	r := play(t, agent.Mechanism{Tools: []*agent.Tool{&deferred}}, search("weather"), llmtest.Reply{Thinking: "hm", Calls: []llmtest.Call{{Name: "Forecast"}}})
	if !slices.Equal(r[2].Tools, []string{"ToolSearch"}) || !slices.Equal(r[1].Results[0].Tools, []string{"Forecast"}) || r[2].Result() != "rain" {
		t.Errorf("listed %q, found %+v, got %q", r[2].Tools, r[1].Results, r[2].Result())
	}
}

func TestLateToolGoesThroughUseTool(t *testing.T) {
	late := func(ctx context.Context, _ string) []*agent.Tool {
		if ctx.Err() != nil {
			return []*agent.Tool{agent.Absent("Forecast", "It is on its way.")}
		}
		return []*agent.Tool{forecast}
	}
	r := play(t, agent.Mechanism{Late: late}, search("weather"), llmtest.Use(llmtest.Call{Name: "UseTool", Raw: `{"name": "Forecast", "input": null}`}))
	if !slices.Equal(r[0].Tools, []string{"ToolSearch", "UseTool"}) || !r[1].Has("Tells the weather.") || r[2].Result() != "rain" {
		t.Errorf("listed %q, found %+v, got %q", r[0].Tools, r[1].Results, r[2].Result())
	}
}

// The slow tool comes only to a search that waits with no limit.
func TestSearchWaitsLongOnlyForWhatItMayNeed(t *testing.T) {
	var ready atomic.Bool
	var offered atomic.Int64 // the time that the last search would have waited
	late := func(ctx context.Context, _ string) []*agent.Tool {
		slow := agent.Absent("mcp__sea-data__", "It is on its way.")
		if deadline, limited := ctx.Deadline(); limited && ctx.Err() == nil {
			offered.Store(int64(time.Until(deadline)))
			ready.Store(false)
			<-ctx.Done()
		} else if ctx.Err() == nil {
			ready.Store(true)
		}
		if ready.Load() {
			slow = agent.NewTool[struct{}]("mcp__sea-data__tides", "Tells the tides.", nil, nil)
		}
		return []*agent.Tool{forecast, slow}
	}
	r := play(t, agent.Mechanism{Late: late}, search("weather at a place mcp"), search("weather sea"), search("weather mcp__sea-data__tides"), search("tides"))
	for i, want := range []string{"It is on its way.", "Tells the tides.", "Tells the tides.", "Tells the tides."} {
		if got := r[i+1].Result(); !strings.Contains(got, want) {
			t.Errorf("search %d lacks %q: %s", i, want, got)
		}
	}
	if last := time.Duration(offered.Load()); last > time.Second {
		t.Errorf("a later search was to wait %v again", last)
	}
}
