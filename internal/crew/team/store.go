package team

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"path/filepath"

	"rein/internal/crew"
	"rein/internal/jsonx"
	"rein/internal/statedb"
)

// Several agents write a team's state, so it cannot be in the log of one. It is
// in the lead's session folder, and goes when that does.
var tables = statedb.Part{Name: "team", Migrations: []string{`
	CREATE TABLE team (id INTEGER PRIMARY KEY, state TEXT);
	CREATE TABLE team_mail (id INTEGER PRIMARY KEY AUTOINCREMENT, letter TEXT);`,
}}

// state is all that a team needs after a crash, but for its mail.
type state struct {
	Members  []*member  `json:"members"`
	Requests []*request `json:"requests"`

	// Tip is the commit with all that has landed, and Base the one that the
	// user's checkout is known to have. They are empty between rounds of work.
	Base string `json:"base,omitempty"`
	Tip  string `json:"tip,omitempty"`
	// Writing is a commit whose work may have reached the checkout since Base.
	Writing string `json:"writing,omitempty"`
	// Home lists all commits that the checkout has had.
	Home []string `json:"home,omitempty"`
	// Published is where the team's branch was last put, if it has one.
	Published string `json:"published,omitempty"`
}

// standing is the part of a member that is stored.
type standing struct {
	Name   string    `json:"name"`
	About  string    `json:"about"`
	Prompt string    `json:"prompt"`
	Role   crew.Role `json:"role"`
	CallID string    `json:"call_id"`
	// ID and Log are those of its session, once it has one.
	ID  string  `json:"id,omitempty"`
	Log string  `json:"log,omitempty"`
	USD float64 `json:"usd"`

	NeedsPlan bool   `json:"needs_plan,omitempty"` // until the lead has approved one
	Task      int    `json:"task,omitempty"`       // that its files are set up for
	Subject   string `json:"subject,omitempty"`
	// Branch is the label of the branch that it works on, the last of Branches so far.
	Branch   string `json:"branch,omitempty"`
	Branches int    `json:"branches,omitempty"`
	// Checkout is where that starts, if it is at the user's changes and not at what has landed.
	Checkout string `json:"checkout,omitempty"`
	// Wrote says that its files may hold work that has not landed.
	Wrote bool `json:"wrote,omitempty"`
	// Ignored are the files that it has written and that cannot land, from the top of its worktree.
	Ignored []string `json:"ignored,omitempty"`
	// Midway is set from the start of a turn until the model has ended it.
	Midway bool `json:"midway,omitempty"`
	// Leaving is set once it has agreed to shut down, and Gone once it has.
	Leaving bool `json:"leaving,omitempty"`
	Gone    bool `json:"gone,omitempty"`
}

// stored reports whether the session has had a team.
func (t *Team) stored() bool { return exists(filepath.Join(t.Folder, "state.db")) }

// load opens the store and reads it, unless that has been done. Like save, it
// is called under the lock.
func (t *Team) load(ctx context.Context) error {
	if t.db != nil {
		return nil
	}
	db, err := statedb.Open(ctx, t.Folder, tables)
	if err != nil {
		return err
	}
	var state, mail []byte
	if err = db.QueryRowContext(ctx, `SELECT coalesce((SELECT state FROM team), '{}'),
		(SELECT json_group_array(json_set(letter, '$.id', id) ORDER BY id) FROM team_mail)`).Scan(&state, &mail); err == nil {
		err = errors.Join(json.Unmarshal(state, &t.state), json.Unmarshal(mail, &t.mail))
	}
	if err != nil {
		return errors.Join(err, db.Close())
	}
	t.db = db
	return nil
}

// save stores the state together with new letters, and only then posts those.
func (t *Team) save(letters ...*letter) error {
	ctx := context.Background() // what has happened must be noted, also in a turn that is cut short
	err := statedb.Update(ctx, t.db, func(tx *sql.Tx) error {
		for _, l := range letters {
			if err := tx.QueryRowContext(ctx, `INSERT INTO team_mail (letter) VALUES (?) RETURNING id`, string(jsonx.Encode(l))).Scan(&l.ID); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, `REPLACE INTO team VALUES (1, ?)`, string(jsonx.Encode(t.state)))
		return err
	})
	if err == nil {
		t.mail = append(t.mail, letters...)
		t.post()
	}
	return err
}

// note is save for when there is no caller to give an error to.
func (t *Team) note(letters ...*letter) {
	if err := t.save(letters...); err != nil {
		t.lead.agent.Wake(name, "The team's state cannot be stored, so some of its news is lost: "+err.Error())
	}
}
