package team

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/crew/board"
	"rein/internal/crew/worktree"
	"rein/internal/jsonx"
	"rein/llm"
	"rein/session"
)

//go:embed lead.md
var leadSection string

// Unfinished ends the run of a lead that only delegates, if not all has come home.
const Unfinished agent.Reason = "team_unfinished"

// fromQuiet marks the input that tells the lead that all teammates are idle.
const fromQuiet = "team idle"

// delegates holds the size of the team of a lead that only delegates.
const delegates session.Kind[int] = "team"

// leader is a team as its lead's loop sees it.
type leader struct {
	*Team
	logged  int              // the size, by the log
	calls   []llm.Block      // of the model's latest reply; the team's lock guards them
	asked   bool             // since that reply, mail has come that may need an answer
	told    string           // how things stood when the lead last heard
	landing *worktree.Change // the result, while it is on its way into the checkout
}

// Mechanism returns the lead's part.
func (t *Team) Mechanism() agent.Mechanism {
	l := &leader{Team: t}
	send := t.sendTool(LeadName)
	send.Deferred = true
	return agent.Mechanism{
		Name: name, Tools: []*agent.Tool{send, l.landTool()}, Section: l.section, Observe: l.observe, Start: l.start, Input: l.input,
		BeforeStep: l.beforeStep, WrapTool: l.hold, AtStop: l.atStop, Keep: l.keep, Close: l.close,
	}
}

func (l *leader) section(context.Context, *agent.Agent) (string, []*session.Record, error) {
	if l.Size == 0 {
		return "", nil, nil
	}
	return fmt.Sprintf(leadSection, l.Size), nil, nil
}

func (l *leader) start(ctx context.Context, a *agent.Agent) error {
	if l.Size == 0 {
		l.Size = l.logged
	}
	if err := l.equip(a); err != nil {
		return err
	}
	var err error
	l.with(func() {
		if l.lead.agent = a; l.stored() {
			err = l.load(ctx)
			l.post()
		}
	})
	for _, m := range l.Members { // while rein was not running, a look at the board may have freed their tasks
		if task, err := l.Board.Get(ctx, l.Lead, m.Task); err == nil && task.Status == board.Pending && task.Owner == "" {
			_, _ = l.Board.Update(ctx, l.actor(m), m.Task, board.Change{Status: board.InProgress}) // or else it has lost it, as dispatch will find
		}
	}
	return err
}

// equip lists, for a lead that only delegates, the tools that it needs and not
// those that it may not use.
func (l *leader) equip(a *agent.Agent) error {
	if l.Size == 0 {
		return nil
	}
	if a.Tool("Agent") == nil || a.Tool("TaskCreate") == nil {
		return errors.New("a team needs the Agent and TaskCreate tools, which a deny rule has removed")
	}
	for _, tool := range a.Tools() {
		switch tool.Name {
		case "Agent", "SendMessage", "TaskCreate", "TaskUpdate", "TaskList":
			tool.Deferred = false
		case "Write", "Edit", "NotebookEdit", "TodoWrite":
			tool.Listed = unlisted
		}
	}
	return nil
}

func changesTasks(tool string) bool { return tool == "TaskCreate" || tool == "TaskUpdate" }

func unlisted(llm.Info) bool { return false }

func (l *leader) observe(r *session.Record) {
	if stop, ok := agent.Stopped.Of(r); ok && (stop.Reason != agent.Completed || !l.Standby) {
		l.Pause()
	}
	if size, ok := delegates.Of(r); ok {
		l.logged = size
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.observeMail(&l.lead, r)
	got, _ := received.Of(r)
	switch a := l.lead.agent; {
	case a == nil: // a resumed log
	case r.From == session.FromUser:
		l.unsettled = l.unsettled || l.Tip != l.Base // what could not come home gets another try
	case r.From == session.FromModel:
		// Models make tasks first and link them in later replies. Until a reply does neither, nobody takes one.
		l.calls, l.asked = r.Message.Calls(), false
		l.drafting = slices.ContainsFunc(l.calls, func(call llm.Block) bool {
			if tool := a.Tool(call.Name); tool != nil && tool.Forward != nil {
				call.Name = a.Describe(call).Tool
			}
			return changesTasks(call.Name)
		})
		l.dispatch()
	default:
		l.asked = l.asked || got.Wakes
	}
}

func (l *leader) beforeStep(_ context.Context, a *agent.Agent) (records []*session.Record, _ error) {
	if l.Size != l.logged {
		records = append(records, delegates.New(l.Size))
		if !slices.ContainsFunc(a.Window().Epoch.Prompt.Sections, func(s llm.Section) bool { return s.Name == name }) || l.logged != 0 {
			records = append(records, agent.Note(name, fmt.Sprintf(leadSection, l.Size))) // the session began otherwise
		}
	}
	l.with(l.resume)
	return records, nil
}

// hold keeps a lead that only delegates from changing anything, by its own
// calls or by a subagent's. Calls that rein makes for the user, as for --verify, pass.
func (l *leader) hold(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
	l.noteWork(&l.lead, call)
	var own bool
	l.with(func() { own = slices.ContainsFunc(l.calls, func(c llm.Block) bool { return c.ID == call.ID }) })
	if l.Size == 0 {
		return next(ctx, call)
	}
	if own && !call.Effects.ReadOnly {
		return agent.Errorf("Not run: as the lead you only delegate, and this call may change something. Make a task of it with TaskCreate.")
	}
	var in map[string]any
	if call.Tool.Name == "Agent" && json.Unmarshal(call.Input, &in) == nil && (in["name"] == nil || in["name"] == "") {
		in["mode"] = "plan"
		if err := call.SetInput(jsonx.Encode(in)); err != nil {
			return agent.Errorf("%v", err)
		}
	}
	return next(ctx, call)
}

// Finish is the lead's [board.Finish].
func (t *Team) Finish(ctx context.Context, call *agent.Call, task board.Task) board.Try {
	var holder *member
	t.with(func() { holder = t.member(strings.ToLower(task.Owner)) })
	switch {
	case holder != nil && t.actor(holder).Holds(task):
		return board.Try{Says: holder.Name + " holds it, and its work lands only when it completes the task. Ask it to."}
	case t.Size > 0 && task.Check != "":
		return board.Try{Says: "It has a check, which only a teammate can run. Leave it to one, or delete the task."}
	}
	return board.RunCheck(ctx, call.Agent, task, t.Start)
}

// input turns the news that the team is idle into an account of its work. If
// the lead has mail to answer first, that waits until it stops.
func (l *leader) input(ctx context.Context, a *agent.Agent, in *agent.Input) (err error) {
	if in.From != fromQuiet {
		return nil
	}
	text := ""
	if !l.asked {
		text, err = l.settle(ctx, a)
	}
	if said := a.Window().Messages; text != "" {
		in.Content = []llm.Block{agent.Reminder(text)}
	} else if len(said) > 0 && said[len(said)-1].Role != llm.Assistant {
		in.Content = nil // there is enough to answer
	}
	return err
}

// atStop holds a run that nobody would take up again until the team is idle.
func (l *leader) atStop(ctx context.Context, a *agent.Agent, _ *llm.Message) (err error) {
	l.mu.Lock()
	l.dispatch() // for tasks from other processes
	text, busy := l.unanswered(LeadName), l.busy()
	l.mu.Unlock()
	if text == "" && !busy {
		text, err = l.settle(ctx, a)
	}
	switch {
	case err != nil:
		return err
	case text != "":
		a.Tell(name, text)
	case l.Standby && busy && l.Size > 0:
		return &agent.Stop{Reason: agent.Completed} // the later checks, such as --verify, wait for the result
	case l.Standby:
	case busy:
		return a.Wait(ctx)
	case l.Size > 0 && !l.Subagents() && a.Wait(agent.NoWait()) != nil: // and no news is in the inbox
		return l.unfinished(ctx)
	}
	return nil
}

func (l *leader) keep() string {
	var lines []string
	for _, m := range l.Roster() {
		if m.State != Gone {
			lines = append(lines, fmt.Sprintf("%s (%s), hired for %q: %s", m.Name, m.Type, m.About, m.Doing()))
		}
	}
	if lines == nil {
		return ""
	}
	l.with(func() {
		for _, r := range l.Requests {
			if r.State == pending && r.To == LeadName {
				lines = append(lines, r.String())
			}
		}
	})
	return "You lead this team. SendMessage reaches its members, and ending your turn waits for them:\n" + strings.Join(lines, "\n")
}
