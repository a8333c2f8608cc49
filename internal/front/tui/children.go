package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rein"
	"rein/agent"
	"rein/internal/clip"
	"rein/internal/crew/team"
	"rein/internal/front/tui/text"
	"rein/internal/front/tui/transcript"
	"rein/session"
)

// child is a subagent or a teammate.
type child struct {
	agent.Child
	id      string
	seq     int // of its last record
	spent   session.Spending
	last    agent.CallStarted // its latest call
	inCall  bool              // which has no result yet
	works   bool
	trouble string       // why its request is being sent again
	ended   agent.Reason // its last run, unless that goes on
}

// family is the children of one agent.
type family struct {
	children []*child // oldest first
	byID     map[string]*child
	// watched is the one whose transcript is on the screen, or nil.
	watched *watch
}

func (f *family) childWith(id string) *child {
	if f.byID[id] == nil {
		if f.byID == nil {
			f.byID = map[string]*child{}
		}
		f.byID[id] = &child{id: id}
		f.children = append(f.children, f.byID[id])
	}
	return f.byID[id]
}

// recallChildren reads the logs of those that worked in an earlier process.
func (u *ui) recallChildren() {
	entries, err := session.Children(u.agent.LogPath()).List("")
	u.report(err)
	for _, entry := range slices.Backward(entries) {
		c := u.childWith(entry.ID)
		for r, err := range session.Read(entry.Path) {
			if !u.report(err) {
				u.childRecord(c, r)
			}
		}
		c.works = false
	}
}

func (u *ui) childRecord(c *child, r *session.Record) {
	if born, ok := agent.Born.Of(r); ok {
		c.Child = born
	}
	if r.Message != nil {
		c.works, c.ended, c.inCall, c.trouble = true, "", false, ""
	}
	if stop, ok := agent.Stopped.Of(r); ok {
		c.works, c.ended, c.inCall, c.last = false, stop.Reason, false, agent.CallStarted{}
		u.dismiss(func(p *panel) bool { return p.asker == c })
	}
	c.seq = r.Seq
	c.spent.Observe(r)
	u.spent.Observe(r)
}

// childEvent shows something that happened in a child.
func (u *ui) childEvent(e agent.Event) {
	c := u.childWith(e.Agent)
	if c.Child = *e.Child; u.watched != nil && u.watched.child == c {
		u.watched.happened(e.What)
	}
	switch what := e.What.(type) {
	case *session.Record:
		u.childRecord(c, what)
	case agent.CallStarted:
		c.last, c.inCall = what, true
	case agent.Retrying:
		c.trouble = fmt.Sprintf("retry %d of %d: %s", what.Attempt, what.Of, clip.Line(what.Err.Cause(), 200))
	case agent.Notice:
		u.say(c.Name + ": " + string(what))
	case agent.Question:
		u.put(c, what)
	case agent.Withdrawn:
		u.withdraw(what)
	}
}

// doing says in a few words what a child is about.
func (u *ui) doing(c *child) string {
	switch {
	case slices.ContainsFunc(u.panels, func(p *panel) bool { return p.asker == c }):
		return "waits for you"
	case !c.works:
		return strings.ReplaceAll(string(cmp.Or(c.ended, "stopped")), "_", " ")
	case c.trouble != "":
		return c.trouble
	case c.last.Tool == "":
		return "thinking"
	default:
		return strings.TrimSpace(c.last.Tool + " " + clip.Line(transcript.Subject(c.last, u.cfg.Dir), 200))
	}
}

// teammate returns what the team says of a child, if it is a member.
func (u *ui) teammate(c *child) (rein.Teammate, bool) {
	if i := slices.IndexFunc(u.team, func(m rein.Teammate) bool { return m.ID == c.id }); i >= 0 {
		return u.team[i], true
	}
	return rein.Teammate{}, false
}

// standing is [ui.doing], with a teammate's state and task.
func (u *ui) standing(c *child) string {
	switch m, ok := u.teammate(c); {
	case !ok:
		return u.doing(c)
	case m.State != team.Working || !c.works:
		return m.Doing()
	case m.Task == 0:
		return u.doing(c)
	default:
		return strings.TrimPrefix(m.Doing(), "working, on ") + " · " + u.doing(c)
	}
}

// annotate gives each running Agent call the line of its subagent.
func (u *ui) annotate() {
	for _, id := range u.transcript.Delegations() {
		for _, c := range slices.Backward(u.children) { // some servers use an id again in a later reply
			if c.CallID == id {
				u.transcript.Annotate(id, transcript.Annotation{Doing: u.doing(c), Spent: dollars(c.spent.USD()), Works: c.works})
				break
			}
		}
	}
}

const crewRows = 6

// viewCrew shows those who work in the background and, while a team has work in hand, its other members.
func (u *ui) viewCrew(width, rows int) (lines []text.Line) {
	if len(u.jobs) == 0 && !slices.ContainsFunc(u.team, func(m rein.Teammate) bool { return m.State != team.Idle && m.State != team.Gone }) {
		return nil
	}
	var working, resting []*child
	for _, c := range u.children {
		if c.works && !u.transcript.Running(c.CallID) {
			working = append(working, c)
		} else if m, ok := u.teammate(c); ok && m.State != team.Gone {
			resting = append(resting, c)
		}
	}
	all, rows := slices.Concat(working, resting), max(rows, 2)
	for i, c := range all {
		if i == rows-1 && len(all) > rows {
			return append(lines, transcript.More(len(all)-i, width))
		}
		mark := text.Dim.Of("  ○ ")
		if c.works {
			mark = text.Accent.Of("  ▸ ")
		}
		name := text.Fit(width/3, text.Plain.Of(c.Name))
		lines = append(lines, transcript.WithSpend(width, dollars(c.spent.USD()), slices.Concat([]text.Span{mark}, name, []text.Span{text.Dim.Of("  " + u.standing(c))})...))
	}
	return lines
}
