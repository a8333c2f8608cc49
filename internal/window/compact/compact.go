// Package compact keeps a conversation inside the model's window, and well
// short of the size at which each step gets dear.
//
// It replaces older messages with the model's own account of them. What must
// not be paraphrased never goes through that account: the user's requests, and
// whatever other mechanisms ask to keep. The log keeps everything.
package compact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rein/agent"
	"rein/llm"
	"rein/session"
)

// DefaultAt is the size, in tokens, at which a conversation is compacted even
// if its window is larger. docs/context.md works it out from the prices.
const DefaultAt = 150_000

// Options tune the mechanism.
type Options struct {
	At int // in tokens
	// Before is called before each compaction, and may object.
	Before func(ctx context.Context, a *agent.Agent, manual bool, focus string) error
}

type compactor struct {
	Options
	gauge
	requests requests
	// postponed is the size at which to try again after a failure.
	postponed int
	running   bool    // the model has replied in this run
	wanted    *string // the focus of a /compact that has yet to be done
}

// New returns the mechanism. Its place is outside the retries.
func New(o Options) agent.Mechanism {
	c := &compactor{Options: o}
	return agent.Mechanism{
		Name: name, Observe: c.observe, Input: c.input, BeforeStep: c.beforeStep, WrapModel: c.ask, WrapTool: c.boundResult,
		Start: func(context.Context, *agent.Agent) error {
			c.running = false // a run that was killed left no record of its end
			return nil
		},
	}
}

const name = "compaction"

func (c *compactor) observe(r *session.Record) {
	c.gauge.observe(r)
	c.requests.observe(r)
	switch {
	case r.Epoch != nil:
		c.postponed = 0
	case r.From == session.FromModel:
		c.running = true
	case r.Type == string(agent.Stopped):
		c.running = false
	}
}

// input takes /compact, and refuses a prompt that no compaction could make room for.
func (c *compactor) input(_ context.Context, a *agent.Agent, in *agent.Input) error {
	if in.From != session.FromUser {
		return nil
	}
	if words := strings.Fields(llm.JoinText(in.Content)); len(words) > 0 && words[0] == "/compact" {
		c.wanted, in.Content = new(strings.Join(words[1:], " ")), nil
		return nil
	}
	// The estimate errs high, so only a prompt well past the window is sure not to fit.
	if size, window := blockTokens(in.Content), c.limits(a, c.At).Window; window > 0 && size > window*3/2 {
		return fmt.Errorf("the prompt is about %d tokens, and the model's window is %d: save it to a file, and name the file in the prompt", size, window)
	}
	return nil
}

func (c *compactor) beforeStep(ctx context.Context, a *agent.Agent) ([]*session.Record, error) {
	limits := c.limits(a, c.At)
	if limits != c.logged {
		if err := a.Record(Limited.New(limits)); err != nil {
			return nil, err
		}
	}
	if focus := c.wanted; focus != nil {
		c.wanted = nil
		if err := c.compact(ctx, a, job{limits: limits, manual: true, focus: *focus}); err != nil || c.running {
			return nil, err
		}
		return nil, &agent.Stop{Reason: agent.Completed}
	}
	size := c.size(a)
	if size < max(limits.At, c.postponed) {
		return nil, nil
	}
	err := c.compact(ctx, a, job{limits: limits})
	if err == nil || ctx.Err() != nil || errors.As(err, new(*agent.Stop)) {
		return nil, cmp.Or(ctx.Err(), err)
	}
	c.postponed = size + max(size-limits.At, limits.At/5)
	if !errors.Is(err, errNothingToDrop) {
		a.Notify("The conversation was not compacted, and goes on whole: %v", err)
	}
	return nil, nil
}

// ask makes room when the server says that there is none.
func (c *compactor) ask(ctx context.Context, step *agent.Step, next agent.ModelFunc) (*llm.Message, error) {
	if step.Side {
		return next(ctx, step)
	}
	a := step.Agent
	for try, forced := 0, 0; ; try++ {
		step.Request.MaxTokens = c.replyLimit(a, c.limits(a, c.At))
		reply, err := next(ctx, step)
		if err == nil && reply.Stop == llm.WindowFull {
			c.learn(a, reply.Usage.Prompt()+reply.Usage.Output)
		}
		failure := llm.AsError(err)
		if failure == nil || failure.Kind != llm.TooLong || forced == mostSqueezes {
			return reply, err
		}
		c.learn(a, failure.Limit)
		limits := c.limits(a, c.At)
		// It may be only the room asked for the reply that did not fit.
		if try == 0 && c.size(a) < limits.At && c.replyLimit(a, limits) != step.Request.MaxTokens {
			continue
		}
		// Whatever the window is said to be, this much has just been too much.
		limits.At = min(limits.At, c.size(a)) >> forced
		forced++
		if err := c.compact(ctx, a, job{limits: limits, forced: true, squeezed: forced - 1}); errors.Is(err, errNothingToDrop) {
			return nil, failure
		} else if err != nil {
			return nil, err
		}
		if err := step.Use(ctx, step.Model); err != nil {
			return nil, err
		}
	}
}

// mostSqueezes bounds the attempts to make one request fit.
const mostSqueezes = 4

// job is one compaction.
type job struct {
	limits Limits
	focus  string
	manual bool
	// forced says that the conversation cannot go on as it is, so that a poor
	// account of it is better than none.
	forced bool
	// squeezed counts the forced compactions that have not been enough.
	squeezed int
}

// wordBudget is how many bytes of the user's own words can stay. It goes by
// the window, not by the size that is cheapest.
func (j job) wordBudget() int {
	return max(j.limits.At/2, j.limits.Window*3/8>>j.squeezed) * bytesPerToken
}

// worthIt reports whether dropping so many messages, and keeping so many
// tokens of the user's words, frees enough. Otherwise a huge prompt would be
// compacted again and again, for little gain and the loss of the cache.
func (j job) worthIt(w session.Window, drop, words int) bool {
	if j.manual {
		return drop > len(w.Epoch.Lead) && messageTokens(w.Messages[len(w.Epoch.Lead):drop]) > 0
	}
	return messageTokens(w.Messages[:drop])-words >= max(j.limits.At/5, min(words, j.limits.At/2))
}

var errNothingToDrop = errors.New("there is too little to compact")

func (c *compactor) compact(ctx context.Context, a *agent.Agent, j job) error {
	window, before := a.Window(), c.size(a)
	drop := chooseCut(window, j)
	words, cutShort := c.requests.before(len(window.Messages)-drop, j.wordBudget())
	if drop == 0 || !j.forced && !j.worthIt(window, drop, len(strings.Join(words, ""))/bytesPerToken) {
		return errNothingToDrop
	}
	if err := c.Before(ctx, a, j.manual, j.focus); err != nil {
		return err
	}
	account, err := summarise(ctx, a, drop, j)
	if err != nil {
		return err
	}
	if cutShort {
		a.Notify("Your messages no longer all fit the window. The first and the newest stay; the model can read the rest in the log.")
	}
	lead := leadMessage(a, words, account, j.limits.At/4)
	if err := a.Renew(ctx, a.Model(), session.Epoch{Reason: name, Drop: drop, Lead: []*llm.Message{lead}}); err != nil {
		return err
	}
	a.Notify("Compacted the conversation from %d to about %d tokens.", before, c.size(a))
	return nil
}

// chooseCut returns how many of the oldest messages go. The latest steps stay,
// as many as fit an eighth of the size. The very latest, which the model has
// yet to act on, goes only if there is no room for it.
func chooseCut(w session.Window, j job) int {
	if j.manual {
		return len(w.Messages)
	}
	cut, size := 0, 0
	for i := len(w.Messages) - 1; i > len(w.Epoch.Lead); i-- {
		if size += blockTokens(w.Messages[i].Content); cut > 0 && size > j.limits.At/8 {
			break
		}
		if w.Messages[i].Role == llm.Assistant {
			cut = i
		}
	}
	answered := len(w.Epoch.Lead) > 0 || slices.ContainsFunc(w.Messages, func(m *llm.Message) bool { return m.Role == llm.Assistant })
	if j.forced && answered && (cut == 0 || messageTokens(w.Messages[cut:]) > j.limits.At*2/3) {
		return len(w.Messages)
	}
	return cut
}
