// Package cron gives a prompt to a model at set times.
//
// A session job lives in its session's log, and wakes that agent: see
// [Timetable]. A durable job lives in the project's database, and a [Runner]
// gives it a session of its own, with nobody watching. docs/schedules.md has
// the rules.
package cron

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"rein/internal/clip"
)

const (
	maxJobs   = 100      // of a session, and of a project
	maxPrompt = 16 << 10 // bytes

	timeLayout = "Mon 2006-01-02 15:04 MST"
)

// Job is a prompt and its times.
type Job struct {
	ID     string    `json:"id"`
	Cron   string    `json:"cron"`
	Prompt string    `json:"prompt"`
	Once   bool      `json:"once,omitempty"`
	Made   time.Time `json:"made"`
	// Next is when it is due. It stays in the past until the job has fired.
	Next time.Time `json:"next"`
	// Terms and Tries belong to a durable job. Tries counts the starts that have
	// come to nothing since it last ran.
	Terms Terms `json:"terms,omitzero"`
	Tries int   `json:"tries,omitempty"`
}

// Terms say where and with what rights a durable job runs. A model or a
// budget that is not given is left to the settings.
type Terms struct {
	Dir      string   `json:"cwd"`
	Model    string   `json:"model,omitempty"`
	Mode     string   `json:"permission_mode,omitempty"`
	Allow    []string `json:"allowed_tools,omitempty"`
	Deny     []string `json:"disallowed_tools,omitempty"`
	AllowNet []string `json:"allow_net,omitempty"`
	USD      float64  `json:"max_budget_usd,omitempty"`
}

// NewJob checks a job and finds its first time. It has no id yet.
func NewJob(expression, prompt string, once bool) (Job, error) {
	j := Job{Cron: strings.Join(strings.Fields(expression), " "), Prompt: strings.TrimSpace(prompt), Once: once, Made: time.Now().Truncate(time.Second)}
	w, err := parse(j.Cron, j.Made)
	switch {
	case err != nil:
	case w.next == nil:
		j.Next, j.Once = w.only, true
	default:
		if j.Next = w.next(j.Made); j.Next.IsZero() {
			err = errors.New("no date matches it")
		}
	}
	switch {
	case err != nil:
		return j, fmt.Errorf("the schedule %q cannot be used: %w", clip.Line(expression, 80), err)
	case j.Prompt == "":
		return j, errors.New("the prompt is empty: say what is to be done")
	case len(j.Prompt) > maxPrompt:
		return j, fmt.Errorf("the prompt has %d bytes, and the most is %d: put the rest in a file, and name that", len(j.Prompt), maxPrompt)
	}
	return j, nil
}

// following returns when the job is due if it fires now, or zero for never
// again. So any number of missed times make one run.
func (j Job) following(now time.Time) (time.Time, error) {
	if j.Once {
		return time.Time{}, nil
	}
	w, err := parse(j.Cron, j.Made)
	if err != nil || w.next == nil {
		return time.Time{}, err
	}
	return w.next(now), nil
}

// Times says when the job fires.
func (j Job) Times() string {
	if j.Once {
		return "once, at " + Stamp(j.Next)
	}
	return j.Cron + ", next at " + Stamp(j.Next)
}

// Stamp writes a time for a person, in the machine's zone.
func Stamp(t time.Time) string { return t.Local().Format(timeLayout) }
