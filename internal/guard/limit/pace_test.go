package limit

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"rein/agent"
	"rein/llm"
)

type namedModel struct {
	llm.Model
	id string
}

func (m namedModel) Info() llm.Info { return llm.Info{ID: m.id} }

// askAt sends one request through m, and returns how long it was held back.
func askAt(ctx context.Context, m agent.Mechanism, model string, failure error) (held time.Duration) {
	began := time.Now()
	_, _ = m.WrapModel(ctx, &agent.Step{Model: namedModel{id: model}}, func(context.Context, *agent.Step) (*llm.Message, error) {
		held = time.Since(began)
		time.Sleep(time.Millisecond) // on the fake clock
		return nil, failure
	})
	return held
}

func TestOneRefusalPausesTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p Pace
		refused := p.Mechanism()
		askAt(t.Context(), refused, "big", &llm.Error{Kind: llm.RateLimited, RetryAfter: 8 * time.Second})
		if held := askAt(t.Context(), p.Mechanism(), "small", nil); held != 0 {
			t.Errorf("another model was held for %v", held)
		}
		if held := askAt(t.Context(), p.Mechanism(), "big", nil); held < 7900*time.Millisecond || held > 9*time.Second {
			t.Errorf("a sibling was held for %v", held)
		}
		if held := askAt(t.Context(), refused, "big", nil); held != 0 {
			t.Errorf("held for %v after the pause", held)
		}
	})
}

func TestRefusalsAtOnceCountAsOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p Pace
		var pauses []time.Duration
		for range 3 {
			var all sync.WaitGroup
			for range 50 {
				all.Go(func() { askAt(t.Context(), p.Mechanism(), "big", &llm.Error{Kind: llm.Overloaded}) })
			}
			all.Wait()
			pauses = append(pauses, time.Until(p.until("big")))
			time.Sleep(time.Minute)
		}
		if want := []time.Duration{firstPause, 2 * firstPause, 4 * firstPause}; !slices.Equal(pauses, want) {
			t.Errorf("pauses %v, want %v", pauses, want)
		}
	})
}
