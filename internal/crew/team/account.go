package team

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/crew/board"
)

const mostListed = 40

// settle brings home what an idle team has landed. It returns how things stand,
// or "" if the lead knows that.
func (l *leader) settle(ctx context.Context, a *agent.Agent) (text string, err error) {
	l.mu.Lock()
	busy, worked, tip := l.busy(), l.unsettled, l.Tip
	l.unsettled = worked && busy
	l.mu.Unlock()
	if busy || !worked && l.Size == 0 {
		return "", nil
	}
	if worked {
		if text, err = l.bringHome(ctx, a, tip); err != nil {
			return "", err
		}
		l.with(l.endRound)
	}
	standing, err := l.standing(ctx)
	if err != nil || text == "" && (standing == l.told || standing == "") {
		return "", err
	}
	l.told = standing
	return strings.TrimSpace("No teammate is at work. " + standing + "\n" + text), nil
}

// tasks returns how many of the session's tasks are completed, and the others.
func (t *Team) tasks(ctx context.Context) (completed int, left []board.Task, err error) {
	all, err := t.Board.List(ctx, t.Lead)
	for _, task := range all {
		switch {
		case task.Session != t.Lead.Session:
		case task.Status == board.Completed:
			completed++
		default:
			left = append(left, task)
		}
	}
	return completed, left, err
}

// standing says what has become of the session's tasks.
func (t *Team) standing(ctx context.Context) (string, error) {
	completed, left, err := t.tasks(ctx)
	if err != nil || completed+len(left) == 0 {
		return "", err
	}
	text := fmt.Sprintf("%d of %d tasks are completed.", completed, completed+len(left))
	for _, task := range left[:min(len(left), mostListed)] {
		text += "\n" + task.String()
	}
	if slices.ContainsFunc(left, board.Task.Ready) {
		text += "\nNo teammate is free for the ready ones: hire one with Agent and a name, or see to their owners."
	}
	if slices.ContainsFunc(left, t.Lead.Holds) {
		text += "\nNo teammate takes a task that you have in progress. Make it pending to offer it to them."
	}
	if left != nil {
		text += "\nA failed task is tried again once you make it pending. Delete those that are no longer needed."
	}
	return text, nil
}

// unfinished returns the end of a run whose team has left something undone.
func (t *Team) unfinished(ctx context.Context) error {
	_, left, err := t.tasks(ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case err != nil:
		return err
	case t.Tip != t.Base:
		return &agent.Stop{Reason: Unfinished, Detail: "The team has work that is not in the checkout. It is on the branch " + t.branch() + "."}
	case left != nil:
		return &agent.Stop{Reason: Unfinished, Detail: fmt.Sprintf("%d task(s) are not completed. rein tasks shows them, and rein --continue goes on.", len(left))}
	}
	return nil
}
