package tui

import (
	"rein/agent"
	"rein/internal/crew/board"
	"rein/internal/front/tui/text"
	"rein/internal/front/tui/transcript"
	"rein/internal/handle"
	"rein/internal/window/plan"
	"rein/session"
)

// taskWatch keeps the project's task tree up to date, once an agent or the user
// has turned to it. Until then the database is not opened.
type taskWatch struct {
	list                   plan.List
	wanted, stale, reading bool
}

// happened takes an event of any agent. Claims and landings need no call, but each comes with a record.
func (w *taskWatch) happened(what any) {
	switch what := what.(type) {
	case agent.CallStarted:
		w.wanted = w.wanted || what.Tool == "TaskCreate" || what.Tool == "TaskUpdate"
	case *session.Record:
		w.stale = true
	}
}

// readTasks starts to read the tree, if it may have changed. There is one reading at a time.
func (u *ui) readTasks() {
	w, a, life := &u.taskWatch, u.agent, u.life
	if !w.wanted || !w.stale || w.reading || u.quitting {
		return
	}
	w.stale, w.reading = false, true
	u.background(func() func() {
		tree, _ := handle.Of(a).Tasks(life) // /tasks and the tools report a fault
		list := make(plan.List, len(tree))
		for i, node := range tree {
			list[i] = plan.Todo{Content: node.Branches + node.String(), Status: string(node.Status)}
		}
		return func() {
			if u.agent == a {
				w.list, w.reading = list, false
			}
		}
	})
}

// liveTasks is the tree for as long as anything works that could change it.
func (u *ui) liveTasks() plan.List {
	if u.job == nil && !u.busy() {
		return nil
	}
	return u.taskWatch.list
}

func (u *ui) tasks(args string) {
	if u.taskWatch.wanted, u.taskWatch.stale = true, true; args != "" {
		u.show(transcript.Printed, append([]string{"tasks"}, words(args)...)...)
		return
	}
	a := u.agent
	u.background(func() func() {
		tree, err := handle.Of(a).Tasks(u.ctx)
		return func() {
			switch {
			case u.report(err):
			case len(tree) == 0:
				u.say(`There are no tasks. /tasks add "…" makes one.`)
			default:
				u.transcript.Add(taskTree(tree))
			}
		}
	})
}

func taskTree(tree []board.Node) transcript.Block {
	styles := map[string]text.Style{"completed": text.Dim, "in_progress": text.Bold, "failed": text.Bad}
	return func(width int, _ bool) (lines []text.Line) {
		for _, node := range tree {
			branches := text.Fit(width/2, text.Dim.Of("  "+node.Branches))
			hang := text.Width(branches...)
			lines = append(lines, text.Hang(text.Wrap(width-hang, styles[string(node.Status)].Of(node.String())), branches, []text.Span{text.Spaces(hang)})...)
		}
		return lines
	}
}
