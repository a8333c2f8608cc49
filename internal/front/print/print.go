// Package print is the headless front: one prompt in, the answer on standard
// output, progress on standard error.
package print

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"rein"
	"rein/agent"
	"rein/internal/clip"
	"rein/internal/front/messages"
	"rein/internal/guard/goal"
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
	Format Format
	// Partial adds the pieces of replies to [StreamJSON].
	Partial bool
	// Stdout must make JSON inert, as a [clip.InertWriter] does.
	Stdout, Stderr io.Writer
	Version        string
}

type printer struct {
	Options
	agent  *rein.Agent
	stream *messages.Stream
	todos  plan.List // as last shown
	failed error     // the first write to Stdout that did
}

// Run gives the agent the prompt, shows the run, and returns the exit status
// for it. Every question is answered as unattended.
func Run(ctx context.Context, a *rein.Agent, prompt string, o Options) int {
	p := &printer{Options: o, agent: a}
	p.stream = messages.NewStream(a, messages.Options{Write: p.writeMessage, Whole: o.Format == StreamJSON, Partial: o.Partial, Version: o.Version})
	a.Listen(p.show)
	a.Send(agent.Prompt(prompt))
	outcome := a.Run(ctx)
	tally := p.stream.End(outcome, nil)

	switch answer := strings.TrimRight(outcome.Answer, "\n"); {
	case o.Format != Text:
	case a.Tool(goal.AnswerTool) != nil: // a program reads this: the JSON, or nothing
		if outcome.Reason == agent.Completed && tally.Structured != nil {
			p.write([]byte(string(tally.Structured) + "\n"))
		}
	case answer != "" && len(outcome.Reply.Calls()) == 0:
		p.write([]byte(clip.Inert(answer) + "\n"))
	}
	p.closeWith(outcome, tally)
	if p.failed != nil {
		p.say("rein: the output cannot be written: %v", p.failed)
		return 1
	}
	return messages.ExitStatus(outcome.Reason)
}

func (p *printer) show(e agent.Event) {
	p.stream.Show(e)
	who := "" // a child's lines carry its name
	if e.Child != nil {
		who = "[" + e.Child.Name + "] "
	}
	switch what := e.What.(type) {
	case *session.Record:
		p.progress(what, who)
	case agent.CallStarted:
		if p.Format == Text {
			p.say("%s→ %s %s", who, what.Tool, clip.Line(what.Subject(p.agent.Dir()), lineWidth))
		}
	case agent.Retrying:
		p.say("rein: %s%s. Retry %d of %d in %v.", who, what.Err.Cause(), what.Attempt, what.Of, what.Wait.Round(100*time.Millisecond))
	case agent.Notice:
		p.say("rein: %s%s", who, what)
	case agent.Question:
		_ = p.agent.Answer(what.ID, agent.Answer{Unattended: true}) // it is open: it has just been asked
	}
}

func (p *printer) writeMessage(m messages.Object) {
	if p.Format != Text {
		p.write(jsonx.Line(m))
	}
}

// write writes to standard output. Once nobody reads it, the run has no purpose.
func (p *printer) write(b []byte) {
	if p.failed != nil {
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
