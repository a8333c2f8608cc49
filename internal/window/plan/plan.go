// Package plan keeps the model on course: a todo list, reminders of the goal,
// plan mode, and questions to the user.
package plan

import (
	"context"
	"slices"
	"strings"

	"rein/agent"
	"rein/llm"
	"rein/session"
)

// Modes is how plan mode is entered and left. The permission gate enforces it.
type Modes struct {
	Planning func() bool
	// Leave goes back to the mode from before, or to the default one.
	Enter, Leave func() error
}

// Proposal is a plan, and what became of it.
type Proposal struct {
	Plan string `json:"plan"`
	// Approved is false for a plan that nobody was there to judge.
	Approved bool `json:"approved"`
}

// Proposed is the kind of record that holds a [Proposal]. A plan that the user
// turns down leaves none.
const Proposed session.Kind[Proposal] = "plan"

// toldPlanning holds whether the model was last told that plan mode is on.
const toldPlanning session.Kind[bool] = "planning"

// The keys of the choices in the questions about plans.
const (
	approve = "approve"
	edit    = "edit" // the answer's text is the edited plan
	reject  = "reject"
)

// maxPlan bounds what has to outlast every compaction, in bytes.
const maxPlan = 24 << 10

const (
	rules = "Plan mode is on: you may read and search, and whatever would change something is refused. " +
		"Study the code first. Settle a choice that only the user can make with " +
		"AskUserQuestion(questions: [{question, options: [{label, description}]}]). " +
		"Then call ExitPlanMode(plan) with the whole plan in Markdown: the approach, the files to change, and how you will check the result. " +
		"That call asks for the user's approval. If the user only asked a question, just answer it."
	modeOver      = "Plan mode is off: you may make changes."
	nobodyToPlan  = "Plan mode is not on, since nobody is there to approve a plan. If the user asked for a plan only, give it as your answer and change nothing. Otherwise do the task."
	nobodyToJudge = "Nobody is there to approve the plan, so it is your answer for now. Plan mode is still on."
)

type mode struct {
	Modes

	told     bool
	proposal Proposal
	answers  bool // the proposal is yet to be given as the run's answer
}

type exitInput struct {
	Plan    string `json:"plan" jsonschema:"the whole plan, in Markdown"`
	Prompts []any  `json:"allowedPrompts,omitempty" listed:"false"` // ignored, as Claude Code does
}

// Mode returns the mechanism for plan mode.
func Mode(modes Modes) agent.Mechanism {
	m := &mode{Modes: modes}
	enter := agent.NewTool("EnterPlanMode", "Offer the user to plan first, read-only, before a large or ambiguous change.",
		func(struct{}) agent.Effects { return inSession("plan before changing anything") }, m.enter)
	exit := agent.NewTool("ExitPlanMode", "In plan mode, put your finished plan to the user, who approves it, edits it or sends it back.",
		func(in exitInput) agent.Effects { return inSession(title(in.Plan)) }, m.exit)
	enter.Deferred, exit.Deferred = true, true
	return agent.Mechanism{
		Name: "plan", Tools: []*agent.Tool{enter, exit},
		Observe: m.observe, BeforeStep: m.announce, WrapModel: m.answerWithPlan, Keep: m.keep,
	}
}

// inSession is the effects of a call that changes the session and nothing else.
func inSession(subject string) agent.Effects {
	return agent.Effects{Subject: subject, ReadOnly: true, Ordered: true}
}

func title(plan string) string {
	line, _, _ := strings.Cut(strings.TrimLeft(plan, "# \t\r\n"), "\n")
	return line
}

// say returns a result that says text and leaves these records.
func say(text string, records ...*session.Record) agent.Result {
	result := agent.Text(text)
	result.Records = records
	return result
}

// ask puts q to the user on behalf of a call.
func ask(ctx context.Context, call *agent.Call, q agent.Question) (agent.Answer, error) {
	q.Tool, q.CallID, q.Input = call.Tool.Name, call.ID, call.Input
	answer, err := call.Agent.Ask(ctx, q)
	answer.Text = strings.TrimSpace(answer.Text)
	return answer, err
}

func (m *mode) observe(r *session.Record) {
	if told, ok := toldPlanning.Of(r); ok {
		m.told = told
	}
	if p, ok := Proposed.Of(r); ok {
		m.proposal, m.answers = p, !p.Approved
	}
	if r.From == session.FromUser || r.From == session.FromModel {
		m.answers = false
	}
}

// announce tells the model of a change of mode that it did not make itself.
func (m *mode) announce(context.Context, *agent.Agent) ([]*session.Record, error) {
	planning, text := m.Planning(), modeOver
	if planning == m.told {
		return nil, nil
	}
	if planning {
		text = rules
	}
	return []*session.Record{agent.Note("plan", text), toldPlanning.New(planning)}, nil
}

// enter asks first: with nobody there, plan mode could never be left, and the
// task would end undone.
func (m *mode) enter(ctx context.Context, call *agent.Call, _ struct{}) (agent.Result, error) {
	if m.Planning() {
		return say("Plan mode is on already."), nil
	}
	answer, err := ask(ctx, call, agent.Question{Title: "Plan first, before anything is changed?", Choices: []agent.Choice{
		{Key: approve, Label: "Yes, plan first"}, {Key: reject, Label: "No, go ahead"},
	}})
	switch {
	case err != nil:
		return agent.Result{}, err
	case answer.Unattended:
		return say(nobodyToPlan), nil
	case !slices.Contains(answer.Keys, approve):
		return say("The user does not want plan mode." + remark(answer)), nil
	}
	return say(rules+remark(answer), toldPlanning.New(true)), m.Enter()
}

func (m *mode) exit(ctx context.Context, call *agent.Call, in exitInput) (agent.Result, error) {
	plan := strings.TrimSpace(in.Plan)
	switch {
	case !m.Planning():
		return agent.Errorf("Plan mode is not on, so there is nothing to approve. Go on with the task."), nil
	case plan == "" || len(plan) > maxPlan:
		return agent.Errorf("plan must hold the whole plan, in at most %d bytes. It has %d.", maxPlan, len(plan)), nil
	}
	answer, err := ask(ctx, call, agent.Question{Title: "Carry out this plan?", Detail: plan, Choices: []agent.Choice{
		{Key: approve, Label: "Yes"}, {Key: edit, Label: "Yes, after I edit it"}, {Key: reject, Label: "No, keep planning"},
	}})
	var text string
	switch {
	case err != nil:
		return agent.Result{}, err
	case answer.Unattended:
		return say(nobodyToJudge, Proposed.New(Proposal{Plan: plan})), nil
	case slices.Contains(answer.Keys, approve):
		plan += remark(answer)
		text = "The user approved the plan. " + modeOver + " Carry it out." + remark(answer)
	case slices.Contains(answer.Keys, edit) && answer.Text != "":
		plan = answer.Text
		text = "The user edited the plan and approved it. " + modeOver + " Carry out this version:\n\n" + plan
	default:
		return say("The user did not approve the plan, and plan mode is still on. Revise it, or ask what should change." + remark(answer)), nil
	}
	return say(text, Proposed.New(Proposal{plan, true}), toldPlanning.New(false)), m.Leave()
}

func remark(answer agent.Answer) string {
	if answer.Text == "" {
		return ""
	}
	return "\n\nThe user says: " + answer.Text
}

// answerWithPlan makes a plan that nobody could judge the model's last reply.
func (m *mode) answerWithPlan(ctx context.Context, step *agent.Step, next agent.ModelFunc) (*llm.Message, error) {
	if step.Side || !m.answers {
		return next(ctx, step)
	}
	return step.Conclude(m.proposal.Plan), nil
}

func (m *mode) keep() string {
	var parts []string
	switch {
	case m.proposal.Approved:
		parts = append(parts, "The last plan that the user approved:\n"+m.proposal.Plan)
	case m.proposal.Plan != "":
		parts = append(parts, "The last plan that you proposed:\n"+m.proposal.Plan)
	}
	if m.told {
		parts = append(parts, rules)
	}
	return strings.Join(parts, "\n\n")
}
