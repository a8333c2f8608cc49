package stdio

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"rein/agent"
	"rein/internal/front/messages/host"
	"rein/internal/guard/permission"
	"rein/internal/handle"
	"rein/internal/jsonx"
)

const questionTool = "AskUserQuestion"

// verdict is the host's reply to can_use_tool.
type verdict struct {
	Behavior, Message  string
	Interrupt          bool
	UpdatedInput       json.RawMessage
	UpdatedPermissions []update
}

func (v verdict) allows() bool { return v.Behavior == "allow" }

// ask puts any question as can_use_tool, the one form that every host answers.
func (s *server) ask(ctx context.Context, q agent.Question, from agent.Event) (agent.Answer, error) {
	if !s.Asks {
		return agent.Answer{Unattended: true}, nil
	}
	input := handle.Input(q)
	request := object{"subtype": "can_use_tool", "tool_name": q.Tool, "input": input, "tool_use_id": cmp.Or(q.CallID, q.ID), "title": q.Title, "decision_reason": q.Detail}
	if from.Child != nil {
		request["agent_id"] = from.Agent
	}
	if q.Tool == questionTool || q.Input == nil {
		return s.choose(ctx, q, request)
	}
	offered := parseRules(handle.Of(s.agent).Gate.Offered(q))
	if offered != nil {
		request["permission_suggestions"] = []update{{Type: "addRules", Behavior: "allow", Destination: "session", Rules: offered}}
	}
	if q.Tool == permission.Connection {
		request["tool_name"] = "SandboxNetworkAccess"
	}
	v, err := s.consult(ctx, request)
	if err != nil || !v.allows() {
		return agent.Answer{Keys: []string{q.Choices[len(q.Choices)-1].Key}, Text: v.Message}, err
	}
	key, err := s.apply(v.UpdatedPermissions, offered)
	if err != nil {
		s.notify(fmt.Sprintf("%s is not run: %v", q.Tool, err))
		return agent.Answer{Text: err.Error()}, nil
	}
	switch {
	case sameInput(input, v.UpdatedInput):
		return agent.Answer{Keys: []string{cmp.Or(key, q.Choices[0].Key)}}, nil
	case q.Tool == "ExitPlanMode":
		return agent.Answer{Keys: []string{"edit"}, Text: cmp.Or(gjson.GetBytes(v.UpdatedInput, "plan").Str, q.Detail)}, nil
	default: // for any question but the gate's about a call, this is a no
		return agent.Answer{Keys: []string{permission.Amended}, Text: string(v.UpdatedInput)}, nil
	}
}

// consult gets the host's verdict, and ends the turn if that says so.
func (s *server) consult(ctx context.Context, request object) (v verdict, err error) {
	response, err := s.call(ctx, request)
	err = cmp.Or(ctx.Err(), err) // a verdict on a turn that has ended must not touch the next
	if err == nil && (json.Unmarshal(response, &v) != nil || v.Behavior != "deny" && !v.allows()) {
		err = errors.New(`the reply must have a "behavior" of allow or deny`)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, host.ErrGone) {
		s.notify(fmt.Sprintf("The permission callback failed for %s, which counts as a no: %v", request["tool_name"], err))
	}
	if err == nil && !v.allows() && v.Interrupt {
		s.turns.Interrupt(false)
	}
	return v, err
}

// sameInput reports whether the host has left an input as it was. Some send {} for that.
func sameInput(asked, updated json.RawMessage) bool {
	var before, after map[string]any
	if updated == nil {
		return true
	}
	return json.Unmarshal(asked, &before) == nil && json.Unmarshal(updated, &after) == nil && (len(after) == 0 || reflect.DeepEqual(before, after))
}

// choose asks as the tool AskUserQuestion does. The host answers all questions
// of one call together, while the agent asks them one by one.
func (s *server) choose(ctx context.Context, q agent.Question, request object) (answer agent.Answer, err error) {
	asked := q.Title
	if q.Input == nil { // an MCP server's
		options := []object{}
		for _, c := range q.Choices {
			options = append(options, object{"label": c.Label, "description": c.Detail})
		}
		asked = strings.TrimSpace(q.Title + "\n" + q.Detail)
		request["tool_name"] = questionTool
		request["input"] = object{"questions": []object{{"question": asked, "header": "MCP", "options": options, "multiSelect": q.Many}}}
	}
	kept, ok := s.answers.Load(q.CallID)
	v, _ := kept.(verdict)
	if !ok {
		if v, err = s.consult(ctx, request); err != nil {
			return answer, err
		}
		if q.Input != nil {
			s.answers.Store(q.CallID, v)
		}
	}
	switch {
	case v.allows():
		return readChoice(q, gjson.GetBytes(v.UpdatedInput, "answers").Map()[asked]), nil
	case q.Input == nil: // words would be taken for a field's value
		return answer, nil
	default:
		return agent.Answer{Text: strings.TrimSpace("(declined to answer) " + v.Message)}, nil
	}
}

// readChoice reads a label, labels in a list or between commas, or other words.
func readChoice(q agent.Question, given gjson.Result) (answer agent.Answer) {
	var words []string
	for _, item := range given.Array() {
		words = append(words, item.String())
	}
	labelled := func(label string) int {
		return slices.IndexFunc(q.Choices, func(c agent.Choice) bool { return c.Label == label })
	}
	if q.Many && len(words) == 1 && labelled(words[0]) < 0 {
		words = strings.Split(words[0], ", ")
	}
	words = slices.DeleteFunc(words, func(word string) bool {
		i := labelled(word)
		if i >= 0 {
			answer.Keys = append(answer.Keys, q.Choices[i].Key)
		}
		return i >= 0
	})
	answer.Text = strings.Join(words, ", ")
	return answer
}

// update is a change of the permissions that goes with an approval.
type update struct {
	Type        string `json:"type"`
	Rules       []rule `json:"rules,omitempty"`
	Behavior    string `json:"behavior,omitempty"`
	Destination string `json:"destination"`
	Mode        string `json:"mode,omitempty"`
}

type rule struct {
	Tool    string `json:"toolName"`
	Content string `json:"ruleContent,omitempty"`
}

func parseRules(texts []string) (rules []rule) {
	for _, text := range texts {
		tool, content, _ := strings.Cut(text, "(")
		rules = append(rules, rule{tool, strings.TrimSuffix(content, ")")})
	}
	return rules
}

// apply makes the changes that rein can, and returns the key of the choice that
// keeps the offered rules, if they are wanted. A change that it cannot make is
// passed over if that only means more questions. Any other is an error, and then
// none is made: a wider mode may have been meant to go with a new deny rule.
func (s *server) apply(updates []update, offered []rule) (key string, err error) {
	var mode *string
	for _, u := range updates {
		switch allows := u.Type == "addRules" && u.Behavior == "allow"; {
		case u.Type == "setMode":
			mode = &u.Mode
		case allows && offered != nil && slices.Equal(u.Rules, offered):
			if key = permission.ForSession; strings.HasSuffix(u.Destination, "Settings") {
				key = permission.ForProject
			}
		case allows || u.Type == "addDirectories":
			s.notify(fmt.Sprintf("Of updatedPermissions, rein takes a mode and the rules that it suggested. This has no effect: %s", jsonx.Encode(u)))
		default:
			return "", fmt.Errorf("the approval came with a change of the permissions that rein cannot make: %s", jsonx.Encode(u))
		}
	}
	if mode != nil {
		err = s.agent.SetPermissionMode(*mode)
	}
	return key, err
}
