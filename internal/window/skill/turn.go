package skill

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"rein/agent"
	"rein/llm"
	"rein/session"
)

// terms are what skills change for the rest of the turn in which they load.
type terms struct {
	Deny   []string `json:"deny,omitempty"`
	Model  string   `json:"model,omitempty"`
	Effort string   `json:"effort,omitempty"`
}

// rules returns the permission rules in a field, with their variables filled in.
func (d document) rules(key string, variables map[string]string) []string {
	rules, v := d.words(key), values{variables: variables}
	for i, rule := range rules {
		tool, spec, _ := strings.Cut(rule, "(")
		if strings.HasPrefix(spec, "${CLAUDE_") && !strings.EqualFold(tool, "Bash") { // a rule's absolute path starts with two slashes
			rule = tool + "(/" + spec
		}
		rules[i] = v.prose(rule)
	}
	return rules
}

func termsOf(d document, variables map[string]string) terms {
	t := terms{Deny: d.rules("disallowed-tools", variables), Effort: d.effort()}
	if model := d.fields.String("model"); !strings.EqualFold(model, "inherit") {
		t.Model = model
	}
	return t
}

// turn holds the terms in force, and how to take them back.
type turn struct {
	terms
	// restore gives the agent its own model again, if a skill has changed it.
	restore func()
}

func (t *turn) add(more terms) {
	t.Deny = append(t.Deny, more.Deny...)
	t.Model, t.Effort = cmp.Or(more.Model, t.Model), cmp.Or(more.Effort, t.Effort)
}

// pause ends the terms but for what they rule out: work in the background may go on.
func (t *turn) pause() {
	deny := t.Deny
	t.end()
	t.Deny = deny
}

func (t *turn) end() {
	if t.restore != nil {
		t.restore()
	}
	*t = turn{}
}

// switchModel has the next steps ask the model that a skill has named.
func (s *skills) switchModel(a *agent.Agent) {
	s.mu.Lock()
	t := s.turn
	s.turn.Model = ""
	s.mu.Unlock()
	if t.Model == "" {
		return
	}
	model, err := s.OpenModel(t.Model)
	if err != nil {
		s.notifyOnce(a, "A skill asks for the model %s, which cannot be used: %v.", t.Model, err)
		return
	}
	if t.restore != nil {
		t.restore()
	}
	own := a.Model()
	a.SetModel(model)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turn.restore = func() {
		if a.Model().Info().ID == model.Info().ID { // or else the user has chosen another since
			a.SetModel(own)
		}
	}
}

// allow takes the rules one by one, so that a faulty one costs no other.
func (s *skills) allow(a *agent.Agent, rules []string) {
	for _, rule := range rules {
		if err := s.Allow([]string{rule}); err != nil {
			s.notifyOnce(a, "A rule in a skill's allowed-tools is left out: %v.", err)
		}
	}
}

func (s *skills) setEffort(ctx context.Context, step *agent.Step, next agent.ModelFunc) (*llm.Message, error) {
	s.mu.Lock()
	effort := s.turn.Effort
	s.mu.Unlock()
	if effort != "" && !step.Side {
		step.Request.Effort = effort
	}
	return next(ctx, step)
}

// watch refuses the calls that a skill rules out, and notes those that may
// have changed a skill or made one apply.
func (s *skills) watch(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
	s.mu.Lock()
	rules := slices.Clone(s.turn.Deny)
	s.stale = s.wake(slices.Concat(call.Effects.Reads, call.Effects.Writes)) || s.stale || !call.Effects.ReadOnly
	s.mu.Unlock()
	for _, rule := range rules {
		if s.covers(rule, call) {
			result := agent.Errorf("Not run: a skill rules out %s until the user's next message.", rule)
			result.Records = []*session.Record{agent.Denied.New(agent.Denial{Tool: call.Tool.Name, CallID: call.ID, Input: call.Input})}
			return result
		}
	}
	return next(ctx, call)
}

// covers errs on the safe side: a rule that cannot be judged covers its whole tool.
func (s *skills) covers(rule string, call *agent.Call) bool {
	if matches, err := s.Matches(rule, call); err == nil {
		return matches
	}
	tool, _, _ := strings.Cut(rule, "(")
	return strings.EqualFold(tool, call.Tool.Name)
}
