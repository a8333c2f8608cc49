package limit

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"rein/agent"
	"rein/llm"
	"rein/session"
)

func TestOnlyPollingThatReallyWaitsIsLeftAlone(t *testing.T) {
	for name, c := range map[string]struct {
		waits   bool
		takes   time.Duration
		stopped bool
	}{
		"polling":           {true, 5 * time.Second, false},
		"a token sleep":     {true, time.Millisecond, true},
		"a slow, same test": {false, time.Minute, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			m := Circles()
			var err error
			for i := 0; i < 20 && err == nil; i++ {
				m.Observe(session.NewMessage(session.FromModel, &llm.Message{Content: []llm.Block{{Type: llm.CallBlock, Input: []byte("{}")}}}))
				result := m.WrapTool(t.Context(), &agent.Call{Effects: agent.Effects{Waits: c.waits}}, func(context.Context, *agent.Call) agent.Result {
					time.Sleep(c.takes) // on the test's own clock
					return agent.Text("pending")
				})
				m.Observe(session.NewMessage(session.FromTool, llm.UserMessage(llm.Block{Type: llm.ResultBlock, Content: result.Content})))
				_, err = m.BeforeStep(t.Context(), nil)
			}
			if (err != nil) != c.stopped {
				t.Errorf("%s: got %v", name, err)
			}
		})
	}
}
