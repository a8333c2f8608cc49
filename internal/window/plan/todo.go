package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/session"
)

// Todo is one item of the list.
type Todo struct {
	Content string `json:"content"`
	Status  string `json:"status" enum:"pending,in_progress,completed"`
	// ActiveForm is what a front may show while the item is in progress.
	ActiveForm string `json:"activeForm,omitempty"`
}

// List is the todo list.
type List []Todo

// Listed is the kind of record that holds the whole [List], each time it is written.
const Listed session.Kind[List] = "todos"

// The bounds on what has to outlast every compaction.
const (
	maxTodos    = 100
	maxTodoSize = 500 // bytes
)

type todoInput struct {
	Todos List `json:"todos"`
}

// Todos returns the mechanism for the todo list and the reminders of the goal.
func Todos() agent.Mechanism {
	var list List
	var c course
	tool := agent.NewTool("TodoWrite",
		"Replace your todo list, which the user sees. For tasks of many steps only. Keep one item in_progress; update it alongside your other calls.",
		func(in todoInput) agent.Effects { return inSession(in.Todos.progress()) }, writeTodos)
	tool.Spare = true
	return agent.Mechanism{
		Name:  "todos",
		Tools: []*agent.Tool{tool},
		Observe: func(r *session.Record) {
			if written, ok := Listed.Of(r); ok {
				list = written
			}
			c.observe(r)
		},
		BeforeStep: func(context.Context, *agent.Agent) ([]*session.Record, error) { return c.remind(list), nil },
		Keep: func() string {
			if len(list) == 0 {
				return ""
			}
			return "Your todo list:\n" + list.String()
		},
	}
}

func writeTodos(_ context.Context, _ *agent.Call, in todoInput) (agent.Result, error) {
	if len(in.Todos) > maxTodos {
		return agent.Errorf("Not saved: the list has %d items, and the most is %d. Merge some, or drop those that are done.", len(in.Todos), maxTodos), nil
	}
	for i, todo := range in.Todos {
		if strings.TrimSpace(todo.Content) == "" || max(len(todo.Content), len(todo.ActiveForm)) > maxTodoSize {
			return agent.Errorf("Not saved: item %d must say what to do, in at most %d bytes.", i+1, maxTodoSize), nil
		}
	}
	return say("Saved: "+in.Todos.progress()+".", Listed.New(in.Todos)), nil
}

// String gives each item a line: [x] if done, [>] if in progress, [ ] if pending.
func (l List) String() string {
	lines := make([]string, len(l))
	for i, todo := range l {
		box := "[ ] "
		switch todo.Status {
		case "completed":
			box = "[x] "
		case "in_progress":
			box = "[>] "
		}
		lines[i] = box + clip.Line(todo.Content, maxTodoSize)
	}
	return strings.Join(lines, "\n")
}

func (l List) open() List {
	return slices.DeleteFunc(slices.Clone(l), func(t Todo) bool { return t.Status == "completed" })
}

func (l List) progress() string { return fmt.Sprintf("%d of %d done", len(l)-len(l.open()), len(l)) }
