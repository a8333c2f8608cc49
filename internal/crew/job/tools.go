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
	defaultWait = 30 * time.Second
	maxWait     = 10 * time.Minute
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
	output := agent.NewTool("TaskOutput", "Returns the state and the new output of a background job: a command or an agent. "+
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
		return names([]*job{j})
	}
	return id
}

// outputEffects counts input as a part of the command that gets it, which may
// well be a shell.
func (t *Table) outputEffects(in outputInput) agent.Effects {
	e := agent.Effects{Subject: t.subject(in.ID), ReadOnly: true}
	if j, err := t.find(in.ID); err == nil && j.command != nil && in.sends() {
		e = j.command.Effects(in.Input)
	}
	e.Waits = in.wait() > 0
	return e
}

func (t *Table) output(ctx context.Context, call *agent.Call, in outputInput) (agent.Result, error) {
	j, err := t.find(in.ID)
	if err != nil {
		return agent.Result{}, err
	}
	if j.command == nil && (in.Until != "" || in.sends()) {
		return agent.Result{}, errors.New("until, input and close_input are for commands, and this job is an agent")
	}
	var match <-chan string
	if in.Until != "" {
		pattern, err := regexp.Compile(in.Until)
		if err != nil {
			return agent.Result{}, fmt.Errorf("until is not a regular expression (RE2): %w", err)
		}
		var stop func()
		match, stop = j.command.Watch(pattern)
		defer stop()
	}
	if in.sends() {
		if err := j.command.Send(ctx, call.Effects, in.Input, in.Close); err != nil {
			return agent.Result{}, err
		}
	}
	outcome := await(ctx, j, match, in.wait())
	if ctx.Err() != nil {
		return agent.Result{}, ctx.Err()
	}
	text, state := t.account(j)
	result := agent.Text(text + outcome)
	result.IsError = state == Failed
	return result, nil
}

// await waits for the job's end or for a match, and returns a line that says
// what came of that, if the job's state does not.
func await(ctx context.Context, j *job, match <-chan string, limit time.Duration) string {
	const matched = "\n[Matched: %s]"
	select {
	case line := <-match:
		return fmt.Sprintf(matched, line)
	case <-j.done:
	case <-ctx.Done():
	case <-time.After(limit):
	}
	switch {
	case len(match) > 0:
		return fmt.Sprintf(matched, <-match)
	case match != nil:
		return "\n[No line of the new output matched.]"
	default:
		return ""
	}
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
	text, _ := t.account(j)
	return agent.Text(text), nil
}
