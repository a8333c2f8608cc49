package cron

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"rein/agent"
	"rein/internal/config"
)

// Run is one attempt at a durable job.
type Run struct {
	Number int64  `json:"number"`
	Job    string `json:"job"`
	Prompt string `json:"prompt"`
	Dir    string `json:"cwd"`
	// Session is the id of the session that holds all of it, if it got one.
	Session string    `json:"session,omitempty"`
	Started time.Time `json:"started"`
	// Stop has no reason while the run goes on.
	agent.Stop
	Answer string  `json:"answer,omitempty"` // the start of it
	Denied int     `json:"denied,omitempty"` // how many calls were refused
	USD    float64 `json:"usd"`              // as the budget counts it
}

// The endings that only a scheduled run has.
const (
	crashed  agent.Reason = "crashed"
	timedOut agent.Reason = "timed_out"
	held     agent.Reason = "held"
)

// Add makes a job durable, and returns it with its id.
func Add(ctx context.Context, cfg *config.Config, j Job) (Job, error) {
	if cfg.Getenv(jobVariable) != "" {
		return j, errors.New("a scheduled run cannot make durable jobs: add this one from a terminal")
	}
	l, err := readLimits(cfg)
	if err == nil {
		_, err = l.budget(j)
	}
	if err != nil {
		return j, err
	}
	// The runner may not share this process's zone.
	if _, named := zoneOf(j.Cron); !named && !j.Once && !strings.HasPrefix(j.Cron, "@every") && cfg.Getenv("TZ") != "" {
		if zone, err := time.LoadLocation(strings.TrimPrefix(cfg.Getenv("TZ"), ":")); err == nil {
			j.Cron = "TZ=" + zone.String() + " " + j.Cron
		}
	}
	var id [4]byte
	rand.Read(id[:])
	j.ID = hex.EncodeToString(id[:])
	if err := touch(turnFile(cfg.ProjectState)); err != nil {
		return j, err
	}
	return j, withStore(ctx, cfg.ProjectState, func(s store) error {
		result, err := s.db.ExecContext(ctx, `INSERT INTO cron_jobs SELECT ?, ? WHERE (SELECT count(*) FROM cron_jobs) < ?`, j.ID, encode(j), maxJobs)
		if err != nil {
			return err
		}
		if added, err := result.RowsAffected(); err != nil || added == 1 {
			return err
		}
		return fmt.Errorf("this project has %d durable jobs, which is the most: remove one first", maxJobs)
	})
}

// touch makes a file if there is none. It never replaces one, which may be locked.
func touch(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// Remove deletes a durable job, and returns it. It looks in every
// project, since one whose folder is gone cannot be entered. A run of the job
// that has begun goes on.
func Remove(ctx context.Context, cfg *config.Config, id string) (Job, error) {
	return remove(ctx, projects(cfg), id)
}

func remove(ctx context.Context, projectStates []string, id string) (_ Job, failed error) {
	for _, project := range projectStates {
		var removed []Job
		err := withStore(ctx, project, func(s store) (err error) {
			removed, err = query[Job](ctx, s.db, `DELETE FROM cron_jobs WHERE id = ? RETURNING job`, strings.ToLower(strings.TrimSpace(id)))
			return err
		})
		if len(removed) > 0 {
			return removed[0], err
		}
		failed = errors.Join(failed, err)
	}
	return Job{}, cmp.Or(failed, fmt.Errorf("there is no durable job %q: list the jobs to see their ids", id))
}

// Jobs returns the project's durable jobs, the first that is due first.
func Jobs(ctx context.Context, cfg *config.Config) ([]Job, error) {
	return jobsOf(ctx, []string{cfg.ProjectState})
}

// AllJobs is [Jobs] for every project.
func AllJobs(ctx context.Context, cfg *config.Config) ([]Job, error) {
	return jobsOf(ctx, projects(cfg))
}

func jobsOf(ctx context.Context, projectStates []string) (all []Job, err error) {
	for _, project := range projectStates {
		err = errors.Join(err, withStore(ctx, project, func(s store) error {
			jobs, err := s.jobs(ctx)
			all = append(all, jobs...)
			return err
		}))
	}
	return all, err
}

// projects returns the state folder of each project that rein has worked in.
func projects(cfg *config.Config) (dirs []string) {
	parent := filepath.Dir(cfg.ProjectState)
	entries, _ := os.ReadDir(parent) // there may be none yet
	for _, entry := range entries {
		dirs = append(dirs, filepath.Join(parent, entry.Name()))
	}
	return dirs
}

// Runs returns the project's runs, the newest first.
func Runs(ctx context.Context, cfg *config.Config) (runs []Run, err error) {
	err = withStore(ctx, cfg.ProjectState, func(s store) error {
		// So that a run whose runner has died is not shown as going on.
		if open, _ := s.unfinished(ctx); len(open) > 0 {
			if _, err := s.takeTurn(ctx); err != nil {
				return err
			}
		}
		runs, err = query[Run](ctx, s.db, `SELECT run FROM cron_runs ORDER BY number DESC`)
		return err
	})
	return runs, err
}
