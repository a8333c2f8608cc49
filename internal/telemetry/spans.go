package telemetry

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"rein/agent"
	"rein/internal/guard/retry"
	"rein/internal/provider"
	"rein/internal/telemetry/ledger"
	"rein/llm"
	"rein/session"
)

// tracer makes one agent's spans, by version 0.1.0 of OpenTelemetry's
// conventions for generative AI. A nil tracer makes none.
type tracer struct {
	*exporter
	parent spanID

	mu    sync.Mutex
	turn  *span    // from an input to the run's end; nil between runs
	chats []*spent // under way: a compaction may come in the middle of a step
}

// spent is a request's span, with what it has cost so far, retries and all.
type spent struct {
	*span
	session.Spending
}

// turnOf returns the span of the run under way, which it begins if need be.
func (t *tracer) turnOf(a *agent.Agent) spanID {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.turn == nil {
		name := "rein"
		if child := a.Child(); child != nil {
			name = child.Type // its name is the model's words, and so content
		}
		t.turn = newSpan(t.parent, internalSpan, "invoke_agent", name, a)
		t.turn.set("gen_ai.agent.name", name)
		describe(t.turn, a.Model())
	}
	return t.turn.spanID
}

// describe names a model and its provider in s, and returns the host and port that serve it.
func describe(s *span, model llm.Model) (address string) {
	name := "unknown"
	if m, ok := model.(*provider.Model); ok {
		name, _, _ = strings.Cut(m.Name, "/")
		address, _ = m.Source()
	}
	switch {
	case name == "openai-chat":
		name = "openai"
	case name == "gemini":
		name = "gcp.gemini"
	case strings.HasPrefix(name, "kimi"):
		name = "moonshot_ai"
	}
	s.set("gen_ai.provider.name", name)
	s.set("gen_ai.request.model", model.Info().ID)
	return address
}

func (t *tracer) observe(r *session.Record) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.turn == nil { // such as while a resumed log is read
		return
	}
	if len(t.chats) > 0 {
		chat := t.chats[len(t.chats)-1]
		chat.Observe(r)
		if failure, ok := retry.Retried.Of(r); ok {
			chat.event("rein.retry", time.Now(), attribute("error.type", string(failure.Kind)), attribute("rein.wait_ms", int(failure.Wait)))
		}
	}
	if r.Epoch != nil && r.Epoch.Reason == "compaction" {
		t.turn.event("rein.compaction", time.Now())
	}
	if stop, ok := agent.Stopped.Of(r); ok {
		if t.turn.set("rein.stop_reason", string(stop.Reason)); stop.Reason != agent.Completed {
			t.turn.fail(string(stop.Reason))
		}
		t.add(t.turn)
		t.turn = nil
	}
}

func (t *tracer) chat(ctx context.Context, step *agent.Step, next agent.ModelFunc) (*llm.Message, error) {
	if t == nil {
		return next(ctx, step)
	}
	t.complain(step.Agent)
	chat := &spent{span: newSpan(t.turnOf(step.Agent), clientSpan, "chat", step.Model.Info().ID, step.Agent)}
	t.mu.Lock()
	t.chats = append(t.chats, chat)
	t.mu.Unlock()
	t.describeRequest(chat.span, step)
	reply, err := next(ctx, step)
	t.mu.Lock()
	t.chats = slices.DeleteFunc(t.chats, func(other *spent) bool { return other == chat })
	t.mu.Unlock()
	if err == nil && chat.Spending == nil {
		return reply, nil // a wrapper knew the answer, and no model was asked
	}
	chat.describeReply(reply, err)
	if t.content && reply != nil {
		chat.set("gen_ai.output.messages", t.messages([]*llm.Message{reply}))
	}
	t.add(chat.span)
	return reply, err
}

func (t *tracer) describeRequest(s *span, step *agent.Step) {
	address := describe(s, step.Model)
	s.set("gen_ai.request.stream", true)
	s.set("gen_ai.request.reasoning.level", step.Request.Effort)
	if host, port, err := net.SplitHostPort(address); err == nil {
		number, _ := strconv.Atoi(port) // it is from a parsed URL
		s.set("server.address", host)
		s.set("server.port", number)
	} else if address != "" {
		s.set("server.address", address)
		s.set("server.port", 443)
	}
	if step.Side {
		s.set("rein.side_request", true)
	}
	if t.content {
		t.describeInput(s, step.Request)
	}
}

func (s *spent) describeReply(reply *llm.Message, err error) {
	if s.Spending != nil {
		usage := s.Usage()
		s.set("gen_ai.usage.input_tokens", usage.Prompt()) // the conventions count cached tokens in
		s.set("gen_ai.usage.output_tokens", usage.Output)
		s.set("gen_ai.usage.cache_read.input_tokens", usage.CacheRead)
		s.set("gen_ai.usage.cache_write.input_tokens", usage.CacheWrite)
		if usd := s.USD(); usd != nil {
			s.set("rein.cost_usd", *usd)
		}
	}
	if err != nil {
		s.fail(errorType(err))
		return
	}
	s.set("gen_ai.response.id", reply.ID)
	s.set("gen_ai.response.model", reply.Model)
	s.set("gen_ai.response.finish_reasons", []string{string(reply.Stop)})
}

// errorType names the class of an error. Its words may quote content, and stay here.
func errorType(err error) string {
	if stop, ok := errors.AsType[*agent.Stop](err); ok {
		return string(stop.Reason)
	}
	if failure := llm.AsError(err); failure != nil {
		return string(failure.Kind)
	}
	if errors.Is(err, context.Canceled) {
		return string(agent.Interrupted)
	}
	return "_OTHER"
}

func (t *tracer) beginCall(call *agent.Call) *span {
	if t == nil {
		return nil
	}
	s := newSpan(t.turnOf(call.Agent), internalSpan, "execute_tool", call.Tool.Name, call.Agent)
	s.set("gen_ai.tool.name", call.Tool.Name)
	s.set("gen_ai.tool.call.id", call.ID)
	s.set("gen_ai.tool.type", "function")
	if call.Tool.Name == "Agent" {
		t.hirings.Store(call.ID, s.spanID)
	}
	return s
}

func (t *tracer) endCall(s *span, call *agent.Call, result agent.Result, asked []ledger.Question) {
	if t == nil {
		return
	}
	for _, q := range asked {
		s.event("rein.question", q.Began, attribute("rein.wait_ms", int(q.Millis)))
	}
	switch denied := slices.ContainsFunc(result.Records, func(r *session.Record) bool { return r.Type == string(agent.Denied) }); {
	case result.IsError && denied:
		s.fail("permission_denied")
	case result.IsError:
		s.fail("tool_error")
	}
	if t.content {
		s.set("gen_ai.tool.call.arguments", string(t.arguments(call.Input)))
		s.set("gen_ai.tool.call.result", t.clean(llm.JoinText(result.Content)))
	}
	t.add(s)
}
