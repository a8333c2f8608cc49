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

// progress shows a reply or a call that is under way.
func (c *conversation) progress(what any) {
	switch what := what.(type) {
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
func (u *ui) prompt(r *session.Record, written string) {
	u.transcript.Settle()
	if written != "" {
		u.transcript.Add(transcript.Prompt(written))
	}
	if len(r.Message.Content) > 0 {
		u.prompts, u.fresh = append(u.prompts, prompt{r.Seq, r.Time, r.Message.Content[0].Text}), false
	}
}

// record shows a record, new or of a resumed session.
func (u *ui) record(r *session.Record) {
	switch {
	case r.From == session.FromUser:
		u.prompt(r, llm.JoinText(r.Message.Content[:min(1, len(r.Message.Content))]))
	case r.From == session.FromModel:
		u.reply(r.Message)
	case r.From == session.FromTool:
		u.result(r.Message.Content[0], r.Data)
	case r.From == fromCommand:
		u.commandResult(r)
	case r.Epoch != nil && r.Epoch.Drop > 0:
		u.used = 0 // until the server next counts
	}
	if list, ok := plan.Listed.Of(r); ok {
		u.todos = list
	}
	if proposal, ok := plan.Proposed.Of(r); ok && proposal.Approved {
		u.transcript.Add(transcript.Markdown(proposal.Plan))
	}
	if limits, ok := compact.Limited.Of(r); ok {
		u.model, u.window = limits.Model, limits.Window
	}
	if name, ok := provider.Used(r); ok {
		u.modelName = name
	}
	if names, ok := attached.Of(r); ok {
		u.say("Attached " + strings.Join(names, ", "))
	}
	if stop, ok := agent.Stopped.Of(r); ok {
		u.stopped(stop)
	}
	u.spent.Observe(r)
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

func (u *ui) result(result llm.Block, detail []byte) {
	// No event says that a call started if it could not, or if it did in an earlier process.
	if i := slices.IndexFunc(u.calls, func(b llm.Block) bool { return b.ID == result.ID }); i >= 0 && !u.transcript.Running(result.ID) {
		u.transcript.Start(u.agent.Describe(u.calls[i]))
	}
	u.transcript.Finish(result, detail)
	u.dismiss(func(p *panel) bool { return p.callID == result.ID })
}

func (u *ui) stopped(stop agent.Stop) {
	u.transcript.Settle()
	switch stop.Reason {
	case agent.Completed, commandRan:
	case agent.Interrupted:
		u.say(stop.Detail)
	default:
		u.report(&stop)
	}
}
