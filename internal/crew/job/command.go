package job

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"

	"rein/agent"
	"rein/internal/crew"
	"rein/internal/jsonx"
)

// Command is a shell command, as the Bash tool hands it over.
type Command interface {
	// Effects is what the call that started it declared.
	Effects() agent.Effects
	// Run returns its last output and how it ended. It stops the command if ctx ends first.
	Run(ctx context.Context) (report string, failed bool)
	// Unread returns what it has printed since the last call.
	Unread() string
	// Watch sends the first unread line that matches, now or when it comes, until stop is called.
	Watch(pattern *regexp.Regexp) (line <-chan string, stop func())
	// Feed returns a call that gives it input, and declares all that this may bring about.
	// Its result is that of then.
	Feed(text string, last bool, then func(context.Context) agent.Result) (*agent.Call, error)
}

// Undo keeps track of what commands change.
type Undo interface {
	// Background is told of a command that goes on between steps, until end is called.
	Background(agent.Effects) (end func())
	// Record counts what changes during next as the agent's work.
	Record(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result
}

// Adopt makes a job of a command, and runs it.
func (t *Table) Adopt(a *agent.Agent, c Command) (id string, err error) {
	if a.Tool(outputTool) == nil {
		return "", errors.New("a command in the background needs the tool " + outputTool + ", which you do not have")
	}
	end := t.undo.Background(c.Effects())
	run := func(ctx context.Context) (string, bool) {
		defer end()
		return c.Run(ctx)
	}
	if id, err = t.add(a, crew.Work{Label: c.Effects().Command, Run: run, Progress: c.Unread}, c); err != nil {
		end()
	}
	return id, err
}

func (j *job) changesFiles() bool { return j.command != nil && !j.command.Effects().ReadOnly }

func (j *job) over() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// feedFirst makes two calls of a TaskOutput that has input: one that sends it
// and, inside that, one that reads. Each passes the hooks and the gate as what
// it is, and undo sees one step.
func (t *Table) feedFirst(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
	var in outputInput
	if json.Unmarshal(call.Input, &in) != nil || !in.sends() {
		return next(ctx, call)
	}
	var feed *agent.Call
	j, _, err := t.check(in)
	if err == nil && j.over() {
		err = errors.New(j.ID + " has ended")
	}
	if err == nil {
		feed, err = j.command.Feed(in.Input, in.Close, func(ctx context.Context) agent.Result { return next(ctx, call) })
	}
	if in.Input, in.Close = "", false; err == nil {
		err = call.SetInput(jsonx.Encode(in))
	}
	if err != nil {
		return agent.Errorf("Not sent: %v.", err)
	}
	feed.Agent, feed.ID = call.Agent, call.ID
	return next(ctx, feed)
}
