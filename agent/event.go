package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"rein/llm"
	"rein/session"
)

// Event is something that happened in an agent.
type Event struct {
	Agent string // its id
	Child *Child // nil for the main agent
	Seq   int    // counts from 1 across the main agent and its children
	// What is one of:
	//   - [*session.Record]: a line was appended to the log
	//   - [llm.Delta]: more of a reply arrived
	//   - [CallStarted], [CallOutput], [Retrying], [Notice], [Question], [Withdrawn]
	//   - [Outcome]: the end of [Agent.Do]
	What any
}

// Child describes an agent that another one started.
type Child struct {
	Name string `json:"name"` // for people
	Type string `json:"type"`
	// CallID is that of the parent's call that started it.
	CallID string `json:"call_id,omitempty"`
	// Parent is that agent's id. A log says so by where it lies.
	Parent string `json:"-"`
}

// Born is the kind of a child's first record. Its log is in the parent's [session.Children].
const Born session.Kind[Child] = "child"

// CallStarted says that a call is on its way to its tool.
type CallStarted struct {
	ID, Tool string
	Input    json.RawMessage
	Effects  Effects
}

// Subject says what the call is about, for a person who is in the directory dir.
func (c CallStarted) Subject(dir string) string {
	subject := cmp.Or(c.Effects.Subject, c.Effects.Command)
	if paths := slices.Concat(c.Effects.Writes, c.Effects.Reads); subject == "" && len(paths) > 0 {
		subject = paths[0]
		if rel, err := filepath.Rel(dir, subject); err == nil && filepath.IsLocal(rel) {
			subject = rel
		}
	}
	return cmp.Or(subject, string(c.Input))
}

// Describe returns what [CallStarted] says of a call in a reply, without running it.
func (a *Agent) Describe(block llm.Block) CallStarted {
	if call, err := a.prepare(NoWait(), block, false); err == nil {
		return CallStarted{call.ID, call.Tool.Name, call.Input, call.Effects}
	}
	return CallStarted{ID: block.ID, Tool: block.Name, Input: block.Input}
}

// CallOutput holds the end of what a running call has printed so far.
type CallOutput struct{ ID, Tail string }

// Retrying says that a request failed and will be sent again. The deltas seen
// since the last reply are void.
type Retrying struct {
	Attempt, Of int
	Wait        time.Duration
	Err         *llm.Error
}

// Notice is something that the user should know. The model does not see it.
type Notice string

// Question asks the user to choose. The agent waits for [Agent.Answer].
type Question struct {
	ID      string // set by Ask
	Title   string
	Detail  string
	Choices []Choice
	Many    bool // more than one choice may be picked
	// Tool, CallID and Input identify the call that is asked about, if any.
	Tool, CallID string
	Input        json.RawMessage
}

// Withdrawn holds the id of a [Question] that no longer waits for an answer.
type Withdrawn string

// Yes is the answer that picks the first choice. For an approval, that is a yes
// for this once.
func (q Question) Yes() (a Answer) {
	for _, c := range q.Choices[:min(1, len(q.Choices))] {
		a.Keys = append(a.Keys, c.Key)
	}
	return a
}

// InWords returns an answer to q as people would say it: the labels of the
// choices, then what the user wrote.
func (q Question) InWords(a Answer) string {
	var words []string
	for _, c := range q.Choices {
		if slices.Contains(a.Keys, c.Key) {
			words = append(words, c.Label)
		}
	}
	if a.Text != "" {
		words = append(words, a.Text)
	}
	return strings.Join(words, "; ")
}

// Choice is one answer on offer.
type Choice struct{ Key, Label, Detail string }

// Answer is the reply to a [Question].
type Answer struct {
	Keys []string // of the choices picked
	Text string   // the user's own words, if any
	// Unattended means that nobody is there to ask, which counts as a no.
	Unattended bool
}

// Denial is a call that was not allowed to run.
type Denial struct {
	Tool   string          `json:"tool_name"`
	CallID string          `json:"tool_use_id"`
	Input  json.RawMessage `json:"tool_input"`
}

// Denied is the kind of record that holds a [Denial].
const Denied session.Kind[Denial] = "denial"

// events is the one ordered stream of an agent and its children.
type events struct {
	mu     sync.Mutex
	seq    int
	reader func(Event)

	questions  sync.Map // id → chan Answer
	overhearer atomic.Pointer[Overhearer]
}

// Listen makes reader receive the events of the agent, and of its
// children, one at a time. The agent waits while reader runs. It may call
// Send, Interrupt and Answer.
func (a *Agent) Listen(reader func(Event)) { a.events.listen(reader) }

func (e *events) listen(reader func(Event)) (before func(Event)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	before, e.reader = e.reader, reader
	return before
}

// Emit reports that something happened, and whether anyone was listening.
func (a *Agent) Emit(what any) (heard bool) {
	e := a.events
	e.mu.Lock()
	defer e.mu.Unlock()
	e.seq++
	if e.reader != nil {
		e.reader(Event{a.ID(), a.child, e.seq, what})
	}
	return e.reader != nil
}

// Notify emits a [Notice].
func (a *Agent) Notify(format string, args ...any) { a.Emit(Notice(fmt.Sprintf(format, args...))) }

// Ask emits q and waits for its answer. With no listener it is unattended.
func (a *Agent) Ask(ctx context.Context, q Question) (given Answer, _ error) {
	q.ID = session.NewID()
	defer a.overheard(q, &given)()
	answer := make(chan Answer, 1)
	a.events.questions.Store(q.ID, answer)
	defer a.events.questions.Delete(q.ID)
	if !a.Emit(q) {
		return Answer{Unattended: true}, nil
	}
	select {
	case got := <-answer:
		return got, nil
	case <-ctx.Done():
		a.Emit(Withdrawn(q.ID))
		return Answer{}, ctx.Err()
	}
}

// Answer answers the question with this id. Only the first answer counts.
func (a *Agent) Answer(id string, answer Answer) error {
	waiting, ok := a.events.questions.LoadAndDelete(id)
	if !ok {
		return fmt.Errorf("no question with id %s is open", strconv.Quote(id))
	}
	waiting.(chan Answer) <- answer
	return nil
}
