package board

import (
	"context"
	"fmt"
	"strings"

	"rein/agent"
	"rein/llm"
	"rein/session"
)

// Finish does what must be done before the agent that makes call may complete t.
type Finish func(ctx context.Context, call *agent.Call, t Task) Try

// Try is how a [Finish] went.
type Try struct {
	Outcome Outcome
	// Says is for the model.
	Says string
	// Records and Stop come from the calls that it made.
	Records []*session.Record
	Stop    *agent.Stop
}

// Outcome is the kind of end that a [Try] had.
type Outcome int

// The outcomes.
const (
	Held   Outcome = iota // something is in the way that is no fault of the work
	Red                   // the work is at fault, which is a setback
	Passed                // the task is complete
)

// checkTimeout is the most that Bash allows. Naming one keeps the command in the foreground.
const checkTimeout = 600_000

// RunCheck runs the task's check in dir. The command came from a model, so it
// is a call to the agent's own Bash, and is judged and confined as any other.
func RunCheck(ctx context.Context, a *agent.Agent, t Task, dir string) Try {
	if t.Check == "" {
		return Try{Outcome: Passed}
	}
	// A subshell, so that the agent's working directory neither matters nor changes.
	command := fmt.Sprintf("(cd '%s' && {\n%s\n})", strings.ReplaceAll(dir, "'", `'\''`), t.Check)
	result := a.Invoke(ctx, "Bash", map[string]any{"command": command, "timeout": checkTimeout}, agent.Advice{})
	try := Try{Records: result.Records, Stop: result.Stop}
	switch output := llm.JoinText(result.Content); {
	case ctx.Err() != nil:
		try.Says = "Its check was interrupted."
	case result.IsError:
		try.Outcome, try.Says = Red, fmt.Sprintf("Its check, `%s`, did not pass:\n%s", t.Check, output)
	default:
		try.Outcome, try.Says = Passed, "Its check passed."
	}
	return try
}
