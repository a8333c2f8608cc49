package agent

import (
	"context"
	"strings"

	"rein/llm"
	"rein/session"
)

// Step is a request on its way through the model wrappers, which may change it.
type Step struct {
	Agent   *Agent
	Model   llm.Model
	Request llm.Request
	// Side marks a request whose reply is not the conversation's next message,
	// such as a summary.
	Side bool
}

func stream(ctx context.Context, s *Step) (*llm.Message, error) {
	s.Agent.log.Sync()
	return s.Model.Stream(ctx, s.Request)
}

func (a *Agent) askModel(ctx context.Context) (*llm.Message, error) {
	step := &Step{Agent: a}
	step.Request = llm.Request{Effort: a.Effort(), OnDelta: func(d llm.Delta) { a.Emit(d) }}
	if err := step.Use(ctx, a.Model()); err != nil {
		return nil, err
	}
	reply, err := a.ask(ctx, step)
	if err != nil && ctx.Err() != nil && reply != nil && strings.TrimSpace(reply.Text()) != "" {
		// The user has seen these words, so the model should know that it said them.
		partial := &llm.Message{Role: llm.Assistant, Model: reply.Model, Content: []llm.Block{llm.Text(reply.Text())}}
		if err := a.Record(session.NewMessage(session.FromModel, partial), Note("loop", interruptedReply)); err != nil {
			return nil, err
		}
	}
	return reply, err
}

const (
	interruptedReply = "The user interrupted that reply."
	cutOffReply      = "That reply reached the output limit. Carry on from where it broke off, without repeating it."
)

func (a *Agent) recordReply(reply *llm.Message) error {
	records := []*session.Record{session.NewMessage(session.FromModel, reply)}
	if reply.Stop.CutOff() && len(reply.Calls()) == 0 {
		records = append(records, Note("loop", cutOffReply))
	}
	if err := a.Record(records...); err != nil {
		return err
	}
	if last := a.outcome.Reply; last == nil || !last.Stop.Unfinished() || len(last.Calls()) > 0 {
		a.outcome.Answer = ""
	}
	a.outcome.Answer += reply.Text()
	a.outcome.Reply = reply
	a.outcome.Steps++
	return nil
}

// Consult asks a model something on the side, through the same wrappers as
// any step, so that it is retried and paid for alike.
func (a *Agent) Consult(ctx context.Context, model llm.Model, req llm.Request) (*llm.Message, error) {
	return a.ask(ctx, &Step{Agent: a, Model: model, Request: req, Side: true})
}

// Use points the step at model and at the agent's window as it is now. It is
// not for side steps.
func (s *Step) Use(ctx context.Context, model llm.Model) error {
	if err := s.Agent.renewFor(ctx, model); err != nil {
		return err
	}
	s.Model, s.Request.Prompt, s.Request.Messages = model, s.Agent.window.Epoch.Prompt, s.Agent.window.Messages
	return nil
}

// Conclude returns text as if the model had ended its turn with it. A wrapper
// that knows the answer so saves a request, and the stop checks still run.
func (s *Step) Conclude(text string) *llm.Message {
	s.Agent.Emit(llm.Delta{Type: llm.TextBlock, Text: text})
	return &llm.Message{Role: llm.Assistant, ID: session.NewID(), Model: s.Model.Info().ID, Stop: llm.EndTurn, Content: []llm.Block{llm.Text(text)}}
}

// renewFor starts an epoch unless the present one suits the model.
func (a *Agent) renewFor(ctx context.Context, model llm.Model) error {
	switch {
	case a.window.Epoch == nil:
		return a.Renew(ctx, model, session.Epoch{Reason: "start"})
	case a.window.Epoch.Family != model.Info().Family:
		return a.Renew(ctx, model, session.Epoch{Reason: "model"})
	default:
		return nil
	}
}

// Renew starts the epoch e for model, with a freshly rendered prompt. This is
// the only way to change what has been sent, and it costs the prompt cache.
func (a *Agent) Renew(ctx context.Context, model llm.Model, e session.Epoch) error {
	info := model.Info()
	e.Family, e.Prompt = info.Family, new(llm.Prompt)
	records := []*session.Record{{Type: session.EpochType, Epoch: &e}}
	for _, m := range a.mechanisms {
		if m.Section == nil {
			continue
		}
		text, more, err := m.Section(ctx, a)
		if err != nil {
			return err
		}
		if text = strings.TrimSpace(llm.Text(text).Text); text != "" {
			e.Prompt.Sections = append(e.Prompt.Sections, llm.Section{Name: m.Name, Text: text})
		}
		records = append(records, more...)
	}
	for _, t := range a.tools {
		if deferred := t.DeferredFor(info); (t.Listed == nil || t.Listed(info)) && (!deferred || info.DefersTools) {
			spec := t.Spec()
			spec.Deferred = deferred
			e.Prompt.Tools = append(e.Prompt.Tools, spec)
		}
	}
	return a.Record(records...)
}
