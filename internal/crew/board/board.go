// Package board keeps a project's tasks, for all of its agents and processes.
// Each method is one transaction, so two who reach for a task never both get it.
package board

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"rein/internal/statedb"
)

var tables = statedb.Part{Name: "task", Migrations: []string{`
	CREATE TABLE tasks (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		subject TEXT DEFAULT '', description TEXT DEFAULT '', active_form TEXT DEFAULT '', status TEXT DEFAULT 'pending',
		owner TEXT DEFAULT '' COLLATE NOCASE, command TEXT DEFAULT '', setbacks INTEGER DEFAULT 0, result TEXT DEFAULT '',
		metadata TEXT DEFAULT 'null', session TEXT DEFAULT '', lease TEXT DEFAULT '');
	CREATE INDEX tasks_by_status ON tasks (status);
	CREATE INDEX tasks_by_owner ON tasks (status, owner);
	CREATE TABLE task_blocks (task INTEGER, blocker INTEGER, PRIMARY KEY (task, blocker)) WITHOUT ROWID;
	CREATE INDEX task_blocks_by_blocker ON task_blocks (blocker);`,
}}

// ErrNoTask is the error for an id that no task has.
var ErrNoTask = errors.New("there is no task")

// Actor is someone who changes tasks. The zero Actor is a person, who may
// change any.
type Actor struct {
	Name string
	// Session is the id of the main agent's session.
	Session string
	// Lease is a file that the board keeps locked for as long as the actor may
	// hold tasks. However its process ends, the lock ends with it.
	Lease string
	// Leads lets it overrule the other actors of its session.
	Leads bool
	// OnlyAssigned keeps [Board.Claim] to the tasks that are meant for it.
	OnlyAssigned bool
}

func (a Actor) person() bool { return a == Actor{} }

// Holds reports whether the actor has t in progress.
func (a Actor) Holds(t Task) bool {
	return t.Status == InProgress && strings.EqualFold(t.Owner, a.Name) && t.lease == a.Lease
}

// Board is the tasks of one project. It is safe for concurrent use.
type Board struct {
	dir string

	mu      sync.Mutex
	db      *sql.DB // nil until it is first needed
	leases  map[string]*flock.Flock
	changed func()
}

// New returns the board in a project's state folder. It opens nothing yet.
func New(dir string) *Board { return &Board{dir: dir, leases: map[string]*flock.Flock{}} }

// OnChange makes the board call changed after each Create, Update and Setback.
// It does not hear of those of other processes.
func (b *Board) OnChange(changed func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.changed = changed
}

// Close gives up all leases.
func (b *Board) Close() (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, lock := range b.leases {
		err = errors.Join(err, lock.Close())
	}
	if b.db != nil {
		err = errors.Join(err, b.db.Close())
	}
	b.db = nil
	clear(b.leases)
	return err
}

// transact runs do as the only writer, once the tasks of dead owners are free.
func (b *Board) transact(ctx context.Context, as Actor, do func(*sql.Tx) error) (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.db == nil {
		if b.db, err = statedb.Open(ctx, b.dir, tables); err != nil {
			return err
		}
	}
	if err := b.takeLease(as.Lease); err != nil {
		return err
	}
	// SQLite's writers sleep and try again, so a busy one can starve the rest.
	// Those who wait for a file lock are woken the moment that it is free.
	turn := flock.New(filepath.Join(b.dir, "tasks.lock"))
	if err := turn.Lock(); err != nil {
		return err
	}
	defer turn.Close()
	return statedb.Update(ctx, b.db, func(tx *sql.Tx) error {
		if err := b.freeAbandoned(ctx, tx); err != nil {
			return err
		}
		return do(tx)
	})
}

// change is transact for what others may be waiting for.
func (b *Board) change(ctx context.Context, as Actor, do func(*sql.Tx) (Task, error)) (t Task, err error) {
	var changed func()
	err = b.transact(ctx, as, func(tx *sql.Tx) (err error) {
		changed = b.changed
		t, err = do(tx)
		return err
	})
	if err == nil && changed != nil {
		changed()
	}
	return t, err
}

// Get returns one task.
func (b *Board) Get(ctx context.Context, as Actor, id int) (t Task, err error) {
	err = b.transact(ctx, as, func(tx *sql.Tx) error {
		t, err = get(ctx, tx, id)
		return err
	})
	return t, err
}

// List returns all tasks, in the order of their ids.
func (b *Board) List(ctx context.Context, as Actor) (tasks []Task, err error) {
	err = b.transact(ctx, as, func(tx *sql.Tx) error {
		tasks, err = find(ctx, tx, `ORDER BY id`)
		return err
	})
	return tasks, err
}

// Create adds a task. Ids count from 1 and are never used again.
func (b *Board) Create(ctx context.Context, as Actor, c Change) (Task, error) {
	return b.change(ctx, as, func(tx *sql.Tx) (Task, error) {
		t := Task{Status: Pending, Session: as.Session}
		if err := tx.QueryRowContext(ctx, `INSERT INTO tasks DEFAULT VALUES RETURNING id`).Scan(&t.ID); err != nil {
			return t, err
		}
		return c.apply(ctx, tx, as, t)
	})
}

// Update makes all of a change, or none of it.
func (b *Board) Update(ctx context.Context, as Actor, id int, c Change) (Task, error) {
	return b.change(ctx, as, func(tx *sql.Tx) (Task, error) {
		t, err := get(ctx, tx, id)
		if err != nil {
			return t, err
		}
		return c.apply(ctx, tx, as, t)
	})
}

// MaxSetbacks is how many tries a task gets.
const MaxSetbacks = 3

// Setback notes that a try at a task has failed. The last one fails the task,
// with why as its result.
func (b *Board) Setback(ctx context.Context, as Actor, id int, why string) (Task, error) {
	return b.change(ctx, as, func(tx *sql.Tx) (Task, error) {
		t, err := get(ctx, tx, id)
		if err != nil {
			return t, err
		}
		if err := as.MayMove(t, Failed); err != nil {
			return t, err
		}
		var c Change
		if t.Setbacks++; t.Setbacks >= MaxSetbacks {
			c = Change{Status: Failed, Result: &why}
		}
		return c.apply(ctx, tx, as, t)
	})
}

// Claim starts the next ready task of the actor's session, or one that is
// offered to [AnyTeammate]. Those that are meant for the actor come first. An
// actor that holds a task gets that one again.
func (b *Board) Claim(ctx context.Context, as Actor) (t Task, ok bool, err error) {
	err = b.transact(ctx, as, func(tx *sql.Tx) error {
		const ready = `status = 'pending' AND NOT EXISTS
			(SELECT 1 FROM task_blocks JOIN tasks b ON b.id = blocker WHERE task = t.id AND b.status != 'completed')`
		var id sql.Null[int]
		err := tx.QueryRowContext(ctx, `SELECT coalesce(
			(SELECT id FROM tasks t WHERE status = 'in_progress' AND owner = ?1 AND session = ?2 AND lease = ?3 ORDER BY id),
			(SELECT id FROM tasks t WHERE owner = ?1 AND session = ?2 AND `+ready+` ORDER BY id),
			(SELECT id FROM tasks t INDEXED BY tasks_by_status WHERE NOT ?5 AND (owner = '' AND session = ?2 OR owner = ?4) AND `+ready+` ORDER BY id))`,
			as.Name, as.Session, as.Lease, AnyTeammate, as.OnlyAssigned).Scan(&id)
		if ok = id.Valid; err != nil || !ok {
			return err
		}
		if t, err = get(ctx, tx, id.V); err == nil {
			t, err = Change{Status: InProgress}.apply(ctx, tx, as, t)
		}
		return err
	})
	return t, ok && err == nil, err
}
