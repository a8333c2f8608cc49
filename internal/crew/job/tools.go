package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"rein/agent"
)

const (
	outputTool  = "TaskOutput"
	defaultWait = 30 * time.Second
	maxWait     = 10 * time.Minute
	// Every third glance at a running job waits for a moment. That makes it
	// polling, which the guard against circles leaves alone.
	everyGlance, moment = 3, time.Second
)

type outputInput struct {
	ID      string `json:"task_id"`
	Block   *bool  `json:"block,omitempty" jsonschema:"wait for the end; default true"`
	Timeout *int64 `json:"timeout,omitempty" jsonschema:"the longest wait, in milliseconds; default 30000, at most 600000"`
	Until   string `json:"until,omitempty" jsonschema:"a regular expression: stop waiting at a line of new output that matches"`
	Input   string `json:"input,omitempty" jsonschema:"text to write to the command first; end a line with a newline"`
	Close   bool   `json:"close_input,omitempty" jsonschema:"close its input after that"`
}

func (in outputInput) sends() bool { return in.Input != "" || in.Close }

func (in outputInput) wait() time.Duration {
	switch {
	case in.Block != nil && !*in.Block:
		return 0
	case in.Timeout == nil:
		return defaultWait
	default:
		return time.Duration(max(0, min(*in.Timeout, maxWait.Milliseconds()))) * time.Millisecond
	}
}

type stopInput struct {
	ID    string `json:"task_id,omitempty"`
	Shell string `json:"shell_id,omitempty" listed:"false"`
}

func (t *Table) tools() []*agent.Tool {
	output := agent.NewTool(outputTool, "Returns the state and the new output of a background job: a command or an agent. "+
		"It can wait for the end or for a line, and send a command input. You are told of a job's end anyway, so do not poll for it.",
		t.outputEffects, t.output)
	stop := agent.NewTool("TaskStop", "Stops a background job, and returns its last output.", func(in stopInput) agent.Effects {
		return agent.Effects{Subject: t.subject(cmp.Or(in.ID, in.Shell)), ReadOnly: true, Ordered: true} // the job is the session's own
	}, t.halt)
	output.Deferred, stop.Deferred = true, true
	return []*agent.Tool{output, stop}
}

func (t *Table) subject(id string) string {
	if j, err := t.find(id); err == nil {
		return j.name()
	}
	return id
}

// outputEffects is for the wrappers outside [Table.feedFirst]. Those inside see input as a call of its own.
func (t *Table) outputEffects(in outputInput) agent.Effects {
	return agent.Effects{Subject: t.subject(in.ID), ReadOnly: !in.sends(), Waits: true}
}

// check returns the job that in is about, and its pattern if it has one.
func (t *Table) check(in outputInput) (j *job, until *regexp.Regexp, err error) {
	switch j, err = t.find(in.ID); {
	case err != nil:
	case j.command == nil && (in.Until != "" || in.sends()):
		err = errors.New("until, input and close_input are for commands, and this job is an agent")
	case in.Until != "":
		if until, err = regexp.Compile(in.Until); err != nil {
			err = fmt.Errorf("until is not a regular expression (RE2): %w", err)
		}
	}
	return j, until, err
}

func (t *Table) output(ctx context.Context, call *agent.Call, in outputInput) (agent.Result, error) {
	j, until, err := t.check(in)
	if err != nil {
		return agent.Result{}, err
	}
	if in.sends() { // feedFirst has taken out the model's own
		return agent.Errorf("Not run: a hook added input, which only the model can send."), nil
	}
	var match <-chan string
	if until != nil {
		var stop func()
		match, stop = j.command.Watch(until)
		defer stop()
	}
	limit := t.pace(j, in.wait())
	wait := func(ctx context.Context, _ *agent.Call) agent.Result {
		outcome := await(ctx, j, match, limit)
		if ctx.Err() != nil {
			return agent.Errorf("Interrupted while waiting for %s.", j.ID)
		}
		news, state := t.account(j)
		if state == Running && until != nil {
			outcome = cmp.Or(outcome, "\n[No line of the new output matched.]")
		}
		result := agent.Text(words(news) + outcome)
		result.IsError = state == Failed
		return result
	}
	if in.wait() > 0 && j.changesFiles() && !j.over() {
		return t.undo.Record(ctx, call, wait), nil // as if it were in the foreground
	}
	return wait(ctx, call), nil
}

func (t *Table) pace(j *job, limit time.Duration) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if limit < moment {
		if j.glances++; j.glances%everyGlance == 0 {
			return moment
		}
	}
	return limit
}

// await waits for the job's end or for a match, which it returns as a note.
func await(ctx context.Context, j *job, match <-chan string, limit time.Duration) string {
	const matched = "\n[Matched: %s]"
	select {
	case line := <-match:
		return fmt.Sprintf(matched, line)
	case <-j.done:
	case <-ctx.Done():
	case <-time.After(limit):
	}
	if len(match) > 0 {
		return fmt.Sprintf(matched, <-match)
	}
	return ""
}

func (t *Table) halt(ctx context.Context, _ *agent.Call, in stopInput) (agent.Result, error) {
	j, err := t.find(cmp.Or(in.ID, in.Shell))
	if err != nil {
		return agent.Result{}, err
	}
	t.stop("by you", func(other *job) bool { return other == j })
	select {
	case <-j.done:
	case <-ctx.Done():
		return agent.Result{}, ctx.Err()
	}
	news, _ := t.account(j)
	return agent.Text(words(news)), nil
}
