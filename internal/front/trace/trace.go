// Package trace shows what a session did and what that cost, as a tree for the
// terminal or as one page for a browser. All of it is read from the logs.
package trace

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"rein/internal/telemetry/ledger"
	"rein/session"
)

// trace is a session with its children. Its texts are as they were logged:
// whatever shows them must take the keys out.
type trace struct {
	ID       string    `json:"id"`
	Dir      string    `json:"dir"`
	Began    time.Time `json:"began"`
	Main     *item     `json:"main"`
	Models   []string  `json:"models"`
	Warnings []string  `json:"warnings"`
}

type kind string

const (
	agentItem      kind = "agent"
	promptItem     kind = "prompt"  // the user's words
	noteItem       kind = "note"    // a mechanism's words to the model
	stepItem       kind = "step"    // a reply, above its retries and calls
	requestItem    kind = "request" // one that is no step
	retryItem      kind = "retry"
	callItem       kind = "call"
	approvalItem   kind = "approval"
	compactionItem kind = "compaction"
	markItem       kind = "mark" // a rewind, a fork or a new epoch
	stopItem       kind = "stop"
)

// item is one thing that happened. rows.js has its other half.
type item struct {
	Kind kind `json:"kind"`
	// At and Millis are its start, after the trace's, and its length.
	At     int64 `json:"at"`
	Millis int64 `json:"ms,omitempty"`
	// Name says what it is, and Subject what it is about.
	Name    string `json:"name"`
	Subject string `json:"subject,omitempty"`
	details `json:"-"`
	// Part is the place of the details among the page's parts. The first of those is empty.
	Part    int  `json:"part,omitempty"`
	Failed  bool `json:"failed,omitempty"`
	Rewound bool `json:"rewound,omitempty"`
	// Sum is for the item's own request or, for an agent, for all beneath it.
	Sum ledger.Sum `json:"sum,omitzero"`
	// CompactAt is the size of the window at which a step's would be compacted.
	CompactAt int     `json:"compact_at,omitempty"`
	Items     []*item `json:"items,omitempty"`

	callID string
}

// details are the bulk of an item, which the page reads only to show or search it.
type details struct {
	// Text is what was said or, for a call, its result.
	Text     string  `json:"text,omitempty"`
	Thinking string  `json:"thinking,omitempty"`
	Input    []field `json:"input,omitempty"`
	Diff     string  `json:"diff,omitempty"`
}

type field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// all yields it and everything beneath it, parents first.
func (it *item) all(yield func(*item) bool) { it.walk(yield) }

func (it *item) walk(yield func(*item) bool) bool {
	return yield(it) && !slices.ContainsFunc(it.Items, func(child *item) bool { return !child.walk(yield) })
}

// takesTime reports whether the item stands for work or waiting of its own.
func (it *item) takesTime() bool { return it.Kind != agentItem && it.Kind != stopItem && it.Millis > 0 }

func read(path string) (*trace, error) {
	log, err := session.ReadHistory(path, nil)
	if err != nil {
		return nil, err
	}
	t := &trace{ID: log.ID, Dir: log.Dir, Began: log.Time, Models: []string{}, Warnings: []string{}}
	if len(log.Records) > 0 && log.Records[0].Time.Before(t.Began) { // a fork
		t.Began = log.Records[0].Time
	}
	t.Main = t.agent(path, log)
	return t, nil
}

// agent reads one agent's log, and puts each child beneath the call that started it.
func (t *trace) agent(path string, log *session.History) *item {
	if log.Damaged > 0 {
		t.Warnings = append(t.Warnings, fmt.Sprintf("%s has damaged lines, which are left out: %d.", path, log.Damaged))
	}
	a := build(t, log)
	calls := map[string][]*item{} // some servers use an id again
	for it := range a.all {
		if it.Kind == callItem {
			calls[it.callID] = append(calls[it.callID], it)
		} else if it != a {
			a.Sum.Add(it.Sum)
		}
	}
	for _, child := range t.children(path) {
		a.Sum.Add(child.Sum)
		parent := a
		for _, call := range calls[child.callID] {
			if parent == a || call.At <= child.At {
				parent = call
			}
		}
		for it := range child.all {
			it.Rewound = it.Rewound || parent.Rewound
		}
		at := len(parent.Items)
		for at > 0 && parent.Items[at-1].At > child.At {
			at--
		}
		parent.Items = slices.Insert(parent.Items, at, child)
	}
	a.Millis = working(a)
	return a
}

func (t *trace) children(path string) (children []*item) {
	entries, err := session.Children(path).List("")
	if err != nil {
		t.Warnings = append(t.Warnings, fmt.Sprintf("Subagents are left out: %v.", err))
	}
	for _, entry := range entries {
		if log, err := session.ReadHistory(entry.Path, nil); err == nil {
			children = append(children, t.agent(entry.Path, log))
		} else {
			t.Warnings = append(t.Warnings, fmt.Sprintf("A subagent is left out: %v.", err))
		}
	}
	slices.SortFunc(children, byStart)
	return children
}

func byStart(a, b *item) int { return cmp.Compare(a.At, b.At) }

// working returns the time in which anything beneath the agent was under way.
// That leaves out the hours between one prompt and the next.
func working(agent *item) (millis int64) {
	var busy []*item
	for it := range agent.all {
		if it.takesTime() {
			busy = append(busy, it)
		}
	}
	slices.SortFunc(busy, byStart)
	until := int64(math.MinInt64)
	for _, it := range busy {
		from := max(it.At, until)
		until = max(it.At+it.Millis, until)
		millis += until - from
	}
	return millis
}
