package acp

import (
	"encoding/json"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/tool/file"
	"rein/internal/window/compact"
	"rein/internal/window/plan"
	"rein/llm"
	"rein/session"
)

// view turns events into a session's updates.
type view struct {
	past     bool // the records are from the log, so no deltas came before them
	muted    bool
	calls    map[string]*toolCall // that have no result yet, by id
	streamed bool                 // some of the next reply has been shown
	spent    session.Spending
	window   int
}

type toolCall struct {
	block   llm.Block
	started bool     // as far as the editor knows
	steps   []string // the latest calls of the agent that it started
}

const maxSteps = 8

func (t *thread) update(kind string, fields object) {
	if fields["sessionUpdate"] = kind; !t.muted {
		t.server.conn.Write(object{"jsonrpc": "2.0", "method": "session/update", "params": object{"sessionId": t.id, "update": fields}})
	}
}

func (t *thread) show(e agent.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e.Child != nil {
		t.showChild(e)
		return
	}
	switch what := e.What.(type) {
	case *session.Record:
		t.record(what)
		t.reportSettings()
	case llm.Delta:
		if what.Type != llm.CallBlock {
			t.streamed = true
			t.say(llm.Block{Type: what.Type, Text: what.Text})
		}
	case agent.CallStarted:
		if c := t.calls[what.ID]; c != nil { // any other is rein's own, and gets no result in the log
			t.startCall(c, what)
		}
	case agent.CallOutput:
		if t.calls[what.ID] != nil {
			t.update("tool_call_update", object{"toolCallId": what.ID, "content": []object{verbatim(what.Tail)}})
		}
	case agent.Retrying:
		if t.streamed { // what has been shown cannot be taken back
			t.aside(what.Err.Cause() + ". The reply starts again.")
		} else {
			t.notice(what.Err.Cause() + ". Trying again.")
		}
		t.streamed = false
	case agent.Notice:
		t.notice(string(what))
	}
}

// showChild lists a subagent's steps in the call that waits for it. Its words are for the main agent.
func (t *thread) showChild(e agent.Event) {
	switch what := e.What.(type) {
	case *session.Record:
		t.spent.Observe(what)
	case agent.Notice:
		t.notice(e.Child.Name + ": " + string(what))
	case agent.CallStarted:
		if c := t.calls[e.Child.CallID]; c != nil {
			c.steps = append(c.steps[max(0, len(c.steps)+1-maxSteps):], t.title(what))
			t.update("tool_call_update", object{"toolCallId": e.Child.CallID, "content": []object{verbatim(strings.Join(c.steps, "\n"))}})
		}
	}
}

func (t *thread) say(b llm.Block) {
	kind := "agent_message_chunk"
	if b.Type == llm.ThinkingBlock {
		kind = "agent_thought_chunk"
	}
	if b.Text != "" {
		t.update(kind, object{"content": text(b.Text)})
	}
}

// aside puts rein's own words among the model's.
func (t *thread) aside(words string) {
	t.say(llm.Text("\n\n> rein: " + strings.ReplaceAll(words, "\n", "\n> ") + "\n\n"))
}

func (t *thread) notice(words string) {
	if t.editor.Session.Notices == nil {
		t.aside(words)
		return
	}
	t.update("notice", object{"severity": "info", "title": "rein", "description": words})
}

func (t *thread) record(r *session.Record) {
	t.spent.Observe(r)
	t.observeSettings(r)
	if limits, ok := compact.Limited.Of(r); ok {
		t.window = limits.Window
	}
	if list, ok := plan.Listed.Of(r); ok {
		entries := []object{}
		for _, todo := range list {
			entries = append(entries, object{"content": todo.Content, "status": todo.Status, "priority": "medium"})
		}
		t.update("plan", object{"entries": entries})
	}
	switch {
	case r.Type == string(agent.Stopped):
		t.streamed = false
	case r.Epoch != nil && r.Epoch.Drop > 0 && !t.past:
		t.notice("The conversation has been compacted.")
	case r.From == session.FromUser && t.past: // the editor shows a live prompt itself
		for _, b := range r.Message.Content {
			if block := shown(b); block != nil {
				t.update("user_message_chunk", object{"content": block})
			}
		}
	case r.From == session.FromModel:
		t.reply(r.Message)
	case r.From == session.FromTool:
		t.finishCall(r.Message.Content[0], r.Data)
	}
}

func (t *thread) reply(m *llm.Message) {
	for _, b := range m.Content {
		if b.Type == llm.CallBlock {
			t.calls[b.ID] = &toolCall{block: b}
		} else if !t.streamed {
			t.say(b)
		}
	}
	if t.streamed = false; t.window > 0 && m.Usage.Prompt() > 0 {
		usage := object{"used": m.Usage.Prompt() + m.Usage.Output, "size": t.window}
		if usd := t.spent.USD(); usd != nil {
			usage["cost"] = object{"amount": *usd, "currency": "USD"}
		}
		t.update("usage_update", usage)
	}
}

func (t *thread) startCall(c *toolCall, call agent.CallStarted) {
	fields := t.describe(call)
	c.started, fields["status"] = true, "in_progress"
	t.update("tool_call", fields)
}

func (t *thread) finishCall(result llm.Block, detail json.RawMessage) {
	c := t.calls[result.ID]
	if delete(t.calls, result.ID); c == nil || t.muted {
		return
	}
	if !c.started { // it could not start, or did so in an earlier process
		t.startCall(c, t.agent.Describe(c.block))
	}
	status, contents := "completed", []object{}
	var change file.Detail
	if result.IsError {
		status = "failed"
	} else if json.Unmarshal(detail, &change) == nil && change.Diff != "" {
		contents = diffs(change.Path, change.Diff, change.Created)
	}
	if change.DiffCut {
		contents = append(contents, content(text("The change is too large to show in full.")))
	}
	if len(contents) == 0 {
		for _, b := range result.Content {
			if block := shown(b); b.Type == llm.TextBlock {
				contents = append(contents, verbatim(b.Text))
			} else if block != nil {
				contents = append(contents, content(block))
			}
		}
	}
	t.update("tool_call_update", object{"toolCallId": result.ID, "status": status, "content": contents})
}

func (t *thread) describe(call agent.CallStarted) object {
	locations := []object{}
	for _, path := range slices.Compact(slices.Concat(call.Effects.Writes, call.Effects.Reads)) {
		locations = append(locations, object{"path": path})
	}
	return object{"toolCallId": call.ID, "name": call.Tool, "title": t.title(call), "kind": kind(call.Tool), "locations": locations, "rawInput": call.Input}
}

func (t *thread) title(call agent.CallStarted) string {
	if call.Effects.Command != "" {
		return clip.Inert(call.Effects.Command)
	}
	return title(call.Tool + " " + call.Subject(t.agent.Dir()))
}

// kind chooses an editor's icon for a tool.
func kind(tool string) string {
	switch tool {
	case "Read":
		return "read"
	case "Write", "Edit":
		return "edit"
	case "Grep", "Glob", "WebSearch":
		return "search"
	case "Bash":
		return "execute"
	case "WebFetch":
		return "fetch"
	case "Agent", "TodoWrite":
		return "think"
	case "EnterPlanMode", "ExitPlanMode":
		return "switch_mode"
	default:
		return "other"
	}
}
