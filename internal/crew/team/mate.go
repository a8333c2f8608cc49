package team

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/crew/board"
	"rein/llm"
	"rein/session"
)

//go:embed mate.md
var mateSection string

const planFirst = `You are read-only until the lead has approved your plan. Look around, then send the plan with SendMessage {"to": "lead", "type": "plan_request"}.`

// mechanism is what makes an agent a teammate.
func (t *mate) mechanism() agent.Mechanism {
	return agent.Mechanism{
		Name: name, Tools: []*agent.Tool{t.sendTool(t.m.Name)},
		Section: func(context.Context, *agent.Agent) (string, []*session.Record, error) { return mateSection, nil, nil },
		Observe: t.observe, BeforeStep: t.beforeStep, WrapTool: t.hold, AtStop: t.atStop, Keep: t.keep,
	}
}

// welcome is the first letter to a new teammate.
func welcome(m *member) *letter {
	text := "Your name is " + m.Name + ".\n" + m.Prompt
	if m.NeedsPlan {
		text += "\n" + planFirst
	}
	return &letter{From: LeadName, To: m.Name, Text: text, Wakes: true}
}

func (t *mate) keep() string {
	t.mu.Lock()
	text, id := "The team is: "+t.names()+". The lead hired you with these words:\n"+welcome(t.m).Text, t.m.Task
	for _, r := range t.Requests {
		if r.State == pending && r.To == t.m.Name {
			text += "\n" + r.String()
		}
	}
	t.mu.Unlock()
	if task, err := t.Board.Get(context.Background(), t.actor(t.m), id); err == nil && t.actor(t.m).Holds(task) {
		text += "\n" + t.brief(context.Background(), task)
	}
	return text
}

func (t *mate) observe(r *session.Record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.observeMail(&t.m.mailbox, r)
	if spend, ok := session.Spent.Of(r); ok && spend.USD != nil {
		t.m.USD += *spend.USD
	}
}

// beforeStep notices that the teammate's task has ended. If another is ready,
// the turn ends here, with no request spent on a farewell.
func (t *mate) beforeStep(ctx context.Context, _ *agent.Agent) (notes []*session.Record, _ error) {
	m, turnOver := t.m, &agent.Stop{Reason: agent.Completed}
	t.mu.Lock()
	defer t.mu.Unlock()
	if m.Leaving {
		return nil, turnOver
	}
	if m.Task == 0 || m.ended {
		return nil, nil
	}
	task, err := t.Board.Get(ctx, t.actor(m), m.Task)
	if err != nil && !gone(err) || t.actor(m).Holds(task) {
		return nil, nil // the next step looks again, and the tools report a board that cannot be read
	}
	m.ended, m.answers = true, answers{}
	t.stopWriting()
	switch {
	case m.landed:
		m.Task, m.landed = 0, false
	case task.Status == board.Failed && task.Owner == m.Name:
		t.note(news(true, "Task #%d has failed with %s. %s", task.ID, m.Name, hearsay(task.Subject+": "+clip.Ends(task.Result, 2000, ""))))
	default:
		notes = append(notes, agent.Note(name, fmt.Sprintf("Task #%d has been taken from you. Stop working on it.", m.Task)))
	}
	if _, err := t.nextTask(m); err == nil && m.claimed {
		return notes, turnOver
	}
	return notes, t.save()
}

// hold keeps a teammate to its plan's approval, to its own task and, in a shared
// checkout, to its turn at writing.
func (t *mate) hold(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
	m := t.m
	t.noteWork(&m.mailbox, call)
	t.mu.Lock()
	refusal := t.refusal(call)
	if refusal == "" && !call.Effects.ReadOnly {
		if m.changed = true; !m.Wrote {
			m.Wrote = true
			t.note()
		}
	}
	t.mu.Unlock()
	switch {
	case refusal != "":
		return agent.Errorf("Not run. %s", refusal)
	case !call.Effects.ReadOnly && m.tree == nil && !m.writing:
		if m.writing = t.enter(ctx); !m.writing {
			return agent.Errorf("Not run: interrupted while another teammate was writing.")
		}
	}
	ignored := t.newAndIgnored(call.Effects.Writes)
	result := next(ctx, call)
	if ignored != nil && !result.IsError {
		text := "Git ignores " + strings.Join(ignored, ", ") + ", so it stays in " + m.Name + "'s worktree and does not land."
		result.Content = append(result.Content, llm.Text(text))
		t.with(func() {
			m.Ignored = append(m.Ignored, ignored...)
			t.note()
		})
	}
	return result
}

func (t *mate) stopWriting() {
	if t.m.writing {
		t.m.writing = false
		<-t.queue
	}
}

// refusal says why the teammate may not make a call, or is "".
func (t *mate) refusal(call *agent.Call) string {
	m := t.m
	switch {
	case m.Leaving:
		return "You have shut down."
	case m.NeedsPlan && (changesTasks(call.Tool.Name) || !call.Effects.ReadOnly): // others would act on a task
		return planFirst
	case m.Role.ReadOnly && call.Tool.Name == "TaskCreate":
		return "You are read-only. Tell the lead what should be done."
	case call.Tool.Name != "TaskUpdate":
		return ""
	}
	var in struct {
		ID     string `json:"taskId"`
		Status board.Status
		Owner  *string
	}
	_ = json.Unmarshal(call.Input, &in) // checked against the schema already
	switch ids, _ := board.ParseIDs(in.ID); {
	case m.Task == 0 || m.ended:
		return "You have no task to update. End your turn, and the next comes by itself; for a change to another, write to the lead."
	case !slices.Equal(ids, []int{m.Task}):
		return fmt.Sprintf("You can update only the task that you were given, which is #%d. For a change to another, write to the lead.", m.Task)
	case in.Status == board.Pending || in.Status == board.Deleted || in.Owner != nil && *in.Owner != m.Name:
		return "Your task ends as completed or failed. If someone else should have it, write to the lead."
	}
	return ""
}

// atStop sends the teammate back if it has forgotten something, and lands work
// that belongs to no task.
func (t *mate) atStop(ctx context.Context, a *agent.Agent, _ *llm.Message) error {
	m := t.m
	t.mu.Lock()
	nudge, loose := t.unanswered(m.Name), m.Task == 0 && m.Wrote
	if nudge == "" && m.Task != 0 && !m.ended && !t.awaits(m.Name) && m.nudges == 0 {
		m.nudges++
		nudge = fmt.Sprintf("Task #%d is still in progress. If it is done, complete it with TaskUpdate. If you wait for someone, say again for what.", m.Task)
	}
	t.mu.Unlock()
	if nudge != "" {
		a.Tell(name, nudge)
	}
	if nudge != "" || !loose {
		return nil
	}
	try := t.land(ctx, a, board.Task{Subject: m.About})
	if err := a.Record(try.Records...); err != nil || try.Outcome == board.Passed {
		return err
	}
	if m.nudges++; m.nudges >= board.MaxSetbacks || try.Stop != nil {
		return &agent.Stop{Reason: agent.Failed, Detail: "Its changes cannot land. " + try.Says}
	}
	a.Tell(name, "Your changes have not landed. "+try.Says+"\nMend that, then give your last words again.")
	return nil
}
