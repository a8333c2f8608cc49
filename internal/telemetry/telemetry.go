// Package telemetry logs what a trace needs beyond the conversation, and sends
// spans to an OpenTelemetry collector if the environment names one.
package telemetry

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/telemetry/ledger"
	"rein/llm"
	"rein/session"
)

// Watcher follows all the agents of one run.
type Watcher struct {
	source   Source
	exporter *exporter // nil unless spans are wanted
	fault    error     // in the settings for that

	mu      sync.Mutex
	running []*running
}

// Source names the provider of a model, and the host and port that serve it.
type Source func(llm.Model) (provider, host string)

// running is a call under way. The watcher's lock guards its questions.
type running struct {
	agent, id string
	questions []*question
}

type question struct {
	agent.Question
	began  time.Time
	logged *ledger.Question // once it has been answered
	unseen bool             // nobody was there
}

// New returns a watcher. Without a collector, all that it does is read variables.
func New(cfg *config.Config, source Source) *Watcher {
	w := &Watcher{source: source}
	s, err := readSettings(cfg.Getenv)
	if w.fault = err; err == nil && s.endpoint != "" {
		w.exporter = newExporter(s, cfg)
	}
	return w
}

// Close gives the last spans a moment to leave, and tells the user of any trouble.
func (w *Watcher) Close(main *agent.Agent) {
	if w.exporter != nil {
		w.exporter.close()
		w.exporter.complain(main)
	}
}

// Mechanism returns one agent's tie to the watcher; child is nil for the main
// agent. It must be the outermost wrapper, so that its times leave nothing out.
func (w *Watcher) Mechanism(child *agent.Child) agent.Mechanism {
	r := &recorder{Watcher: w, prices: map[string]ledger.Price{}}
	m := agent.Mechanism{Name: "telemetry", Observe: r.observe, WrapModel: r.ask, WrapTool: r.call}
	if w.fault != nil && child == nil {
		m.Start = func(_ context.Context, a *agent.Agent) error {
			a.Notify("No spans are sent: %v.", w.fault)
			return nil
		}
	}
	if w.exporter != nil {
		r.tracer = &tracer{exporter: w.exporter, source: w.source, parent: w.spanOf(child)}
		m.Input = func(_ context.Context, a *agent.Agent, _ *agent.Input) error {
			r.tracer.turnOf(a)
			return nil
		}
	}
	return m
}

// spanOf returns that of the call which started a child, or else the one
// that rein itself was started under.
func (w *Watcher) spanOf(child *agent.Child) spanID {
	if child != nil {
		if id, ok := w.exporter.hirings.Load(child.CallID); ok {
			return id.(spanID)
		}
	}
	return w.exporter.parent
}

// Overhear returns a reader that takes note of questions on their way to reader.
func (w *Watcher) Overhear(reader func(agent.Event)) func(agent.Event) {
	if reader == nil {
		return nil
	}
	return func(e agent.Event) {
		if q, ok := e.What.(agent.Question); ok {
			w.asked(e.Agent, q)
		}
		reader(e)
	}
}

// asked puts q with the call that it names or, failing that, the agent's newest.
func (w *Watcher) asked(by string, q agent.Question) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range slices.Backward(w.running) {
		if r.agent == by && r.id == cmp.Or(q.CallID, r.id) {
			r.questions = append(r.questions, &question{Question: q, began: time.Now()})
			return
		}
	}
}

// Answered takes note of an answer, which must not have been delivered yet.
func (w *Watcher) Answered(id string, answer agent.Answer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range w.running {
		for _, q := range r.questions {
			if q.ID == id && q.logged == nil {
				q.logged, q.unseen = q.close(answer), answer.Unattended
			}
		}
	}
}

func (q *question) close(answer agent.Answer) *ledger.Question {
	var words []string
	for _, choice := range q.Choices {
		if slices.Contains(answer.Keys, choice.Key) {
			words = append(words, choice.Label)
		}
	}
	if answer.Text != "" {
		words = append(words, answer.Text)
	}
	return &ledger.Question{Title: q.Title, Span: ledger.Since(q.began), Answer: strings.Join(words, "; ")}
}

func (w *Watcher) begin(r *running) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running = append(w.running, r)
}

// end returns the questions that a person was asked during the call.
func (w *Watcher) end(r *running) (asked []ledger.Question) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running = slices.DeleteFunc(w.running, func(other *running) bool { return other == r })
	for _, q := range r.questions {
		if !q.unseen {
			asked = append(asked, *cmp.Or(q.logged, q.close(agent.Answer{})))
		}
	}
	return asked
}

// recorder follows one agent. The watcher's lock guards its state.
type recorder struct {
	*Watcher
	tracer *tracer // nil unless spans are wanted
	prices map[string]ledger.Price
	reply  *llm.Message // the newest
}

func (r *recorder) observe(record *session.Record) {
	r.tracer.observe(record)
	r.mu.Lock()
	defer r.mu.Unlock()
	if price, ok := ledger.Priced.Of(record); ok {
		r.prices[price.Model] = price
	} else if record.From == session.FromModel {
		r.reply = record.Message
	}
}

func (r *recorder) ask(ctx context.Context, step *agent.Step, next agent.ModelFunc) (*llm.Message, error) {
	if err := r.logPrice(step); err != nil {
		return nil, err
	}
	reply, err := r.tracer.chat(ctx, step, next)
	// Again, since a fallback may have taken over, or the server named its price.
	return reply, cmp.Or(err, r.logPrice(step))
}

// logPrice keeps the price in the log, so that what caching saved can be worked
// out after prices and settings have changed.
func (r *recorder) logPrice(step *agent.Step) error {
	info := step.Model.Info()
	if info.Price == nil {
		return nil
	}
	r.mu.Lock()
	logged := r.prices[info.ID]
	r.mu.Unlock()
	if price := ledger.PriceOf(info); price != logged {
		return step.Agent.Record(ledger.Priced.New(price))
	}
	return nil
}

func (r *recorder) call(ctx context.Context, call *agent.Call, next agent.ToolFunc) (result agent.Result) {
	r.mu.Lock()
	inReply := r.reply != nil && slices.ContainsFunc(r.reply.Content, func(b llm.Block) bool { return b.ID == call.ID })
	r.mu.Unlock()
	began, run, span := time.Now(), &running{agent: call.Agent.ID(), id: call.ID}, r.tracer.beginCall(call)
	r.begin(run)
	defer func() { // also if the tool panics
		logged := ledger.Call{ID: call.ID, Tool: call.Tool.Name, Span: ledger.Since(began), Questions: r.end(run)}
		if !inReply {
			logged.Input, logged.Failed = call.Input, result.IsError
		}
		r.tracer.endCall(span, call, result, logged.Questions)
		result.Records = append(result.Records, ledger.Called.New(logged))
	}()
	return next(ctx, call)
}
