package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"rein/agent"
	"rein/internal/guard/retry"
	"rein/internal/telemetry/ledger"
	"rein/internal/window/compact"
	"rein/llm"
	"rein/session"
)

// builder turns one log's records into items.
type builder struct {
	*trace
	agent    *item
	requests []ledger.Request // those still to come
	// pending are the requests and retries that no reply or epoch has claimed yet.
	pending   []*item
	calls     []*item // of the newest reply
	steps     int
	compactAt int
	rewound   bool // the record at hand has been left behind
}

func build(t *trace, log *session.History) *item {
	b := &builder{trace: t, requests: ledger.Requests(log.Records)}
	b.agent = &item{Kind: agentItem, Name: "main", At: max(0, b.at(log.Time))}
	copied := log.ForkedFrom != ""
	for _, r := range log.Records {
		if copied && !log.Copied(r.Time) {
			b.fork(log)
			copied = false
		}
		b.rewound = log.LeftBehind(r)
		b.take(r)
	}
	if b.flush(); copied {
		b.fork(log)
	}
	return b.agent
}

func (b *builder) at(t time.Time) int64 { return t.Sub(b.Began).Milliseconds() }

func (b *builder) item(k kind, name string, at time.Time) *item {
	return &item{Kind: k, Name: name, At: b.at(at), Rewound: b.rewound}
}

// add appends an item to the agent's, after any requests that came before it.
func (b *builder) add(k kind, name string, at time.Time) *item {
	b.flush()
	it := b.item(k, name, at)
	b.agent.Items = append(b.agent.Items, it)
	return it
}

func (b *builder) flush() {
	b.agent.Items, b.pending = append(b.agent.Items, b.pending...), nil
}

func (b *builder) take(r *session.Record) {
	switch {
	case r.Message != nil:
		b.message(r)
	case r.Epoch != nil:
		b.epoch(r)
	}
	if _, ok := session.Spent.Of(r); ok {
		b.spend()
	} else if failure, ok := retry.Retried.Of(r); ok {
		b.retry(r, failure)
	} else if call, ok := ledger.Called.Of(r); ok {
		b.timed(call)
	} else if denial, ok := agent.Denied.Of(r); ok {
		b.denied(r, denial)
	} else if limits, ok := compact.Limited.Of(r); ok {
		b.compactAt = limits.At
	} else if child, ok := agent.Born.Of(r); ok {
		b.agent.Name, b.agent.Subject, b.agent.callID = cmp.Or(child.Name, child.Type), child.Type, child.CallID
	} else if stop, ok := agent.Stopped.Of(r); ok {
		it := b.add(stopItem, string(stop.Reason), r.Time)
		it.Text, it.Failed = stop.Detail, stop.Reason != agent.Completed
	} else if _, ok := session.Rewound.Of(r); ok {
		b.add(markItem, "rewind", r.Time)
	}
}

func (b *builder) message(r *session.Record) {
	switch r.From {
	case session.FromModel:
		b.step(r)
	case session.FromTool:
		b.result(r)
	case session.FromUser, "parent":
		b.add(promptItem, "prompt", r.Time).Text = cmp.Or(textOf(r.Message.Content), "(a command to rein)")
	default:
		it := b.add(noteItem, r.From, r.Time)
		it.Text = strings.TrimSpace(reminderTags.Replace(textOf(r.Message.Content)))
	}
}

var reminderTags = strings.NewReplacer("<system-reminder>\n", "", "\n</system-reminder>", "")

func (b *builder) spend() {
	request := b.requests[0]
	b.requests = b.requests[1:]
	it := b.item(requestItem, "request", request.Ended)
	it.At, it.Millis, it.Subject, it.Sum = it.At-request.Millis, request.Millis, request.Model, request.Sum
	b.pending = append(b.pending, it)
	if !slices.Contains(b.Models, request.Model) {
		b.Models = append(b.Models, request.Model)
	}
}

// claim takes the newest pending request, if ok agrees, for it to be part of into.
func (b *builder) claim(into *item, ok func(request *item) bool) {
	last := len(b.pending) - 1
	if last < 0 || b.pending[last].Kind != requestItem || !ok(b.pending[last]) {
		return
	}
	request := b.pending[last]
	into.At, into.Millis, into.Subject, into.Sum = request.At, request.Millis, request.Subject, request.Sum
	b.pending = b.pending[:last]
}

// takeRetries returns those that led up to the request that has just been claimed.
func (b *builder) takeRetries() []*item {
	first := len(b.pending)
	for first > 0 && b.pending[first-1].Kind == retryItem {
		first--
	}
	retries := slices.Clone(b.pending[first:])
	b.pending = b.pending[:first]
	return retries
}

func (b *builder) retry(r *session.Record, failure retry.Failure) {
	it := b.item(retryItem, "retry", r.Time)
	b.claim(it, func(*item) bool { return failure.Billed })
	it.At, it.Millis = b.at(r.Time)-failure.Millis, failure.Millis+failure.Wait
	it.Subject, it.Failed = failure.Cause, true
	if failure.Fallback != "" {
		it.Subject = "with " + failure.Fallback + ": " + failure.Cause
	}
	b.pending = append(b.pending, it)
}

func (b *builder) step(r *session.Record) {
	b.steps++
	m, it := r.Message, b.item(stepItem, fmt.Sprint("step ", b.steps), r.Time)
	// A reply that was interrupted has no usage of its own, and one that rein made up no request.
	b.claim(it, func(request *item) bool { return request.Sum.Usage == m.Usage || m.Stop == "" })
	it.Items, it.Text, it.CompactAt = b.takeRetries(), m.Text(), b.compactAt
	b.flush()
	b.agent.Items, b.calls = append(b.agent.Items, it), nil
	for _, block := range m.Content {
		switch block.Type {
		case llm.ThinkingBlock:
			it.Thinking = strings.TrimSpace(it.Thinking + "\n\n" + block.Text)
		case llm.CallBlock:
			call := b.call(block, r.Time)
			b.calls, it.Items = append(b.calls, call), append(it.Items, call)
		}
	}
}

func (b *builder) epoch(r *session.Record) {
	switch r.Epoch.Reason {
	case "start":
	case "compaction":
		it := b.item(compactionItem, "compaction", r.Time)
		b.claim(it, func(*item) bool { return true })
		it.Items, it.Subject = b.takeRetries(), fmt.Sprintf("%d messages left the window", r.Epoch.Drop)
		for _, m := range r.Epoch.Lead {
			if m != nil {
				it.Text += reminderTags.Replace(m.Text())
			}
		}
		b.flush()
		b.agent.Items = append(b.agent.Items, it)
	default:
		b.add(markItem, "fresh prompt", r.Time).Subject = "because of: " + r.Epoch.Reason
	}
}

func (b *builder) fork(log *session.History) {
	b.flush()
	var before ledger.Sum
	for it := range b.agent.all {
		before.Add(it.Sum)
	}
	it := b.add(markItem, "fork", log.Time)
	it.Subject, it.Rewound = fmt.Sprintf("all above, which cost %v, was copied from session %.8s", before.Cost, log.ForkedFrom), false
}
