package cron

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"

	"rein/agent"
	"rein/internal/clip"
	"rein/session"
)

//go:embed create.md
var createDescription string

// sessionPrefix begins the id of a session job. That of a durable one is hexadecimal.
const sessionPrefix = "s"

type createInput struct {
	Cron      string `json:"cron"`
	Prompt    string `json:"prompt" jsonschema:"what to do each time"`
	Recurring *bool  `json:"recurring,omitempty" jsonschema:"false fires at the next match only; default true"`
	Durable   bool   `json:"durable,omitempty"`
}

type deleteInput struct {
	ID string `json:"id"`
}

func (in deleteInput) durable() bool { return !strings.HasPrefix(in.ID, sessionPrefix) }

// effects declares a change to a job. One to a durable job outlasts the session
// and is beyond undo, so it is not read-only, which makes the gate ask.
func effects(subject string, durable bool) agent.Effects {
	return agent.Effects{Subject: subject, ReadOnly: !durable, Ordered: true}
}

func (t *Timetable) tools() []*agent.Tool {
	tools := []*agent.Tool{
		agent.NewTool("CronCreate", createDescription,
			func(in createInput) agent.Effects { return effects(in.Cron+": "+in.Prompt, in.Durable) }, t.create),
		agent.NewTool("CronList", "List the scheduled jobs of this session and the durable ones of this project, and tell the time.",
			func(struct{}) agent.Effects { return agent.Effects{ReadOnly: true, Subject: "scheduled jobs"} }, t.show),
		agent.NewTool("CronDelete", "Delete a scheduled job by its id. For a durable one, the user must approve.",
			func(in deleteInput) agent.Effects { return effects(in.ID, in.durable()) }, t.delete),
	}
	for _, tool := range tools {
		tool.Deferred = true
	}
	return tools
}

func (t *Timetable) create(ctx context.Context, call *agent.Call, in createInput) (agent.Result, error) {
	j, err := NewJob(in.Cron, in.Prompt, in.Recurring != nil && !*in.Recurring)
	if err != nil {
		return agent.Result{}, err
	}
	if in.Durable {
		j.Terms = t.Terms(call.Agent)
		return t.createDurable(ctx, call.Agent, j)
	}
	t.mu.Lock()
	j.ID = fmt.Sprint(sessionPrefix, t.made+1)
	full := len(t.jobs) >= maxJobs
	t.mu.Unlock()
	if full {
		return agent.Errorf("This session has %d jobs, which is the most. Delete one first.", maxJobs), nil
	}
	outlook := "It will wake you while this session is open and idle, so end your turn instead of waiting for it."
	if !t.Standby {
		outlook = "But it will NOT fire in this run, which ends when you finish: only if the user resumes the session in a terminal. " +
			"Tell the user so. Work that must happen without that needs a durable job."
		call.Agent.Notify("Job %s fires only while this session is open in a terminal: rein --resume %s", j.ID, t.Session)
	}
	return say(fmt.Sprintf("Saved job %s: %s. %s", j.ID, j.Times(), outlook), created.New(creation{t.Session, j})), nil
}

func (t *Timetable) createDurable(ctx context.Context, a *agent.Agent, j Job) (agent.Result, error) {
	j, err := Add(ctx, t.Config, j)
	if err != nil {
		return agent.Result{}, err
	}
	text := fmt.Sprintf("Saved durable job %s: %s. It runs in %s mode, where whatever needs approval is refused. "+
		"Its results do not come here: the user finds them with rein cron log.", j.ID, j.Times(), j.Terms.Mode)
	if !Served(t.Config) {
		text += " Tell the user: " + Unserved
		a.Notify("%s", Unserved)
	}
	return agent.Text(text), nil
}

func (t *Timetable) show(ctx context.Context, _ *agent.Call, _ struct{}) (agent.Result, error) {
	durable, err := Jobs(ctx, t.Config)
	own, shared := "This session's jobs:", "The project's durable jobs:"
	if !t.Standby {
		own = "This session's jobs, which do not fire in this run:"
	}
	if len(durable) > 0 && !Served(t.Config) {
		shared = "The project's durable jobs, which do not fire until the user starts rein cron run:"
	}
	text := describe(own, t.list(), 300) + describe(shared, durable, 300)
	if err != nil {
		text += fmt.Sprintf("The durable jobs cannot be read: %v\n", err)
	}
	return agent.Text(cmp.Or(text, "There are no jobs.\n") + "It is now " + Stamp(time.Now()) + "."), nil
}

func (t *Timetable) delete(ctx context.Context, _ *agent.Call, in deleteInput) (agent.Result, error) {
	if in.durable() {
		j, err := remove(ctx, []string{t.Config.ProjectState}, in.ID)
		if err != nil {
			return agent.Result{}, err
		}
		return agent.Text(fmt.Sprintf("Deleted durable job %s (%s), whose prompt was:\n%s", j.ID, j.Cron, j.Prompt)), nil
	}
	if !slices.ContainsFunc(t.list(), func(j Job) bool { return j.ID == in.ID }) {
		return agent.Errorf("This session has no job %q. CronList shows the ids.", in.ID), nil
	}
	return say("Deleted job "+in.ID+".", moved.New(move{ID: in.ID})), nil
}

func say(text string, record *session.Record) agent.Result {
	result := agent.Text(text)
	result.Records = []*session.Record{record}
	return result
}

// describe gives each job a line, with so many bytes of its prompt. For no jobs it is empty.
func describe(heading string, jobs []Job, width int) string {
	if len(jobs) == 0 {
		return ""
	}
	lines := []string{heading}
	for _, j := range jobs {
		lines = append(lines, j.line(width))
	}
	return strings.Join(lines, "\n") + "\n"
}

func (j Job) line(width int) string {
	return fmt.Sprintf("%s (%s): %s", j.ID, j.Times(), clip.Line(j.Prompt, width))
}
