package tui

import (
	"slices"
	"strings"
	"time"

	"rein"
	"rein/agent"
	"rein/internal/front/tui/transcript"
	"rein/internal/provider"
	"rein/internal/window/compact"
	"rein/internal/window/plan"
	"rein/llm"
	"rein/session"
)

// conversation is one agent, and what its records have said so far.
type conversation struct {
	agent      *rein.Agent // nil until one could be opened
	transcript *transcript.Transcript
	live       bool // its records arrive as they are written
	fresh      bool // its session is new, and the user has said nothing in it

	prompts    []prompt
	calls      []llm.Block // of the last reply
	lastAnswer string      // the last text of the model's
	todos      plan.List
	retry      *retry

	model        string // its id
	modelName    string // as --model takes it, once the log has said
	used, window int    // in tokens
	spent        session.Spending
	sandboxed    *bool // nil until the self-test has ended
}

// prompt is something that the user said, and can go back to.
type prompt struct {
	seq  int
	time time.Time
	text string
}

type retry struct {
	agent.Retrying
	at time.Time
}

// happened shows an event that needs no answer.
func (c *conversation) happened(what any) {
	switch what := what.(type) {
	case *session.Record:
		c.record(what)
	case agent.Retrying:
		c.transcript.Void()
		c.retry = &retry{what, time.Now().Add(what.Wait)}
	case agent.Notice:
		c.say(string(what))
	case llm.Delta:
		c.transcript.Delta(what)
		c.retry = nil
	case agent.CallStarted:
		c.transcript.Start(what)
	case agent.CallOutput:
		c.transcript.Output(what)
	}
}

// prompt shows the record of the user's words, as they were written.
func (c *conversation) prompt(r *session.Record, written string) {
	c.transcript.Settle()
	if written != "" {
		c.transcript.Add(transcript.Prompt(written))
	}
	if len(r.Message.Content) > 0 {
		c.prompts, c.fresh = append(c.prompts, prompt{r.Seq, r.Time, r.Message.Content[0].Text}), false
	}
}

// record shows a record, new or of a resumed session.
func (c *conversation) record(r *session.Record) {
	switch {
	case r.From == session.FromUser:
		c.prompt(r, llm.JoinText(r.Message.Content[:min(1, len(r.Message.Content))]))
	case r.From == session.FromModel:
		c.reply(r.Message)
	case r.From == session.FromTool:
		c.result(r.Message.Content[0], r.Data)
	case r.From == fromCommand:
		c.commandResult(r)
	case r.Message != nil:
		c.news(r)
	case r.Epoch != nil && r.Epoch.Drop > 0:
		c.used = 0 // until the server next counts
	}
	if list, ok := plan.Listed.Of(r); ok {
		c.todos = list
	}
	if proposal, ok := plan.Proposed.Of(r); ok && proposal.Approved {
		c.transcript.Add(transcript.Markdown(proposal.Plan))
	}
	if limits, ok := compact.Limited.Of(r); ok {
		c.model, c.window = limits.Model, limits.Window
	}
	if name, ok := provider.Used(r); ok {
		c.modelName = name
	}
	if names, ok := attached.Of(r); ok {
		c.say("Attached " + strings.Join(names, ", "))
	}
	if stop, ok := agent.Stopped.Of(r); ok {
		c.stopped(stop)
	}
	c.spent.Observe(r)
}

func (c *conversation) reply(m *llm.Message) {
	c.transcript.Reply(m)
	c.calls, c.retry = m.Calls(), nil
	if said := m.Text(); strings.TrimSpace(said) != "" {
		c.lastAnswer = said
	}
	if m.Usage.Prompt() > 0 {
		c.used = m.Usage.Prompt() + m.Usage.Output
	}
}

func (c *conversation) result(result llm.Block, detail []byte) {
	// No event says that a call started if it could not, or if it did in an earlier process.
	if i := slices.IndexFunc(c.calls, func(b llm.Block) bool { return b.ID == result.ID }); i >= 0 && !c.transcript.Running(result.ID) {
		c.transcript.Start(c.agent.Describe(c.calls[i]))
	}
	c.transcript.Finish(result, detail)
}

func (c *conversation) stopped(stop agent.Stop) {
	c.transcript.Settle()
	switch stop.Reason {
	case agent.Completed:
	case agent.Interrupted:
		c.say(stop.Detail)
	default:
		c.report(&stop)
	}
}

// report shows an error, and reports whether there was one.
func (c *conversation) report(err error) bool {
	if err != nil {
		c.transcript.Add(transcript.Failure(err.Error()))
	}
	return err != nil
}

func (c *conversation) say(notices ...string) {
	for _, notice := range notices {
		c.transcript.Add(transcript.Notice(notice))
	}
}
