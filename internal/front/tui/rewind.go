package tui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/front/tui/text"
	"rein/internal/front/tui/transcript"
	"rein/internal/workspace/undo"
	"rein/internal/workspace/undo/tree"
	"rein/session"
)

// change is what the agent did to files for one prompt, and has not been undone.
type change struct {
	id    string
	seq   int
	files []string
	// fates says, by file, what undo would do other than restore it.
	fates map[string]string
}

// rewound is how to take a rewind back.
type rewound struct {
	session string
	seq     int // where the conversation was, or -1 if it stayed
	undone  int // how many checkpoints
}

// rewind offers the earlier prompts, each with the files that it changed.
func (u *ui) rewind(string) {
	if len(u.prompts) == 0 {
		u.say("There is no prompt to go back to yet.")
		return
	}
	cfg, id, prompts := u.cfg, u.agent.ID(), slices.Clone(u.prompts)
	u.pick("Rewind to before", func() (items []item, err error) {
		changes, err := changesOf(u.ctx, cfg, id)
		for _, p := range slices.Backward(prompts) {
			since := slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return c.seq < p.seq })
			detail := ago(p.time)
			if n := len(since) - 1; n >= 0 && since[n].seq == p.seq {
				detail += " · " + strings.Join(since[n].files[:min(len(since[n].files), 10)], ", ")
			}
			items = append(items, item{label: p.text, detail: detail, preview: previewChanges(since), pick: func() { u.ask(u.rewindPanel(p, since)) }})
		}
		return items, err
	})
}

// changesOf returns a session's changes, the newest first.
func changesOf(ctx context.Context, cfg *config.Config, session string) (changes []change, err error) {
	history, err := undo.Open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	defer history.Close()
	ws := cfg.Workspace()
	for _, c := range inForce(history, session) {
		plan, err := history.Undo(ctx, undo.Request{ID: c.ID})
		if err != nil {
			return nil, err
		}
		ch := change{id: c.ID, seq: c.Seq, fates: map[string]string{}}
		for _, path := range c.Files.Paths() {
			ch.files = append(ch.files, ws.Rel(path))
		}
		for _, a := range plan.Actions {
			switch name := ws.Rel(a.Path); {
			case a.Left != "":
				ch.fates[name] = "stays: " + a.Left
			case a.Merged:
				ch.fates[name] = "your own edits to it are kept"
			case a.After.Kind == tree.Absent:
				ch.fates[name] = "is deleted"
			}
		}
		changes = append(changes, ch)
	}
	return changes, nil
}

// inForce returns the checkpoints of a session that have changed files, and are not undone.
func inForce(history *undo.History, session string) []*undo.Checkpoint {
	return slices.DeleteFunc(slices.Clone(history.Checkpoints), func(c *undo.Checkpoint) bool {
		return c.Session != session || c.Files.Undone || len(c.Files.Paths()) == 0
	})
}

func (u *ui) diff(string) {
	history, err := undo.Open(u.ctx, u.cfg)
	if u.report(err) {
		return
	}
	defer history.Close()
	if len(inForce(history, u.agent.ID())) == 0 {
		u.say("This session has changed no file.")
	} else {
		u.show(transcript.Patch, "diff", u.agent.ID())
	}
}

// previewChanges lists the files that going back would change. Only the newest
// change to a file can tell what others have done to it since.
func previewChanges(changes []change) transcript.Block {
	return func(width int, _ bool) (lines []text.Line) {
		seen := map[string]bool{}
		for _, c := range changes {
			for _, name := range c.files {
				if !seen[name] {
					seen[name] = true
					lines = append(lines, text.Wrap(width, text.Plain.Of(name), text.Warn.Of("  "+c.fates[name]))...)
				}
			}
		}
		heading := "No file has changed since."
		if len(seen) > 0 {
			heading = fmt.Sprintf("Files changed since: %d", len(seen))
		}
		return append(text.Wrap(width, text.Dim.Of(heading)), lines...)
	}
}

func (u *ui) rewindPanel(to prompt, since []change) *panel {
	choices := []agent.Choice{{Key: "conversation", Label: "The conversation"}, {Label: "Nothing"}}
	if len(since) > 0 {
		choices = slices.Insert(choices, 0, agent.Choice{Key: "files conversation", Label: "The files and the conversation"}, agent.Choice{Key: "files", Label: "The files"})
	}
	return &panel{
		title: "Go back to before “" + clip.Line(to.text, 60) + "” with", body: previewChanges(since), choices: choices, chosen: true,
		answer: func(a agent.Answer) {
			what := strings.Join(a.Keys, "")
			if what == "" || u.job != nil {
				return
			}
			var steps [][]string
			for _, c := range since {
				if strings.Contains(what, "files") {
					steps = append(steps, []string{"undo", "--yes", c.id})
				}
			}
			seq := -1
			if strings.Contains(what, "conversation") {
				seq = to.seq - 1
			}
			u.travel(steps, seq, func(back rewound) {
				if u.redo = &back; back.seq >= 0 {
					u.restore([]string{to.text})
				}
				u.say("Rewound. /redo takes that back, until you send something.")
			})
		},
	}
}

func (u *ui) unrewind(string) {
	back := u.redo
	if u.redo = nil; back == nil || back.session != u.agent.ID() {
		u.say("There is no rewind to take back. For files alone: rein redo")
		return
	}
	u.travel(slices.Repeat([][]string{{"redo", "--yes"}}, back.undone), back.seq, func(rewound) { u.say("Redone.") })
}

// travel runs the subcommands that change the files, then moves the conversation
// to seq unless that is -1, and tells arrived the way back. A step that fails
// stops it, and leaves the conversation where it is.
func (u *ui) travel(steps [][]string, seq int, arrived func(rewound)) {
	a := u.agent
	a.Listen(nil)
	u.work("Rewinding", func(ctx context.Context) func() {
		back, output := rewound{session: a.ID(), seq: -1}, ""
		err := a.Close()
		for ; back.undone < len(steps) && err == nil; back.undone++ {
			var printed string
			if printed, err = u.Subcommand(ctx, false, steps[back.undone]...); err != nil {
				break
			}
			output += fileLines(printed)
		}
		if err == nil && seq >= 0 {
			var from int
			if from, err = session.Rewind(a.LogPath(), seq); err == nil {
				back.seq = from
			}
		}
		return func() {
			spent := u.spent // which never rewinds
			if openErr := u.reopen(a.ID()); openErr != nil {
				u.quit(errors.Join(err, openErr))
				return
			}
			if u.spent = spent; output != "" {
				u.transcript.Add(transcript.Printed(output))
			}
			if back.seq < 0 && back.undone > 0 {
				u.agent.Tell("rewind", "The user has put files back to another point in this session. Read a file again before you rely on it:\n"+clip.Head(output, 2000))
			}
			if !u.report(err) || back.undone > 0 {
				arrived(back)
			}
		}
	})
}

// fileLines drops from the output of rein undo the lines that only name the step.
func fileLines(output string) (kept string) {
	for line := range strings.Lines(output) {
		if !strings.HasPrefix(line, "Undo") && !strings.HasPrefix(line, "Redo") {
			kept += strings.TrimPrefix(line, "  ")
		}
	}
	return kept
}
