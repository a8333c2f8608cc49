package subagent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/crew"
	"rein/llm"
	"rein/session"
)

const (
	fromParent = "parent"
	maxReport  = 24 << 10
	// lastCalls is how many calls the account of an unfinished errand shows.
	lastCalls = 8
)

const briefing = "You are a subagent: another agent has handed you one task, and nobody can answer a question. " +
	"It will see your last message and nothing else, so end with all that it needs: what you found or changed, with paths, and what you left undone."

// errand is one subagent's task, and how far it has got.
type errand struct {
	spec   crew.Spec
	prompt string

	mu      sync.Mutex
	begun   bool
	said    string // its latest words
	calls   int
	latest  []string // calls, each with the start of its result
	written []string
}

func (e *errand) mechanism() agent.Mechanism {
	return agent.Mechanism{
		Name:     "errand",
		Section:  func(context.Context, *agent.Agent) (string, []*session.Record, error) { return briefing, nil, nil },
		Keep:     func() string { return "Your task, word for word:\n" + e.prompt },
		Observe:  e.observe,
		WrapTool: e.watch,
	}
}

func (e *errand) observe(r *session.Record) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.begun = true; r.From == session.FromModel {
		e.said = cmp.Or(strings.TrimSpace(r.Message.Text()), e.said)
	}
}

func (e *errand) watch(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
	result := next(ctx, call)
	subject := agent.CallStarted{Input: call.Input, Effects: call.Effects}.Subject("")
	line := fmt.Sprintf("- %s %s → %s", call.Tool.Name, clip.Line(subject, 200), clip.Line(clip.Head(llm.JoinText(result.Content), 600), 300))
	e.mu.Lock()
	defer e.mu.Unlock()
	e.calls, e.latest = e.calls+1, append(e.latest[max(0, len(e.latest)+1-lastCalls):], line)
	for _, path := range call.Effects.Writes {
		if !result.IsError && !slices.Contains(e.written, path) {
			e.written = append(e.written, path)
		}
	}
	return result
}

// progress says what the subagent has so far.
func (e *errand) progress() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.begun {
		return "It is waiting for its turn."
	}
	lines := []string{fmt.Sprintf("Calls made: %d.", e.calls)}
	if e.calls > 0 {
		lines = append(append(lines, "The last of them:"), e.latest...)
	}
	if len(e.written) > 0 {
		lines = append(lines, "Files that it wrote: "+clip.Line(strings.Join(e.written, ", "), 2000))
	}
	if e.said != "" {
		lines = append(lines, "Its last words:\n"+clip.Ends(e.said, maxReport/2, ""))
	}
	return strings.Join(lines, "\n")
}

// report is the conclusion or, failing that, why there is none and what there is.
func (e *errand) report(o agent.Outcome, logPath string) string {
	answer, why := strings.TrimSpace(o.Answer), o.Detail
	if o.Reason == agent.Completed && answer != "" {
		return clip.Ends(answer, maxReport, "the whole report is in "+logPath)
	}
	if o.Reason == agent.Completed {
		why = "It ended without a word."
	}
	return fmt.Sprintf("The subagent reached no conclusion. %s\n%s\nIts log is %s", why, e.progress(), logPath)
}
