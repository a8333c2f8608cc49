// Package print is the headless front: one prompt in, the answer on standard
// output, progress on standard error.
package print

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/guard/goal"
	"rein/internal/guard/hook"
	"rein/internal/guard/limit"
	"rein/internal/jsonx"
	"rein/internal/window/plan"
	"rein/session"
)

// Format is the form of standard output.
type Format string

// The formats.
const (
	Text       Format = "text"        // the answer
	JSON       Format = "json"        // one result object
	StreamJSON Format = "stream-json" // an object for each message, then the result
)

// Options say how a run is shown.
type Options struct {
	Format         Format
	Stdout, Stderr io.Writer
	// Dir, PermissionMode and Version describe the run to programs.
	Dir, PermissionMode, Version string
}

type printer struct {
	Options
	agent      *agent.Agent
	tally      tally
	introduced bool
	todos      plan.List // as last shown
	failed     error     // the first write to Stdout that did
}

// Run gives the agent the prompt, shows the run, and returns the exit status
// for it. Every question is answered as unattended.
func Run(ctx context.Context, a *agent.Agent, prompt string, o Options) int {
	p := &printer{Options: o, agent: a, tally: newTally()}
	a.Listen(p.show)
	a.Send(agent.Prompt(prompt))
	outcome := a.Run(ctx)

	switch answer := strings.TrimRight(outcome.Answer, "\n"); {
	case o.Format != Text:
		p.write(jsonx.Line(p.resultMessage(outcome)))
	case a.Tool(goal.AnswerTool) != nil: // a program reads this: the JSON, or nothing
		if outcome.Reason == agent.Completed && p.tally.structured != nil {
			p.write([]byte(inertJSON(p.tally.structured) + "\n"))
		}
	case answer != "" && len(outcome.Reply.Calls()) == 0:
		p.write([]byte(clip.Inert(answer) + "\n"))
	}
	p.closeWith(outcome)
	if p.failed != nil {
		p.say("rein: the output cannot be written: %v", p.failed)
		return 1
	}
	return exitStatus(outcome.Reason)
}

// exitStatus gives each ending that a script may want to tell apart a status of its own.
func exitStatus(reason agent.Reason) int {
	statuses := map[agent.Reason]int{
		agent.Completed: 0, limit.MaxTurns: 3, limit.MaxBudget: 4, limit.Circling: 5, agent.Refused: 6,
		hook.Stopped: 7, goal.Unmet: 8, goal.NoAnswer: 8, agent.Interrupted: 130,
	}
	if status, ok := statuses[reason]; ok {
		return status
	}
	return 1
}

func (p *printer) show(e agent.Event) {
	who := "" // a child's lines carry its name
	if e.Child != nil {
		who = "[" + e.Child.Name + "] "
	}
	switch what := e.What.(type) {
	case *session.Record:
		p.tally.add(what, e.Child)
		if what.Message != nil {
			p.introduce()
		}
		if p.Format == StreamJSON {
			for _, message := range p.recordMessages(what, e.Child) {
				p.write(jsonx.Line(message))
			}
		}
		p.progress(what, who)
	case agent.CallStarted:
		p.tally.start(what)
		if p.Format == Text {
			p.say("%s→ %s %s", who, what.Tool, clip.Line(what.Subject(p.Dir), lineWidth))
		}
	case agent.Retrying:
		p.say("rein: %s%s. Retry %d of %d in %v.", who, what.Err.Cause(), what.Attempt, what.Of, what.Wait.Round(100*time.Millisecond))
		if p.Format == StreamJSON {
			p.write(jsonx.Line(p.retryMessage(what)))
		}
	case agent.Notice:
		p.say("rein: %s%s", who, what)
	case agent.Question:
		_ = p.agent.Answer(what.ID, agent.Answer{Unattended: true}) // it is open: it has just been asked
	}
}

// introduce starts a stream. It waits for the first message, since only then
// has a resumed session got its model back.
func (p *printer) introduce() {
	if p.Format == StreamJSON && !p.introduced {
		p.introduced = true
		p.write(jsonx.Line(p.initMessage()))
	}
}

// write writes to standard output. Once nobody reads it, the run has no purpose.
func (p *printer) write(b []byte) {
	if p.introduce(); p.failed != nil {
		return
	}
	if _, p.failed = p.Stdout.Write(b); p.failed != nil {
		p.agent.Interrupt()
	}
}

// say writes a line to standard error.
func (p *printer) say(format string, args ...any) {
	fmt.Fprintln(p.Stderr, clip.Inert(fmt.Sprintf(format, args...)))
}
