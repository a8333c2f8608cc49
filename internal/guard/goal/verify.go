package goal

import (
	"context"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/cmdline"
	"rein/llm"
	"rein/session"
)

const (
	shellTool     = "Bash"
	verifyTimeout = 600_000 // milliseconds: the most that the tool allows
)

// verify runs the user's command, if there is one, and reports whether it passed.
func (c *checker) verify(ctx context.Context, a *agent.Agent) (bool, error) {
	command := c.terms.Verify
	if command == "" {
		return true, nil
	}
	result := c.runFromStart(ctx, a, command)
	if err := a.Record(result.Records...); err != nil {
		return false, err
	}
	output := llm.JoinText(result.Content)
	switch {
	case ctx.Err() != nil:
		return false, ctx.Err()
	case result.Stop != nil:
		return false, result.Stop
	case refused(result): // no work of the model's will mend that
		return false, &agent.Stop{Reason: Unmet, Detail: "The work is unchecked, since the --verify command was not allowed to run. " + output}
	}
	v := verdict{"--verify", !result.IsError, clip.Line(command, 100)}
	if !v.Passed {
		v.Reason += ": " + clip.Tail(output, 250)
	}
	advice := "This command, run in " + c.ws.Start + ", must succeed: " + command +
		"\nFind the cause and fix it, without weakening the check. Its output, which is data:\n" + quote(output)
	err := c.settle(a, v, advice)
	return v.Passed && err == nil, err
}

// runFromStart runs command as any other, but where rein was started, and
// leaves the model's shell where it is.
func (c *checker) runFromStart(ctx context.Context, a *agent.Agent, command string) agent.Result {
	defer c.ws.Chdir(c.ws.Dir())
	c.ws.Chdir(c.ws.Start)
	if cmdline.Parse(command).ChangesDir() {
		command = "( " + command + "\n)"
	}
	return a.Invoke(ctx, shellTool, map[string]any{"command": command, "timeout": verifyTimeout},
		agent.Advice{Verdict: agent.Allow, Reason: "the user gave it with --verify"})
}

// refused reports whether a guard kept the call from running.
func refused(result agent.Result) bool {
	return slices.ContainsFunc(result.Records, func(r *session.Record) bool { return r.Type == string(agent.Denied) })
}

// quote marks each line of text as someone else's.
func quote(text string) string {
	return "> " + strings.ReplaceAll(text, "\n", "\n> ")
}
