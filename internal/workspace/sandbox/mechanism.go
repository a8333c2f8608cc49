package sandbox

import (
	"context"
	"net/http/httptrace"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/workspace"
	"rein/llm"
	"rein/session"
)

const section = `# Sandbox
Commands can write only to the project and $TMPDIR, and not to git hooks or config, .rein, .claude or .mcp.json. Keys and logins are hidden. Other hosts go through $HTTPS_PROXY, if the user allows them; your own localhost servers work. If something you need is blocked, do not work around it: ask with dangerouslyDisableSandbox.`

const ownBranch = `
This is a git worktree of your own: change files here, whatever paths you were given, and stay on its branch. Other branches and git stash are shared, and not yours to change.`

// Mechanism gets the sandbox ready while the model thinks, and tells the user
// and the model what is in force.
func (s *Sandbox) Mechanism() agent.Mechanism {
	// By the first byte of the reply, nothing is waiting for the processor.
	trace := &httptrace.ClientTrace{GotFirstResponseByte: func() { s.inside.prepare() }}
	if len(s.own) > 0 { // there may be many such, and not all will run a command
		trace.GotFirstResponseByte = nil
	}
	return agent.Mechanism{
		Name: "sandbox",
		Start: func(ctx context.Context, a *agent.Agent) error {
			s.notes.listen(a)
			return s.require(ctx)
		},
		Section: func(context.Context, *agent.Agent) (string, []*session.Record, error) {
			var text string
			if len(s.backends) > 0 {
				text = section
			}
			if len(s.own) > 0 {
				text += ownBranch
			}
			return strings.TrimSpace(text), nil, nil
		},
		WrapModel: func(ctx context.Context, step *agent.Step, next agent.ModelFunc) (*llm.Message, error) {
			return next(httptrace.WithClientTrace(ctx, trace), step)
		},
		WrapTool: s.wrapTool,
		BeforeStep: func(context.Context, *agent.Agent) ([]*session.Record, error) {
			if late := s.notes.takeUntold(); len(late) > 0 {
				return []*session.Record{agent.Note("sandbox", strings.Join(late, "\n"))}, nil
			}
			return nil, nil
		},
		AtStop: func(context.Context, *agent.Agent, *llm.Message) error {
			if c := s.inside.current(); c != nil {
				c.settle() // while the user still hears of it
			}
			return nil
		},
	}
}

func (s *Sandbox) wrapTool(ctx context.Context, call *agent.Call, next agent.ToolFunc) (result agent.Result) {
	isProtected := func(path string) bool {
		b, path := s.ws.Boundary, workspace.Real(path)
		return b.Zone(path) == workspace.Protected || workspace.WithinAny(b.Repositories, path)
	}
	if c := s.inside.current(); c != nil && (call.Effects.Unconfined || slices.ContainsFunc(call.Effects.Writes, isProtected)) {
		done := c.excuse()
		defer func() {
			done(!slices.ContainsFunc(result.Records, func(r *session.Record) bool { _, denied := agent.Denied.Of(r); return denied }))
		}()
	}
	result = next(ctx, call)
	c := s.inside.current()
	if c == nil || !c.confines() || call.Effects.Unconfined || len(result.Content) == 0 {
		return result
	}
	switch text := &result.Content[0].Text; {
	case call.Effects.Command != "":
		s.notes.told(*text)
		if hint := c.explain(*text, result.IsError); hint != "" {
			*text += "\n" + hint
		}
	case slices.ContainsFunc(call.Effects.Reads, c.ownsInTmp):
		*text += "\nCommands have a /tmp of their own, which this tool does not see. Use Bash, or copy the file to $TMPDIR."
	}
	return result
}
