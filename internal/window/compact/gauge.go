package compact

import (
	"cmp"
	"context"
	"sync/atomic"

	"rein/agent"
	"rein/internal/clip"
	"rein/session"
)

// Limits are the sizes, in tokens, that a conversation is held to.
type Limits struct {
	Model  string `json:"model"`
	Window int    `json:"window,omitempty"`
	// Learned says that the window is the one that the server gave in an error.
	Learned bool `json:"learned,omitempty"`
	At      int  `json:"compact_at"`
}

// Limited is the kind of record that holds the [Limits] from then on.
const Limited session.Kind[Limits] = "window"

// gauge knows how full the window is, at no cost but that of what is added.
type gauge struct {
	counted int  // the server's newest count, plus an estimate of what came after
	stale   bool // an epoch has begun since
	logged  Limits
	learned Limits
	// For tools, which run beside the loop: the window, and how many calls share it.
	window, calls atomic.Int64
}

func (g *gauge) observe(r *session.Record) {
	if r.From == session.FromModel {
		g.calls.Store(int64(len(r.Message.Calls())))
	}
	switch limits, ok := Limited.Of(r); {
	case ok:
		if g.logged = limits; limits.Learned {
			g.learned = limits
		}
		g.window.Store(int64(limits.Window))
	case r.Epoch != nil:
		g.stale = true
	case r.Message != nil && r.Message.Usage.Prompt() > 0:
		g.counted, g.stale = r.Message.Usage.Prompt()+r.Message.Usage.Output, false
	case r.Message != nil:
		g.counted += blockTokens(r.Message.Content)
	}
}

// size returns the size of the next request.
func (g *gauge) size(a *agent.Agent) int {
	if g.stale {
		g.counted, g.stale = total(Parts(a.Window())), false
	}
	return g.counted
}

// learn takes note of the real size of the window, if tokens is not zero.
func (g *gauge) learn(a *agent.Agent, tokens int) {
	if tokens > 0 {
		g.learned = Limits{Model: a.Model().Info().ID, Window: tokens}
	}
}

func (g *gauge) limits(a *agent.Agent, at int) Limits {
	info := a.Model().Info()
	l := Limits{Model: info.ID, Window: info.Window, At: at}
	if g.learned.Model == info.ID && g.learned.Window < cmp.Or(l.Window, g.learned.Window+1) {
		l.Window, l.Learned = g.learned.Window, true
	}
	if l.Window > 0 { // the rest is for one more step and the account of it all
		l.At = min(l.At, l.Window*3/4)
	}
	if info.Price != nil && info.Price.LongFrom > 0 && at == DefaultAt {
		l.At = min(l.At, info.Price.LongFrom*9/10)
	}
	return l
}

// replyLimit returns the room that is left for a reply, or zero if there is
// plenty. Many servers refuse a request that asks for more than is left.
func (g *gauge) replyLimit(a *agent.Agent, l Limits) int {
	const plenty, least = 64_000, 256
	room := (l.Window - g.size(a)) * 9 / 10
	if l.Window == 0 || room >= min(plenty, cmp.Or(a.Model().Info().MaxOutput, plenty/2)) {
		return 0
	}
	return max(room, least)
}

// boundResult keeps one result to a quarter of the window, and those of one
// reply to half of it, so that the model can always be shown its latest step.
func (g *gauge) boundResult(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
	const least, remarks = 1000, 500 // bytes
	room := int(g.window.Load()/2/max(2, g.calls.Load())) * bytesPerToken
	if room == 0 {
		return next(ctx, call)
	}
	call.Room = max(room-remarks, least)
	result := next(ctx, call)
	for i, b := range result.Content {
		result.Content[i].Text = clip.Ends(b.Text, call.Room+remarks, "the model's window is small; ask for less at a time")
	}
	return result
}
