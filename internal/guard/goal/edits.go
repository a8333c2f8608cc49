package goal

import (
	"context"
	"slices"
	"sync/atomic"

	"rein/agent"
	"rein/internal/workspace"
	"rein/session"
)

// Unchecked is the kind of record that holds whether a file was edited after the last command.
const Unchecked session.Kind[bool] = "unchecked"

const (
	fromEdits = "unchecked"
	checkWork = "You have edited files and run nothing since. If a test, a build or the program can show that the change works, run it. " +
		"If not, say that it is unchecked. Then give your whole final answer again: the user may see only the last."
)

// edits watches for work that the model has not tried out.
type edits struct {
	root      string
	unchecked atomic.Bool
	reminded  bool // since the user's last input
}

func (e *edits) observe(r *session.Record) {
	if now, ok := Unchecked.Of(r); ok {
		e.unchecked.Store(now)
	}
	switch r.From {
	case session.FromUser:
		e.reminded = false
	case fromEdits:
		e.reminded = true
	}
}

func (e *edits) watch(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
	result := next(ctx, call)
	inProject := func(path string) bool { return workspace.Within(e.root, path) }
	switch was := e.unchecked.Load(); {
	case was && call.Effects.Command != "" && !refused(result):
		result.Records = append(result.Records, Unchecked.New(false))
	case !was && call.Effects.Command == "" && !result.IsError && slices.ContainsFunc(call.Effects.Writes, inProject):
		result.Records = append(result.Records, Unchecked.New(true))
	}
	return result
}

// remind sends the model back to check its work, if that is due.
func (e *edits) remind(a *agent.Agent) bool {
	due := e.unchecked.Load() && !e.reminded && a.Tool(shellTool) != nil
	if due {
		a.Tell(fromEdits, checkWork)
	}
	return due
}
