package cron

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"rein/agent"
	"rein/internal/jsonx"
	"rein/internal/statedb"
	"rein/internal/textfile"
)

const tables = `
CREATE TABLE cron_jobs (id TEXT PRIMARY KEY, job TEXT NOT NULL);
CREATE TABLE cron_runs (number INTEGER PRIMARY KEY, started INTEGER NOT NULL, running INTEGER NOT NULL, run TEXT NOT NULL);
CREATE INDEX cron_runs_started ON cron_runs (started);
CREATE INDEX cron_runs_running ON cron_runs (running) WHERE running;`

// keptRuns is how many runs are remembered beyond those that count towards the day's budget.
const keptRuns = 1000

// store is a project's durable jobs and their runs.
type store struct {
	db *sql.DB
	// turn is held by whoever runs the project's jobs. The system frees it when
	// its holder dies, so there is no lease to outwait.
	turn *flock.Flock
}

// turnFile also marks the projects that have had a job, so that no other's database is opened.
func turnFile(projectState string) string { return filepath.Join(projectState, "cron.lock") }

// withStore calls use, unless the project has never had a job.
func withStore(ctx context.Context, projectState string, use func(store) error) error {
	if _, err := os.Stat(turnFile(projectState)); textfile.Missing(err) {
		return nil
	}
	db, err := statedb.Open(ctx, projectState, statedb.Part{Name: name, Migrations: []string{tables}})
	if err != nil {
		return err
	}
	s := store{db, flock.New(turnFile(projectState))}
	return errors.Join(use(s), db.Close(), s.turn.Close())
}

// takeTurn reports whether the project's jobs are now this process's to run. If
// so, any run that is still open has lost its runner.
func (s store) takeTurn(ctx context.Context) (bool, error) {
	if ours, err := s.turn.TryLock(); !ours {
		return false, err
	}
	orphans, err := s.unfinished(ctx)
	for _, run := range orphans {
		run.Stop = agent.Stop{Reason: crashed, Detail: "rein died during this run."}
		err = errors.Join(err, s.saveRun(ctx, run))
	}
	return err == nil, err
}

func (s store) unfinished(ctx context.Context) ([]Run, error) {
	return query[Run](ctx, s.db, `SELECT run FROM cron_runs WHERE running`)
}

func (s store) jobs(ctx context.Context) ([]Job, error) {
	jobs, err := query[Job](ctx, s.db, `SELECT job FROM cron_jobs ORDER BY rowid`)
	slices.SortStableFunc(jobs, func(a, b Job) int { return a.Next.Compare(b.Next) })
	return jobs, err
}

// saveJob stores a change to a job, unless it has been removed. One with no next time ends.
func (s store) saveJob(ctx context.Context, j Job) (err error) {
	if j.Next.IsZero() {
		_, err = s.db.ExecContext(ctx, `DELETE FROM cron_jobs WHERE id = ?`, j.ID)
	} else {
		_, err = s.db.ExecContext(ctx, `UPDATE cron_jobs SET job = ? WHERE id = ?`, encode(j), j.ID)
	}
	return err
}

// newRun numbers a run, and forgets the oldest. It needs the turn.
func (s store) newRun(ctx context.Context, j Job) (Run, error) {
	run := Run{Job: j.ID, Prompt: j.Prompt, Dir: j.Terms.Dir, Started: time.Now()}
	if err := s.db.QueryRowContext(ctx, `SELECT coalesce(max(number), 0) + 1 FROM cron_runs`).Scan(&run.Number); err != nil {
		return run, err
	}
	_, err := s.db.ExecContext(ctx, `DELETE FROM cron_runs WHERE number <= ? AND started < ?`, run.Number-keptRuns, run.Started.Add(-day).UnixNano())
	return run, errors.Join(err, s.saveRun(ctx, run))
}

func (s store) saveRun(ctx context.Context, run Run) error {
	_, err := s.db.ExecContext(ctx, `REPLACE INTO cron_runs VALUES (?, ?, ?, ?)`, run.Number, run.Started.UnixNano(), run.Reason == "", encode(run))
	return err
}

func encode(v any) string { return string(jsonx.Encode(v)) }

// query runs a statement whose rows are each one JSON value.
func query[T any](ctx context.Context, db *sql.DB, statement string, args ...any) (values []T, err error) {
	rows, err := db.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var text []byte
		var v T
		if err := errors.Join(rows.Scan(&text), json.Unmarshal(text, &v)); err != nil {
			return nil, err
		}
		values = append(values, v)
	}
	return values, rows.Err()
}
