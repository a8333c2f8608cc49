package board

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"rein/internal/clip"
	"rein/internal/jsonx"
)

// The most bytes that a field may have.
const (
	maxLine = 500
	maxText = 64 << 10
)

// Change says what to alter in a task. A zero field leaves things as they are.
type Change struct {
	Subject, Description, ActiveForm, Owner, Check, Result *string
	Status                                                 Status
	// Metadata is merged into the task's. A nil value removes its key.
	Metadata                                 map[string]any
	AddBlocks, AddBlockedBy, RemoveBlockedBy []int
}

// apply stores t with the change made, and returns it.
func (c Change) apply(ctx context.Context, tx *sql.Tx, as Actor, t Task) (_ Task, err error) {
	if c.Status != "" || c.Owner != nil {
		if err := as.MayMove(t, c.Status); err != nil {
			return t, err
		}
	}
	if c.Status == Deleted {
		_, err := tx.ExecContext(ctx, `DELETE FROM tasks WHERE id = ?1; DELETE FROM task_blocks WHERE task = ?1 OR blocker = ?1`, t.ID)
		t.Status = Deleted
		return t, err
	}
	if err := c.edit(&t); err != nil {
		return t, err
	}
	c.move(&t, as)
	if err := cmp.Or(put(ctx, tx, t), c.link(ctx, tx, t.ID)); err != nil {
		return t, err
	}
	return get(ctx, tx, t.ID)
}

// MayMove says why the actor may not give t this status, or with "" another owner.
func (a Actor) MayMove(t Task, to Status) error {
	switch overrules := a.Leads && a.Session == t.Session; {
	case a.person():
		return nil
	case t.Status == InProgress && !a.Holds(t) && !overrules:
		return fmt.Errorf("task #%d is held by %s. Take another, or wait until it is handed back", t.ID, holder(t, a))
	case !t.Open() && (to == InProgress || to == t.Status || to == Failed):
		return fmt.Errorf("task #%d has ended already, as %s. To do it again, first make it pending", t.ID, t.Status)
	case len(t.WaitsFor) > 0 && (to == Completed || to == InProgress && t.Status == Pending):
		return fmt.Errorf("task #%d waits for %s, which must be completed first", t.ID, numbers(t.WaitsFor, ", "))
	}
	return nil
}

func holder(t Task, seenBy Actor) string {
	if t.lease != "" && t.Session != seenBy.Session {
		return t.Owner + " in another session"
	}
	return cmp.Or(t.Owner, "the user")
}

func (c Change) edit(t *Task) error {
	for _, f := range []struct {
		name      string
		field, to *string
		most      int
	}{
		{"subject", &t.Subject, c.Subject, maxLine}, {"activeForm", &t.ActiveForm, c.ActiveForm, maxLine}, {"owner", &t.Owner, c.Owner, maxLine},
		{"description", &t.Description, c.Description, maxText}, {"check", &t.Check, c.Check, maxText}, {"result", &t.Result, c.Result, maxText},
	} {
		if f.to == nil {
			continue
		}
		if *f.field = strings.TrimSpace(*f.to); len(*f.field) > f.most {
			return fmt.Errorf("the %s has %d bytes, and may have %d: shorten it", f.name, len(*f.field), f.most)
		}
	}
	t.Owner = clip.Line(t.Owner, maxLine)
	for key, value := range c.Metadata {
		if t.Metadata == nil {
			t.Metadata = map[string]any{}
		}
		if t.Metadata[key] = value; value == nil {
			delete(t.Metadata, key)
		}
	}
	switch {
	case t.Subject == "":
		return errors.New("a task needs a subject")
	case len(jsonx.Encode(t.Metadata)) > maxText:
		return fmt.Errorf("the metadata may have %d bytes: put the rest in a file", maxText)
	}
	return nil
}

// move sets the status, and with it who answers for the task.
func (c Change) move(t *Task, as Actor) {
	was := t.Status
	t.Status = cmp.Or(c.Status, was)
	if !as.person() && (c.Owner != nil || c.Status != "") {
		t.Session = as.Session
	}
	switch {
	case c.Status == InProgress && !as.Leads && !as.person():
		t.Owner = as.Name // it can claim a task only for itself
	case t.Status == InProgress && c.Owner != nil && (t.Owner == "" || t.Owner == AnyTeammate):
		t.Status = Pending // nobody has it, so it is not in progress
	case c.Owner != nil || t.Status == was:
	case t.Status == InProgress:
		t.Owner = as.Name
	case t.Status == Pending:
		t.Owner = ""
	}
	if t.Status == Pending && was != Pending && was != InProgress {
		t.Setbacks = 0
	}
	switch {
	case t.Status != InProgress:
		t.lease = ""
	case was != InProgress || c.Owner != nil:
		t.lease = as.Lease
	}
}
