package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"rein/internal/clip"
	"rein/internal/guard/limit"
	"rein/internal/workspace"
	"rein/llm"
)

// Status is what came of a trial. Only the first two count towards a score.
type Status string

// The statuses.
const (
	Solved     Status = "solved"
	Failed     Status = "failed"
	Broken     Status = "broken"     // the set-up, the agent's program or the model's server failed
	Skipped    Status = "skipped"    // a program that the task needs is missing
	Unfinished Status = "unfinished" // the run was stopped first
)

func (s Status) scored() bool { return s == Solved || s == Failed }

// Trial is one try of one variant at one task.
type Trial struct {
	Task    string `json:"task"`
	Variant int    `json:"variant"` // its index in the plan
	N       int    `json:"trial"`   // from 1
	Status  Status `json:"status"`
	Why     string `json:"why,omitempty"`
	// Stop is how the agent ended: an [agent.Reason], "timeout", or a program's exit status.
	Stop    string    `json:"stop,omitempty"`
	Model   string    `json:"model,omitempty"`
	Steps   *int      `json:"steps"` // nil where unknown, as is USD
	USD     *float64  `json:"usd"`
	Usage   llm.Usage `json:"usage"`
	Seconds float64   `json:"seconds"`          // of the agent alone
	Folder  string    `json:"folder,omitempty"` // has what is kept of it
	Log     string    `json:"log,omitempty"`    // of rein's session
	Digest  string    `json:"task_digest"`

	// Charged is what it took from the run's budget, which is not nothing if the price is unknown.
	Charged float64 `json:"charged_usd"`

	agentBroke bool
}

const timedOut = "timeout"

// The files in a trial's folder, beside its session.
const (
	agentFile  = "agent.txt"
	checkFile  = "check.txt"
	changeFile = "changes.diff"
)

// job is a trial that is yet to be made.
type job struct {
	*Trial
	task    *Task
	variant Variant
	limits  Limits
	// short says that limits.USD is less than its due, since the run's budget is nearly spent.
	short bool
}

var errShort = errors.New("the run's budget ran out")

// trial makes a trial, and fills in j.Trial.
func (l *Lab) trial(ctx context.Context, j job) {
	verdict, err := Verdict{}, cmp.Or(os.RemoveAll(j.Folder), os.MkdirAll(j.Folder, 0o700))
	if err == nil {
		verdict, err = l.try(ctx, j.task, func(dir string) (string, error) { return l.work(ctx, j, dir) })
	}
	switch {
	case err == nil && verdict.Solved:
		j.Status = Solved
	case ctx.Err() != nil:
		j.Status, j.Why = Unfinished, "interrupted"
	case errors.Is(err, errShort):
		j.Status, j.Why = Unfinished, err.Error()
	case err != nil:
		j.Status, j.Why = Broken, clip.Line(err.Error(), 600)
	default:
		j.Status, j.Why = Failed, verdict.Why
	}
	if j.Why = l.redact(j.variant, j.Why); err == nil {
		l.keep(j, checkFile, verdict.Output)
	}
}

// work lets the agent work in dir. An error means that the outcome says nothing about its skill.
func (l *Lab) work(ctx context.Context, j job, dir string) (answer string, err error) {
	start, err := l.git(ctx, dir, "rev-parse", "HEAD")
	if err != nil {
		return "", err
	}
	run := l.runRein
	if j.variant.Command != "" {
		run = l.runCommand
	}
	began := time.Now()
	answer, err = run(ctx, j, dir)
	j.Seconds, j.agentBroke = time.Since(began).Round(time.Millisecond).Seconds(), err != nil
	switch {
	case err != nil:
		return "", err
	case j.short && j.Stop == string(limit.MaxBudget):
		return "", errShort
	}
	l.keep(j, changeFile, l.changes(ctx, dir, start))
	return answer, nil
}

// changesScript leaves the repository as it is, for the check.
const changesScript = `export GIT_INDEX_FILE=$TMPDIR/index GIT_OBJECT_DIRECTORY=$TMPDIR GIT_ALTERNATE_OBJECT_DIRECTORIES=.git/objects
git read-tree "$0" && git add -A && git diff --cached --no-ext-diff "$0"`

// changes returns a patch from the commit start to what is in dir, or git's reason why there is none.
func (l *Lab) changes(ctx context.Context, dir, start string) string {
	b, err := l.newBox(ctx, dir)
	if err != nil {
		return err.Error()
	}
	defer b.close()
	var out output
	if _, err := b.run(ctx, time.Minute, workspace.Command{Args: []string{"bash", "-c", changesScript, start}, Env: plainGit, Stdout: &out, Stderr: &out}); err != nil {
		return err.Error()
	}
	return out.String()
}

// keep saves a text for people to read. The score does not depend on it.
func (l *Lab) keep(j job, name, text string) {
	if err := os.WriteFile(filepath.Join(j.Folder, name), []byte(l.redact(j.variant, text)), 0o600); err != nil {
		j.Why = strings.TrimSpace(fmt.Sprintf("%s (%s was not saved: %v)", j.Why, name, err))
	}
}

// scrub redacts an agent's output before any of it is cut, which could leave half a key.
func (l *Lab) scrub(v Variant, outputs ...*output) {
	for _, o := range outputs {
		o.text = []byte(l.redact(v, string(o.text)))
	}
}

// redact takes out rein's keys, and those that an agent was given.
func (l *Lab) redact(v Variant, text string) string {
	for _, key := range l.keys {
		text = strings.ReplaceAll(text, key, "[secret]")
	}
	for _, name := range v.PassEnv {
		if value := l.cfg.Getenv(name); len(value) >= 8 { // a shorter one may be a word
			text = strings.ReplaceAll(text, value, "["+name+"]")
		}
	}
	return text
}
