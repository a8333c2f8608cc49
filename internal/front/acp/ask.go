package acp

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"rein/agent"
	"rein/internal/guard/permission"
	"rein/internal/handle"
	"rein/llm"
)

// ask puts a question to the editor's user.
func (t *thread) ask(ctx context.Context, q agent.Question, from agent.Event) (agent.Answer, error) {
	open := q.Tool == "AskUserQuestion" // it has no yes and no no
	if open && t.editor.Elicitation.Form != nil {
		return t.elicit(ctx, q)
	}
	call, own := t.subject(q, from)
	result, err := t.server.call(ctx, "session/request_permission", object{"sessionId": t.id, "toolCall": call, "options": buttons(q, open)})
	var answer agent.Answer
	picked := result.Get("outcome.optionId").Str
	if err == nil && result.Get("outcome.outcome").Str == "selected" && slices.ContainsFunc(q.Choices, func(c agent.Choice) bool { return c.Key == picked }) {
		answer.Keys = []string{picked}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !own {
		t.update("tool_call_update", object{"toolCallId": call["toolCallId"], "status": "completed"})
	} else if t.calls[q.CallID] != nil {
		t.update("tool_call_update", object{"toolCallId": q.CallID, "status": "in_progress"})
	}
	return answer, err
}

// subject returns the tool call that a question is shown in. own says that it is
// the main agent's call; any other question gets an entry of its own.
func (t *thread) subject(q agent.Question, from agent.Event) (call object, own bool) {
	change := handle.Of(t.agent).Change(q)
	contents := []object{content(text(q.Title))}
	switch {
	case q.Tool == "ExitPlanMode":
		contents = append(contents, content(text(q.Detail)))
	case q.Detail != "":
		contents = append(contents, verbatim(q.Detail))
	}
	call = object{"title": title(q.Title), "kind": kind(q.Tool)}
	t.mu.Lock()
	defer t.mu.Unlock()
	if c := t.calls[q.CallID]; from.Child == nil && c != nil && q.Input != nil && q.Tool != permission.Connection && q.Tool != "AskUserQuestion" {
		// A hook may have changed the input since the call started.
		call, own = t.describe(t.agent.Describe(llm.Block{ID: q.CallID, Name: q.Tool, Input: q.Input})), true
	} else if call["toolCallId"] = q.ID; from.Child != nil {
		call["title"] = title(from.Child.Name + ": " + q.Title)
	}
	call["status"], call["content"] = "pending", append(contents, diffs(change.Path, change.Diff, false)...)
	if !own {
		t.update("tool_call", maps.Clone(call))
	}
	return call, own
}

// buttons returns the choices that need no words.
func buttons(q agent.Question, open bool) (options []object) {
	for i, c := range q.Choices {
		kind := "allow_once"
		switch {
		case open:
		case c.Key == "edit": // a plan, which the protocol gives no way to
			continue
		case i == len(q.Choices)-1:
			kind = "reject_once"
		case c.Key == permission.ForSession || c.Key == permission.ForProject:
			kind = "allow_always"
		}
		options = append(options, object{"optionId": c.Key, "name": c.Label, "kind": kind})
	}
	if open {
		options = append(options, object{"optionId": q.ID, "name": "Skip", "kind": "reject_once"})
	}
	return options
}

// elicit asks with a form, in which the user can pick several choices, or write.
func (t *thread) elicit(ctx context.Context, q agent.Question) (answer agent.Answer, err error) {
	fields := object{"words": object{"type": "string", "title": "In your own words"}}
	var choices []object
	for _, c := range q.Choices {
		choices = append(choices, object{"const": c.Key, "title": c.Label, "description": c.Detail})
	}
	if label := cmp.Or(q.Detail, "Choice"); q.Many && choices != nil {
		fields["choice"] = object{"type": "array", "title": label, "items": object{"anyOf": choices}}
	} else if choices != nil {
		fields["choice"] = object{"type": "string", "title": label, "oneOf": choices}
	}
	result, err := t.server.call(ctx, "elicitation/create", object{
		"mode": "form", "sessionId": t.id, "message": q.Title, "requestedSchema": object{"type": "object", "properties": fields},
	})
	if result.Get("action").Str == "accept" {
		for _, key := range result.Get("content.choice").Array() {
			answer.Keys = append(answer.Keys, key.Str)
		}
		answer.Text = result.Get("content.words").Str
	}
	return answer, err
}
