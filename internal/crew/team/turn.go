package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/crew"
	"rein/internal/crew/board"
	"rein/internal/crew/worktree"
)

// noTaskYet keeps a new teammate from taking the goal in its welcome for its own task.
const noTaskYet = "No task is ready for you, and the goal as a whole is not yours to carry out. " +
	"Do what the lead has asked of you in particular, if anything, and end your turn: a task will wake you."

// member is a teammate. The team's lock guards it, but for what is marked as
// its turn's: a member has one turn at a time.
type member struct {
	standing
	mailbox
	busy    bool // it is having a turn
	stalled bool // its last turn went wrong, and it waits for the lead or the user
	claimed bool // a task, of which it has not been told yet

	// These belong to its turn.
	tree    *worktree.Tree // nil in a shared checkout
	writing bool           // it has the queue's room, in a shared checkout
	landed  bool           // the work on its task
	changed bool           // a call may have changed its files, since the queue last committed them
	ended   bool           // its task has, in this turn
	nudges  int            // in this turn
}

// mate is a team as one teammate's turns see it.
type mate struct {
	*Team
	m *member
}

// with runs do under the lock.
func (t *Team) with(do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	do()
}

// turn is one run of a teammate: on its mail, and on the task that it holds, if any.
func (t *mate) turn(ctx context.Context, task board.Task) {
	m := t.m
	m.ended, m.nudges = false, 0
	outcome := agent.Outcome{Stop: agent.Stop{Reason: agent.Completed}}
	due, err := t.prepare(ctx, task)
	if due {
		outcome = m.agent.Run(ctx)
	}
	t.stopWriting()
	if err != nil && task.ID != 0 && ctx.Err() == nil {
		_, _ = t.Board.Update(ctx, t.actor(m), task.ID, board.Change{Status: board.Pending}) // or else it is no longer its to hand back
	}
	var leaving bool
	if t.with(func() { leaving = m.Leaving }); leaving && err == nil {
		err = t.leave(ctx)
	}
	if err != nil {
		outcome.Stop = agent.Stop{Reason: agent.Failed, Detail: err.Error()}
	}
	t.with(func() { t.rest(outcome, ctx.Err() != nil) })
}

// prepare readies the teammate's files and its inbox, and reports whether there
// is anything in that.
func (t *mate) prepare(ctx context.Context, task board.Task) (due bool, err error) {
	m := t.m
	t.with(func() { m.Midway = m.Midway || m.claimed }) // so that a crash from here on leaves no task held and untold
	if err := t.readyFiles(ctx, task); err != nil {
		return false, err
	}
	if err := t.open(ctx); err != nil {
		return false, err
	}
	briefing := ""
	if task.ID != 0 {
		briefing = t.brief(ctx, task)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.post()
	switch {
	case m.Leaving:
		return false, nil
	case m.claimed:
		m.agent.Tell(name, briefing)
	case m.Midway:
		m.agent.Tell(name, strings.TrimSpace("Your last turn was cut short. See how far you got, and carry on.\n"+briefing))
	case t.waiting(m.Name) == 0:
		return false, nil
	case m.read == 0:
		m.agent.Tell(name, noTaskYet)
	}
	m.claimed, m.Midway, m.Subject = false, true, task.Subject
	return true, t.save()
}

// open opens the teammate's agent, unless that has been done.
func (t *mate) open(ctx context.Context) error {
	m := t.m
	if m.agent != nil {
		return nil
	}
	spec := crew.Spec{
		Child: agent.Child{Name: m.Name, Type: m.Role.Name, CallID: m.CallID}, Role: m.Role, Resume: m.ID,
		Mechanisms: []agent.Mechanism{t.mechanism(), t.Tasks(t.actor(m), t.finish)},
	}
	if m.tree != nil {
		spec.Dir = m.tree.Dir
	}
	t.with(func() { m.USD = 0 }) // its log is about to be counted
	a, err := t.Open(ctx, t.lead.agent, spec)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	m.agent, m.ID, m.Log = a, a.ID(), a.LogPath()
	return t.save()
}

// brief describes a task, with what came of those that it builds on.
func (t *mate) brief(ctx context.Context, task board.Task) string {
	line, text, _ := strings.Cut(task.Details(), "\n")
	for _, id := range task.BlockedBy {
		if done, err := t.Board.Get(ctx, t.actor(t.m), id); err == nil && done.Result != "" && len(text) < maxLetter {
			text += fmt.Sprintf("\nIt builds on #%d, of which the result is: %s", id, clip.Ends(done.Result, 1000, ""))
		}
	}
	if text = strings.TrimSpace(text); text != "" {
		line += "\n" + hearsay(text)
	}
	return "Your task is " + line
}

// rest ends a turn, under the lock. What the teammate said last goes to the lead.
func (t *mate) rest(outcome agent.Outcome, paused bool) {
	m := t.m
	var letters []*letter
	switch words := strings.TrimSpace(outcome.Answer); {
	case paused && outcome.Reason != agent.Completed:
	case outcome.Reason != agent.Completed:
		m.stalled = true
		letters = append(letters, news(true, "%s has stopped. A message from you starts it again.%s\n%s", m.Name, t.holding(), hearsay(outcome.Detail)))
	case outcome.Reply == nil || len(outcome.Reply.Calls()) > 0: // it goes straight on to its next task, or has left
		m.Midway = false
	default:
		m.Midway = false
		// The lead has no need to act on a task that is done, or twice on a request.
		letters = append(letters, &letter{
			From: m.Name, To: LeadName, Chain: m.next(), Wakes: !m.ended && !t.awaits(m.Name),
			Text: cmp.Or(clip.Ends(words, maxLetter, ""), "(no words)") + "\n[" + m.Name + " is now idle." + t.holding() + "]",
		})
	}
	m.busy = false
	t.note(letters...)
	t.dispatch()
	if t.rested.Broadcast(); !t.busy() && t.turns != nil {
		t.lead.agent.Wake(fromQuiet, "The team is idle.")
	}
}

func (t *mate) holding() string {
	if t.m.Task == 0 || t.m.ended {
		return ""
	}
	return fmt.Sprintf(" It still holds task #%d, which another can take once you make it pending.", t.m.Task)
}

// leave carries out a shutdown that the teammate has agreed to.
func (t *mate) leave(ctx context.Context) error {
	m := t.m
	t.with(func() { m.Midway = false })
	if err := errors.Join(t.Board.HandBack(ctx, t.actor(m)), t.readyFiles(ctx, board.Task{})); err != nil {
		return err
	}
	err := m.agent.Close()
	t.mu.Lock()
	defer t.mu.Unlock()
	m.Gone, m.agent, m.read = true, nil, math.MaxInt64
	return errors.Join(err, t.save(news(false, "%s has shut down, and its tasks are free for others.", m.Name)))
}
