package tui

import (
	"context"
	"errors"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/front/tui/text"
	"rein/internal/front/tui/transcript"
	"rein/internal/handle"
	"rein/session"
)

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
	if u.Agent.Unsaved {
		u.report(errors.New("a rewind opens the session again, and --no-session-persistence keeps none. For files alone: rein undo"))
		return
	}
	cfg, id, prompts := u.cfg, u.agent.ID(), slices.Clone(u.prompts)
	u.pick("Rewind to before", func() (items []item, err error) {
		changes, err := changesOf(u.ctx, cfg, id)
		slices.SortStableFunc(changes, func(a, b change) int { return b.seq - a.seq })
		end := 0
		for _, p := range slices.Backward(prompts) {
			for end < len(changes) && changes[end].seq >= p.seq {
				end++
			}
			since := changes[:end]
			detail := ago(p.time)
			if n := len(since) - 1; n >= 0 && since[n].seq == p.seq {
				detail += " · " + strings.Join(since[n].files[:min(len(since[n].files), 10)], ", ")
			}
			items = append(items, item{label: p.text, detail: detail, preview: previewChanges(since), pick: func() { u.askFirst(u.rewindPanel(p, since)) }})
		}
		return items, err
	})
	u.picker.holds = true
}

func (u *ui) rewindPanel(to prompt, since []change) *panel {
	choices := []agent.Choice{{Key: "conversation", Label: "The conversation"}, {Label: "Nothing"}}
	if len(since) > 0 {
		choices = slices.Insert(choices, 0, agent.Choice{Key: "files conversation", Label: "The files and the conversation"}, agent.Choice{Key: "files", Label: "The files"})
	}
	patch := transcript.Patch(u.patchSince(to.seq))
	return &panel{
		title: "What should go back to before “" + clip.Line(to.text, 60) + "”?", choices: choices, chosen: true,
		body: func(width int, _ bool) []text.Line {
			return slices.Concat(previewChanges(since)(width, true), []text.Line{{}}, patch(width, true))
		},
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
			arrived := func(back rewound) {
				if u.redo = &back; back.seq >= 0 {
					u.restore([]string{to.text})
				}
				u.say("Rewound. /redo takes that back, until the agent next works.")
			}
			u.beforeClosing("Rewind", true, func() { u.travel(steps, seq, arrived) })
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
	u.dismiss(anyPanel)
	u.work("Rewinding", func(ctx context.Context) func() {
		back, output := rewound{session: a.ID(), seq: -1}, ""
		notices, err := shut(a)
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
			u.say(notices...)
			if u.spent = spent; output != "" {
				u.transcript.Add(transcript.Printed(output))
			}
			if back.seq < 0 && back.undone > 0 {
				handle.TellRewound(u.agent.Agent, output)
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
