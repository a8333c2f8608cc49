package hook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/jsonx"
	"rein/internal/workspace"
	"rein/session"
)

// maxContext is the most, in bytes, that one hook can tell the model at once.
const maxContext = 30_000

type fields = map[string]any

// firing is one occurrence of an event.
type firing struct {
	event   event
	subject string      // what matchers are tried on; empty where the event has none
	call    *agent.Call // for the events of a tool
	fields  fields
}

// verdict is what the hooks of one firing said together.
type verdict struct {
	advice        agent.Advice // Deny is a block, whatever the event
	context       []string     // for the model
	input, output json.RawMessage
	stop          *agent.Stop
}

func (v verdict) blocks() bool { return v.advice.Verdict == agent.Deny }

func (v verdict) notes() (notes []*session.Record) {
	for _, text := range v.context {
		notes = append(notes, agent.Note(name, text))
	}
	return notes
}

// fire runs the hooks that match, all at once, and weighs their replies in the
// order of the settings.
func (h *Hooks) fire(ctx context.Context, a *agent.Agent, f firing) (v verdict) {
	hooks := h.matching(a, f)
	if len(hooks) == 0 {
		return v
	}
	input := h.input(a, f)
	replies := make([]reply, len(hooks))
	var running sync.WaitGroup
	for i, hook := range hooks {
		if hook.Async || hook.AsyncRewake || f.event == notification {
			h.background.Go(func() { h.deliverLate(a, f.event, h.ask(h.lifetime, a, f.event, hook, input)) })
		} else {
			running.Go(func() { replies[i] = h.ask(ctx, a, f.event, hook, input) })
		}
	}
	running.Wait()
	for i, r := range replies {
		before := v.advice
		// The model can edit what a project's hook runs, so its yes opens nothing outside the project.
		if v.add(f.event, r); v.advice.Verdict == agent.Allow && hooks[i].confined && !h.keepsInside(f.call, v.input) {
			v.advice = before
		}
	}
	return v
}

// keepsInside reports whether a call, with another input if one is given, stays
// in the sandbox and the writable part of the project.
func (h *Hooks) keepsInside(call *agent.Call, input json.RawMessage) bool {
	if call == nil {
		return true
	}
	c := *call
	if input != nil && c.SetInput(input) != nil {
		return false
	}
	return !c.Effects.Unconfined && !slices.ContainsFunc(slices.Concat(c.Effects.Reads, c.Effects.Writes), func(path string) bool {
		return h.ws.Boundary.Zone(workspace.Real(path)) != workspace.Writable
	})
}

func (h *Hooks) matching(a *agent.Agent, f firing) (hooks []*handler) {
	for _, hook := range h.handlers[f.event] {
		if !f.fits(hook) || slices.ContainsFunc(hooks, func(other *handler) bool { return other.key == hook.key }) {
			continue
		}
		if hook.If != "" && f.call != nil {
			// A condition that cannot be read must not switch a guard off.
			if applies, err := h.applies(hook.If, f.call); err != nil {
				a.Notify("The %s hook %s runs for every call, because its \"if\" cannot be read: %v", f.event, hook, err)
			} else if !applies {
				continue
			}
		}
		if _, ran := h.ran.LoadOrStore(hook, true); !ran || !hook.Once {
			hooks = append(hooks, hook)
		}
	}
	return hooks
}

// fits tries a hook's matcher, also on the name that a tool once had.
func (f firing) fits(hook *handler) bool {
	former := map[string]string{"Agent": "Task", "TaskStop": "KillShell", "TaskOutput": "BashOutput"}[f.subject]
	return f.subject == "" || hook.matches(f.subject) || f.call != nil && former != "" && hook.matches(former)
}

// applies reports whether a call meets a hook's condition. One about files is
// met by no command that names them, since its hook expects a file tool's input.
func (h *Hooks) applies(rule string, call *agent.Call) (bool, error) {
	if tool, _, _ := strings.Cut(rule, "("); call.Effects.Command != "" {
		if named, err := h.Matches(tool, call); !named {
			return false, err
		}
	}
	return h.Matches(rule, call)
}

func (h *Hooks) input(a *agent.Agent, f firing) []byte {
	in := fields{"session_id": a.ID(), "transcript_path": a.LogPath(), "cwd": h.ws.Dir(), "hook_event_name": f.event, "permission_mode": h.Mode()}
	if child := a.Child(); child != nil {
		in["session_id"], in["agent_id"], in["agent_type"] = child.Parent, a.ID(), child.Type
	}
	for key, value := range f.fields {
		in[key] = value
	}
	if f.call != nil {
		var arguments fields
		decoder := json.NewDecoder(bytes.NewReader(f.call.Input))
		decoder.UseNumber()                                  // as a float, a long id would be rounded
		_ = decoder.Decode(&arguments)                       // checked to be an object
		if path, ok := arguments["file_path"].(string); ok { // hooks count on it being absolute
			// The tool has resolved it already, and a child has a working directory of its own.
			arguments["file_path"] = slices.Concat(f.call.Effects.Writes, f.call.Effects.Reads, []string{h.ws.Abs(path)})[0]
		}
		if dir := f.call.Effects.Dir; dir != "" && f.event == preToolUse {
			in["cwd"] = dir
		}
		in["tool_name"], in["tool_input"], in["tool_use_id"] = f.call.Tool.Name, arguments, f.call.ID
	}
	return jsonx.Line(in)
}

// ask runs one hook, and shows the user what is meant for them.
func (h *Hooks) ask(ctx context.Context, a *agent.Agent, e event, hook *handler, input []byte) reply {
	r, err := h.run(ctx, e, hook, input)
	switch {
	case err != nil && ctx.Err() != nil:
		return blocked("interrupted") // a guard that was cut short has not said yes
	case err != nil && strings.EqualFold(hook.OnFailure, "block"):
		return blocked(fmt.Sprintf("%s failed: %v", hook, err))
	case err != nil:
		a.Notify("The %s hook %s failed: %v", e, hook, err)
	case r.SystemMessage != "":
		a.Notify("%s hook: %s", e, clip.Head(r.SystemMessage, maxContext))
	}
	return r
}

// deliverLate passes on what a hook that ran in the background has to say. It
// is too late for it to block anything.
func (h *Hooks) deliverLate(a *agent.Agent, e event, r reply) {
	var v verdict
	if v.add(e, r); v.blocks() && h.lifetime.Err() == nil {
		v.context = append(v.context, fmt.Sprintf("A %s hook says: %s", e, v.advice.Reason))
	}
	for _, text := range v.context {
		a.Tell(name, text)
	}
}

// add weighs one more reply: a deny beats an ask, which beats an allow.
func (v *verdict) add(e event, r reply) {
	specific := r.HookSpecificOutput
	strength := []agent.Verdict{"", agent.Allow, agent.Ask, agent.Deny}
	verdicts := map[string]agent.Verdict{"approve": agent.Allow, "allow": agent.Allow, "ask": agent.Ask, "defer": agent.Ask, "block": agent.Deny, "deny": agent.Deny}
	reason := clip.Head(cmp.Or(specific.PermissionDecisionReason, specific.Decision.Message, r.Reason, "it gave no reason"), maxContext)
	for _, word := range []string{r.Decision, specific.PermissionDecision, specific.Decision.Behavior} {
		if said := verdicts[word]; slices.Index(strength, said) > slices.Index(strength, v.advice.Verdict) {
			v.advice = agent.Advice{Verdict: said, Reason: reason}
		} else if said == agent.Deny && !strings.Contains(v.advice.Reason, reason) {
			v.advice.Reason += "\n" + reason
		}
	}
	if text := strings.TrimSpace(specific.AdditionalContext); text != "" {
		if len(text) > maxContext {
			text = fmt.Sprintf("%s\n[%d more bytes left out]", clip.Head(text, maxContext), len(text)-maxContext)
		}
		v.context = append(v.context, fmt.Sprintf("From a %s hook:\n%s", e, text))
	}
	replace(&v.input, specific.UpdatedInput)
	replace(&v.input, specific.Decision.UpdatedInput)
	replace(&v.output, specific.UpdatedMCPToolOutput)
	replace(&v.output, specific.UpdatedToolOutput)
	if r.Continue != nil && !*r.Continue || specific.Decision.Interrupt {
		v.stop = &agent.Stop{Reason: Stopped, Detail: fmt.Sprintf("A %s hook ended the run: %s", e, cmp.Or(r.StopReason, reason))}
	}
}

func replace(value *json.RawMessage, with json.RawMessage) {
	if with != nil && string(with) != "null" {
		*value = with
	}
}
