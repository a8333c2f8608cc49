// Package task is the tools for a project's graph of tasks.
package task

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/crew/board"
	"rein/session"
)

// Name is the mechanism's.
const Name = "tasks"

// Options say whose tools these are.
type Options struct {
	Board *board.Board
	As    board.Actor
	// Listed names the tools that are in the prompt in full. The rest are deferred.
	Listed []string
	// Finish stands between a task and its completion.
	Finish board.Finish
}

// used marks a session that has worked with tasks. Any other never opens the board.
const used session.Kind[struct{}] = "tasks"

type tasks struct {
	Options
	used bool
}

// New returns the mechanism.
func New(o Options) agent.Mechanism {
	t := &tasks{Options: o}
	tools := []*agent.Tool{
		agent.NewTool("TaskCreate", "Adds a task to the project's task graph, which outlasts this session. For a checklist of your own, use TodoWrite.",
			func(in createInput) agent.Effects { return bookkeeping(in.Subject) }, t.create),
		agent.NewTool("TaskGet", "Shows one task in full.",
			func(in getInput) agent.Effects { return bookkeeping("#" + in.ID) }, t.get),
		agent.NewTool("TaskUpdate", "Changes a task. Status in_progress claims it for you. Status completed holds only if its check passes. "+
			"Status pending hands it back or reopens it.",
			func(in updateInput) agent.Effects {
				return bookkeeping(strings.TrimSpace("#" + in.ID + " " + string(in.Status)))
			}, t.update),
		agent.NewTool("TaskList", "Lists the project's tasks, with their owners and what they wait for.",
			func(listInput) agent.Effects { return bookkeeping("all") }, t.list),
	}
	for _, tool := range tools {
		tool.Deferred = !slices.Contains(o.Listed, tool.Name)
	}
	return agent.Mechanism{
		Name: Name, Tools: tools, Keep: t.keep,
		Observe: func(r *session.Record) { t.used = t.used || r.Type == string(used) },
	}
}

// bookkeeping is the effects of a call that touches only the board. A check is
// a call of its own.
func bookkeeping(subject string) agent.Effects {
	return agent.Effects{ReadOnly: true, Ordered: true, Subject: subject}
}

type createInput struct {
	Subject     string         `json:"subject" jsonschema:"a short title"`
	Description string         `json:"description,omitempty" jsonschema:"all that someone new to it needs"`
	ActiveForm  string         `json:"activeForm,omitempty" listed:"false"`
	BlockedBy   []string       `json:"blockedBy,omitempty" jsonschema:"ids of the tasks that it waits for"`
	Check       string         `json:"check,omitempty" jsonschema:"a shell command that must pass before it is complete; use relative paths"`
	Owner       string         `json:"owner,omitempty" listed:"false"`
	Metadata    map[string]any `json:"metadata,omitempty"`
}

func (t *tasks) create(ctx context.Context, _ *agent.Call, in createInput) (agent.Result, error) {
	blockers, err := board.ParseIDs(in.BlockedBy...)
	if err != nil {
		return agent.Result{}, err
	}
	task, err := t.Board.Create(ctx, t.As, board.Change{
		Subject: &in.Subject, Description: &in.Description, ActiveForm: &in.ActiveForm, Check: &in.Check, Owner: &in.Owner,
		Metadata: in.Metadata, AddBlockedBy: blockers,
	})
	return changed("Created ", task), err
}

func changed(verb string, task board.Task) agent.Result {
	result := agent.Text(verb + task.String())
	result.Records = []*session.Record{used.New(struct{}{})}
	return result
}

type getInput struct {
	ID string `json:"taskId"`
}

func (t *tasks) get(ctx context.Context, _ *agent.Call, in getInput) (agent.Result, error) {
	ids, err := board.ParseIDs(in.ID)
	if err != nil {
		return agent.Result{}, err
	}
	task, err := t.Board.Get(ctx, t.As, ids[0])
	return agent.Text(task.Details()), err
}

type listInput struct {
	After int `json:"after,omitempty" listed:"false"`
}

const (
	pageSize = 100
	mostKept = 20 // over a compaction
)

func (t *tasks) list(ctx context.Context, _ *agent.Call, in listInput) (agent.Result, error) {
	all, err := t.Board.List(ctx, t.As)
	if err != nil || len(all) == 0 {
		return agent.Text("There are no tasks."), err
	}
	shown := board.Current(all)
	var lines []string
	if len(shown) < len(all) {
		lines = append(lines, fmt.Sprintf("[%d older completed tasks are left out]", len(all)-len(shown)))
	}
	shown = slices.DeleteFunc(shown, func(task board.Task) bool { return task.ID <= in.After })
	for _, task := range shown[:min(len(shown), pageSize)] {
		lines = append(lines, task.String())
	}
	if len(shown) > pageSize {
		lines = append(lines, fmt.Sprintf(`[%d more: call TaskList with {"after": %d}]`, len(shown)-pageSize, shown[pageSize-1].ID))
	}
	return agent.Text(strings.Join(lines, "\n")), nil
}

// keep reminds the model of the session's open tasks, and in full of its own.
func (t *tasks) keep() string {
	if !t.used {
		return ""
	}
	all, _ := t.Board.List(context.Background(), t.As) // the tools report a board that cannot be read
	var lines []string
	for _, task := range all {
		switch {
		case t.As.Holds(task):
			lines = append(lines, task.Details())
		case task.Open() && task.Session == t.As.Session && len(lines) < mostKept:
			lines = append(lines, task.String())
		}
	}
	if lines == nil {
		return ""
	}
	return "Open tasks (TaskList has them all):\n" + strings.Join(lines, "\n")
}
