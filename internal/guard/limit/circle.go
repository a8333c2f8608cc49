package limit

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"rein/agent"
	"rein/internal/jsonx"
	"rein/llm"
	"rein/session"
)

const (
	longestCycle = 5 // in steps
	warnAt       = 3 // rounds of a cycle
	stopAt       = 5
	// realWait is how long a call that means to wait must take to count as polling.
	realWait = time.Second
)

const circleWarning = "You have made the same calls and got the same results %d times in a row. Once more will not change them. " +
	"Work out why it fails and try something else, or stop and tell the user what is in the way. If this goes on, the run will be stopped."

// circle watches for a short cycle of steps that repeats with the same results.
type circle struct {
	seed   maphash.Seed
	steps  []step // the newest ones, since the user's last input or the last real wait
	warned bool
	waited atomic.Bool
}

// step is a reply's calls with their results.
type step struct {
	calls   uint64
	results []*llm.Message
	digest  uint64 // of the results; zero until a comparison needs it
}

// Circles returns a mechanism that warns an agent which is going round in
// circles, and stops it if it goes on.
func Circles() agent.Mechanism {
	c := &circle{seed: maphash.MakeSeed()}
	return agent.Mechanism{Name: "circles", Observe: c.observe, WrapTool: c.timeWaits, BeforeStep: c.check}
}

func (c *circle) observe(r *session.Record) {
	switch {
	case r.Type == string(agent.Stopped): // a schedule may well start the same run again
		c.steps, c.warned = nil, false
	case r.Message == nil:
	case r.From == session.FromUser:
		c.steps, c.warned = nil, false
	case r.From == session.FromModel && len(r.Message.Calls()) > 0:
		c.steps = append(c.steps[max(0, len(c.steps)-longestCycle*stopAt):], step{calls: c.hashCalls(r.Message)})
	case r.From == session.FromTool && len(c.steps) > 0:
		last := &c.steps[len(c.steps)-1]
		last.results = append(last.results, r.Message)
	}
}

func (c *circle) timeWaits(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
	began := time.Now()
	result := next(ctx, call)
	if call.Effects.Waits && time.Since(began) >= realWait {
		c.waited.Store(true)
	}
	return result
}

func (c *circle) check(context.Context, *agent.Agent) ([]*session.Record, error) {
	if c.waited.Swap(false) {
		c.steps = nil
	}
	switch rounds, length := c.longestRepeat(); {
	case rounds < warnAt:
		c.warned = false
	case !c.warned:
		c.warned = true
		return []*session.Record{agent.Note("circles", fmt.Sprintf(circleWarning, rounds))}, nil
	case rounds >= stopAt:
		return nil, &agent.Stop{Reason: Circling, Detail: fmt.Sprintf(
			"Stopped going round in circles: a cycle of %d step(s) gave the same results %d times, despite a warning. Resume with a hint.", length, rounds)}
	}
	return nil, nil
}

// longestRepeat finds the cycle that the newest steps have gone round most often.
func (c *circle) longestRepeat() (rounds, length int) {
	for n := 1; n <= longestCycle; n++ {
		matching := 0
		for i := len(c.steps) - 1; i >= n && c.same(&c.steps[i], &c.steps[i-n]); i-- {
			matching++
		}
		if r := 1 + matching/n; r > rounds {
			rounds, length = r, n
		}
	}
	return rounds, length
}

func (c *circle) same(a, b *step) bool {
	return a.calls == b.calls && c.hashResults(a) == c.hashResults(b)
}

func (c *circle) hashCalls(reply *llm.Message) uint64 {
	var h maphash.Hash
	h.SetSeed(c.seed)
	for _, call := range reply.Calls() {
		var input map[string]json.RawMessage
		_ = json.Unmarshal(call.Input, &input) // always an object
		delete(input, "description")           // rewording it changes nothing
		h.WriteString(call.Name + call.Malformed)
		h.Write(jsonx.Encode(input))
	}
	return h.Sum64()
}

func (c *circle) hashResults(s *step) uint64 {
	if s.digest == 0 {
		var h maphash.Hash
		h.SetSeed(c.seed)
		for _, m := range s.results {
			for _, part := range slices.Concat(m.Content, m.Content[0].Content) {
				h.WriteString(noise().ReplaceAllString(part.Text, "#"))
				h.Write(part.Data)
			}
		}
		s.digest, s.results = h.Sum64(), nil
	}
	return s.digest
}

// noise matches what differs between two runs that did the same: durations,
// clock times, addresses, and the random parts of temporary paths.
var noise = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\d[\d.,]* ?(?:ns|[uµμ]s|ms|s|secs?|seconds?|min|minutes?)\b|\d+m\d[\d.]*s|\d[\d.]* ?毫?秒` +
		`|(?i:duration|elapsed|time|took)\w*["':= ]+\d[\d.]*|\d\d?:\d\d:\d\d(?:[.,]\d+)?|0x[0-9a-f]{8,}` +
		`|(?:/tmp|/var/folders|\\Temp|/sessions/\S+/output)[/\\][^\s:'"]+`)
})
