// Package telemetry logs what a trace needs beyond the conversation, and sends
// spans to an OpenTelemetry collector if the environment names one.
package telemetry

import (
	"cmp"
	"context"
	"slices"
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
	exporter *exporter // nil unless spans are wanted
	fault    error     // in the settings for that

	mu      sync.Mutex
	running []*running
}

// New returns a watcher. Without a collector, all that it does is read variables.
func New(cfg *config.Config) *Watcher {
	w := new(Watcher)
	s, err := readSettings(cfg.Getenv)
	if w.fault = err; err == nil && s.endpoint != "" {
		w.exporter = newExporter(s, cfg)
	}
	return w
}

// close gives the last spans a moment to leave, and tells the user of any trouble.
func (w *Watcher) close(main *agent.Agent) error {
	w.exporter.close()
	w.exporter.complain(main)
	return nil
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
		r.tracer = &tracer{exporter: w.exporter, parent: w.spanOf(child)}
		m.Input = func(_ context.Context, a *agent.Agent, _ *agent.Input) error {
			r.tracer.turnOf(a)
			return nil
		}
		if child == nil {
			m.Close = w.close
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
	began, run, span := time.Now(), r.begin(call), r.tracer.beginCall(call)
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
