package board

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"rein/internal/clip"
	"rein/internal/jsonx"
)

// Status is how far a task has got.
type Status string

// The statuses. Only Completed frees the tasks that wait for one. No task is
// stored as Deleted: a change to it removes the task.
const (
	Pending    Status = "pending"
	InProgress Status = "in_progress"
	Completed  Status = "completed"
	Failed     Status = "failed"
	Deleted    Status = "deleted"
)

// AnyTeammate is the owner that offers a task to whichever team comes for it.
const AnyTeammate = "team"

// Task is one piece of work.
type Task struct {
	ID          int    `json:"id"`
	Subject     string `json:"subject"`
	Description string `json:"description,omitempty"`
	ActiveForm  string `json:"activeForm,omitempty"`
	Status      Status `json:"status"`
	// Owner holds a task that is in progress. For a pending one, it is who should take it.
	Owner string `json:"owner,omitempty"`
	// Check is a command that must pass before an agent may complete the task.
	Check    string         `json:"check,omitempty"`
	Setbacks int            `json:"setbacks,omitempty"`
	Result   string         `json:"result,omitempty"`
	Metadata map[string]any `json:"metadata,omitempty"`
	// BlockedBy lists all that it depends on, and WaitsFor those not yet completed.
	BlockedBy []int `json:"blockedBy,omitempty"`
	WaitsFor  []int `json:"waitsFor,omitempty"`
	Blocks    []int `json:"blocks,omitempty"`
	// Session is the one that made the task or last took it on, or "" for a person's.
	Session string `json:"session,omitempty"`

	lease string // of its owner, while it is in progress
}

// Ready reports whether the task could be started now.
func (t Task) Ready() bool { return t.Status == Pending && len(t.WaitsFor) == 0 }

// Open reports whether the task has yet to end.
func (t Task) Open() bool { return t.Status == Pending || t.Status == InProgress }

// String describes the task on one line.
func (t Task) String() string {
	line := fmt.Sprintf("#%d [%s] %s", t.ID, t.Status, clip.Line(t.Subject, maxLine))
	if t.Owner != "" {
		line += " (" + t.Owner + ")"
	}
	if t.Open() && len(t.WaitsFor) > 0 {
		line += ", waits for " + numbers(t.WaitsFor, ", ")
	}
	return line
}

// Details describes the task in full.
func (t Task) Details() string {
	text, metadata := t.String(), ""
	if len(t.Metadata) > 0 {
		metadata = string(jsonx.Encode(t.Metadata))
	}
	for _, field := range [][2]string{
		{"", t.Description}, {"Blocked by: ", numbers(t.BlockedBy, ", ")}, {"Blocks: ", numbers(t.Blocks, ", ")},
		{"Check: ", t.Check}, {"Metadata: ", metadata}, {"Result: ", t.Result},
	} {
		if field[1] != "" {
			text += "\n" + field[0] + field[1]
		}
	}
	return text
}

func numbers(ids []int, between string) string {
	words := make([]string, len(ids))
	for i, id := range ids {
		words[i] = "#" + strconv.Itoa(id)
	}
	return strings.Join(words, between)
}

// ParseIDs reads ids as people and models write them: 3 or #3.
func ParseIDs(words ...string) ([]int, error) {
	ids := make([]int, len(words))
	for i, word := range words {
		id, err := strconv.Atoi(strings.TrimPrefix(strings.TrimSpace(word), "#"))
		if err != nil || id < 1 {
			return nil, fmt.Errorf("%q is not the id of a task: ids are numbers that count from 1", clip.Line(word, 40))
		}
		ids[i] = id
	}
	return ids, nil
}

const selectTasks = `SELECT id, subject, description, active_form, status, owner, command, setbacks, result, metadata, session, lease,
	(SELECT json_group_array(blocker) FROM task_blocks WHERE task = t.id),
	(SELECT json_group_array(blocker) FROM task_blocks JOIN tasks b ON b.id = blocker WHERE task = t.id AND b.status != 'completed'),
	(SELECT json_group_array(task) FROM task_blocks WHERE blocker = t.id)
	FROM tasks t `

// find returns the tasks that the end of a query selects.
func find(ctx context.Context, tx *sql.Tx, where string, args ...any) (tasks []Task, err error) {
	rows, err := tx.QueryContext(ctx, selectTasks+where, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var t Task
		if err := rows.Scan(&t.ID, &t.Subject, &t.Description, &t.ActiveForm, &t.Status, &t.Owner, &t.Check, &t.Setbacks, &t.Result,
			column{&t.Metadata}, &t.Session, &t.lease, column{&t.BlockedBy}, column{&t.WaitsFor}, column{&t.Blocks}); err != nil {
			return nil, err
		}
		tasks = append(tasks, t)
	}
	return tasks, rows.Err()
}

// column scans JSON text into a value.
type column struct{ into any }

func (c column) Scan(value any) error {
	text, _ := value.(string) // anything else is not valid JSON either
	return json.Unmarshal([]byte(text), c.into)
}

func get(ctx context.Context, tx *sql.Tx, id int) (Task, error) {
	tasks, err := find(ctx, tx, `WHERE id = ?`, id)
	if err != nil {
		return Task{}, err
	}
	if len(tasks) == 0 {
		return Task{}, fmt.Errorf("%w #%d", ErrNoTask, id)
	}
	return tasks[0], nil
}

func put(ctx context.Context, tx *sql.Tx, t Task) error {
	_, err := tx.ExecContext(ctx, `UPDATE tasks SET subject = ?, description = ?, active_form = ?, status = ?, owner = ?, command = ?,
		setbacks = ?, result = ?, metadata = ?, session = ?, lease = ? WHERE id = ?`,
		t.Subject, t.Description, t.ActiveForm, t.Status, t.Owner, t.Check, t.Setbacks, t.Result, string(jsonx.Encode(t.Metadata)), t.Session, t.lease, t.ID)
	return err
}
