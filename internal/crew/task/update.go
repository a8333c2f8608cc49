package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/crew/board"
)

type updateInput struct {
	ID              string         `json:"taskId"`
	Status          board.Status   `json:"status,omitempty" enum:"pending,in_progress,completed,failed,deleted"`
	Result          *string        `json:"result,omitempty" jsonschema:"what came of it, for whoever builds on it"`
	Subject         *string        `json:"subject,omitempty"`
	Description     *string        `json:"description,omitempty"`
	ActiveForm      *string        `json:"activeForm,omitempty" listed:"false"`
	Owner           *string        `json:"owner,omitempty"`
	Check           *string        `json:"check,omitempty"`
	AddBlocks       []string       `json:"addBlocks,omitempty"`
	AddBlockedBy    []string       `json:"addBlockedBy,omitempty"`
	RemoveBlockedBy []string       `json:"removeBlockedBy,omitempty"`
	Metadata        map[string]any `json:"metadata,omitempty" jsonschema:"merged in; null removes a key"`
}

func (in updateInput) change() (id int, c board.Change, err error) {
	c = board.Change{
		Subject: in.Subject, Description: in.Description, ActiveForm: in.ActiveForm, Owner: in.Owner, Check: in.Check,
		Result: in.Result, Status: in.Status, Metadata: in.Metadata,
	}
	ids, err := board.ParseIDs(in.ID)
	if err != nil {
		return 0, c, err
	}
	var errs [3]error
	c.AddBlocks, errs[0] = board.ParseIDs(in.AddBlocks...)
	c.AddBlockedBy, errs[1] = board.ParseIDs(in.AddBlockedBy...)
	c.RemoveBlockedBy, errs[2] = board.ParseIDs(in.RemoveBlockedBy...)
	return ids[0], c, cmp.Or(errs[:]...)
}

func (t *tasks) update(ctx context.Context, call *agent.Call, in updateInput) (agent.Result, error) {
	id, c, err := in.change()
	switch {
	case err != nil:
		return agent.Result{}, err
	case c.Check != nil && !t.As.Leads:
		return agent.Result{}, errors.New("only the main agent may change a task's check. If it is wrong, say so")
	case c.Status == board.Completed:
		return t.complete(ctx, call, id, c)
	}
	task, err := t.Board.Update(ctx, t.As, id, c)
	return changed("Updated ", task), err
}

// complete makes the rest of the change first, since the task's end may take
// long and may not come.
func (t *tasks) complete(ctx context.Context, call *agent.Call, id int, c board.Change) (agent.Result, error) {
	task, err := t.Board.Get(ctx, t.As, id)
	if err == nil {
		err = t.As.MayMove(task, board.Completed)
	}
	if c.Status = ""; err == nil {
		task, err = t.Board.Update(ctx, t.As, id, c)
	}
	if err == nil {
		err = t.As.MayMove(task, board.Completed) // the change may have given it something to wait for
	}
	if err != nil {
		return agent.Result{}, err
	}
	try := t.Finish(ctx, call, task)
	result := agent.Errorf("Task #%d is not complete. %s", id, try.Says)
	switch ctx := context.WithoutCancel(ctx); try.Outcome { // what has happened must be noted
	case board.Passed:
		task, err = t.Board.Update(ctx, t.As, id, board.Change{Status: board.Completed})
		if result = changed("Updated ", task); try.Says != "" {
			result.Content[0].Text += "\n" + try.Says
		}
	case board.Red:
		if task, err = t.Board.Setback(ctx, t.As, id, clip.Ends(try.Says, 4000, "")); task.Status == board.Failed {
			result.Content[0].Text += fmt.Sprintf("\nThat was try %d, so the task is now marked failed. Stop working on it.", task.Setbacks)
		} else {
			result.Content[0].Text += fmt.Sprintf("\nThat was try %d of %d. Mend the cause, then complete the task again.", task.Setbacks, board.MaxSetbacks)
		}
	}
	if err != nil {
		result = agent.Errorf("%v", err)
	}
	result.Records, result.Stop = append(result.Records, try.Records...), try.Stop
	return result, nil
}
