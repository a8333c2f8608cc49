// Package messages turns an agent's events into the messages that Claude Code
// prints, so that programs written for it read them.
package messages

import (
	"cmp"
	"maps"
	"strings"
	"sync"
	"time"

	"rein"
	"rein/agent"
	"rein/internal/handle"
	"rein/internal/provider"
	"rein/llm"
	"rein/session"
)

// Object is a JSON object.
type Object = map[string]any

// ClaudeCodeVersion is the release whose messages these are. The SDKs read it to
// learn what they may ask for.
const ClaudeCodeVersion = "2.1.358"

// Options say which messages a [Stream] has, and where they go.
type Options struct {
	Write func(Object)
	// Whole asks for the conversation, and not only for each turn's result.
	// Partial adds the pieces of replies as they arrive.
	Whole, Partial bool
	Version        string // rein's
}

// Stream writes the messages of one agent, turn after turn. It is safe for concurrent use.
type Stream struct {
	o     Options
	agent *rein.Agent

	mu         sync.Mutex
	tally      Tally
	total      session.Spending
	introduced bool // in this turn
	draft      draft
	prompt     int  // the size of the last request, in tokens
	asked      bool // the last input was /compact, which is recorded with no content
}

// NewStream returns a stream that has yet to be given the agent's events.
func NewStream(a *rein.Agent, o Options) *Stream { return &Stream{o: o, agent: a, tally: newTally()} }

// Show takes the next event.
func (s *Stream) Show(e agent.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch what := e.What.(type) {
	case *session.Record:
		s.tally.add(what, e.Child)
		if s.total.Observe(what); s.o.Whole {
			s.record(what, e.Child)
		}
	case agent.CallStarted:
		s.tally.start(what)
	case llm.Delta:
		if s.o.Partial && e.Child == nil {
			s.extendDraft(what)
		}
	case agent.Retrying:
		if e.Child == nil {
			s.dropDraft()
		}
		if s.o.Whole {
			s.write("system", Object{
				"subtype": "api_retry", "attempt": what.Attempt, "max_retries": what.Of, "retry_delay_ms": what.Wait.Milliseconds(),
				"error_status": orNull(what.Err.Status), "error": what.Err.Kind,
			})
		}
	}
}

// Begin starts a turn's clock.
func (s *Stream) Begin() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally.Began = time.Now()
}

// End writes a turn's result, with any further fields, and returns its tally.
func (s *Stream) End(o agent.Outcome, more Object) Tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropDraft()
	s.introduce()
	result, tally := s.result(o), s.tally
	maps.Copy(result, more)
	s.write("result", result)
	s.tally, s.introduced = newTally(), false
	return tally
}

// Send writes a message of the front's own.
func (s *Stream) Send(kind string, fields Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.write(kind, fields)
}

// USD is what all turns have cost, as far as prices are known.
func (s *Stream) USD() (sum float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, spent := range s.total {
		sum += *cmp.Or(spent.USD, new(0.0))
	}
	return sum
}

func (s *Stream) write(kind string, fields Object) {
	if fields["uuid"] == nil {
		fields["uuid"] = session.NewID()
	}
	fields["type"], fields["session_id"] = kind, s.agent.ID()
	s.o.Write(fields)
}

// introduce starts a turn's messages. It waits for the first of them, since only
// then has a resumed session got its model back.
func (s *Stream) introduce() {
	if s.introduced || !s.o.Whole {
		return
	}
	s.introduced = true
	a, tools, commands, agents := s.agent, []string{}, []string{}, []string{}
	for _, t := range a.Tools() {
		tools = append(tools, t.Name)
	}
	servers := []Object{}
	for _, server := range a.MCPServers(agent.NoWait()) {
		servers, tools = append(servers, Object{"name": server.Name, "status": server.State}), append(tools, server.Tools...)
	}
	for _, c := range handle.Of(a).Commands() {
		commands = append(commands, c.Name)
	}
	for _, t := range handle.Of(a).Roles.All() {
		agents = append(agents, t.Name)
	}
	s.write("system", Object{
		"subtype": "init", "cwd": a.Dir(), "model": a.Model().Info().ID, "permissionMode": a.PermissionMode(),
		"tools": tools, "mcp_servers": servers, "slash_commands": commands, "skills": commands[1:], "agents": agents, "plugins": []string{},
		"apiKeySource": keySource(a.Model()), "output_style": "default", "claude_code_version": ClaudeCodeVersion, "rein_version": s.o.Version,
	})
}

// keySource says where the key is from, in Claude Code's words. It has none for another provider's variable.
func keySource(model llm.Model) string {
	var name string
	if m, ok := model.(*provider.Model); ok {
		_, name = m.Source()
	}
	switch {
	case name == "ANTHROPIC_API_KEY":
		return name
	case strings.Contains(name, "rein login"):
		return "/login managed key"
	default:
		return "none"
	}
}

// record writes one message for each block of a reply, and one for a tool result.
func (s *Stream) record(r *session.Record, child *agent.Child) {
	if r.Message != nil && child == nil {
		s.introduce()
		s.asked = r.From == session.FromUser && len(r.Message.Content) == 0
	}
	if r.Epoch != nil && r.Epoch.Drop > 0 && child == nil {
		trigger := map[bool]string{true: "manual", false: "auto"}[s.asked]
		s.write("system", Object{"subtype": "compact_boundary", "compact_metadata": Object{"trigger": trigger, "pre_tokens": s.prompt}})
	}
	if r.From != session.FromModel && r.From != session.FromTool {
		return
	}
	m, id := r.Message, r.Message.ID
	if r.From == session.FromModel && child == nil {
		if s.prompt = m.Usage.Prompt(); s.o.Partial {
			id = s.completeDraft(m)
			defer s.endDraft(m)
		}
	}
	for _, b := range m.Content {
		body := Object{"role": m.Role, "content": []any{blockJSON(b)}}
		fields := Object{"message": body, "parent_tool_use_id": nil}
		if child != nil {
			fields["parent_tool_use_id"] = child.CallID
		}
		if r.From == session.FromModel {
			body["id"], body["type"], body["model"], body["usage"], body["stop_reason"], body["stop_sequence"] = id, "message", m.Model, m.Usage, nil, nil
		} else if r.Data != nil {
			fields["tool_use_result"] = r.Data
		}
		s.write(string(m.Role), fields)
	}
}

func blockJSON(b llm.Block) any {
	switch b.Type {
	case llm.TextBlock:
		return Object{"type": "text", "text": b.Text}
	case llm.CallBlock:
		return Object{"type": "tool_use", "id": b.ID, "name": b.Name, "input": b.Input}
	case llm.ResultBlock:
		var content any = llm.JoinText(b.Content)
		if len(b.Content) > 1 || len(b.Content) == 1 && b.Content[0].Type != llm.TextBlock {
			parts := make([]any, len(b.Content))
			for i, part := range b.Content {
				parts[i] = blockJSON(part)
			}
			content = parts
		}
		return Object{"type": "tool_result", "tool_use_id": b.ID, "content": content, "is_error": b.IsError}
	case llm.MediaBlock:
		kind := "image"
		if b.MediaType == "application/pdf" {
			kind = "document"
		}
		return Object{"type": kind, "source": Object{"type": "base64", "media_type": b.MediaType, "data": b.Data}}
	case llm.ToolRefBlock:
		return Object{"type": "tool_reference", "tool_name": b.Name}
	default:
		if b.Raw != nil {
			return b.Raw
		}
		return Object{"type": "thinking", "thinking": b.Text, "signature": b.Signature}
	}
}

func orNull[T comparable](v T) any {
	var zero T
	if v == zero {
		return nil
	}
	return v
}
