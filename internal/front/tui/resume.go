package tui

import (
	"fmt"
	"slices"
	"time"

	"rein/internal/clip"
	"rein/internal/front/tui/text"
	"rein/internal/front/tui/transcript"
	"rein/internal/guard/permission"
	"rein/session"
)

// resume goes on with another session, in the mode and with the model that it had.
func (u *ui) resume(id string) {
	if id == "" {
		u.pickSession(func(id string) { u.submit("/resume " + id) })
		return
	}
	o := u.Agent
	if o.Model = ""; u.agent.PermissionMode() != string(permission.Bypass) { // which holds until the user leaves it
		o.PermissionMode = ""
	}
	u.beforeClosing("Resume", false, func() { u.report(u.switchTo(id, o)) })
}

func (u *ui) pickSession(picked func(id string)) {
	store, current := u.cfg.Sessions(), u.agent.ID()
	u.pick("Resume", func() (items []item, err error) {
		entries, err := store.List("")
		for _, entry := range entries {
			if _, first, _ := entry.Peek(); first != "" && entry.ID != current { // a damaged one is left to rein sessions
				items = append(items, item{
					label: clip.Line(first, 400), detail: ago(entry.Updated) + " · " + clip.Head(entry.ID, 8),
					preview: u.previewSession(entry.Path), pick: func() { picked(entry.ID) },
				})
			}
		}
		return items, err
	})
}

// previewSession shows the last exchange. The log is read once, and not while keys wait.
func (u *ui) previewSession(path string) transcript.Block {
	var shown transcript.Block
	return func(width int, _ bool) []text.Line {
		if shown == nil {
			shown = transcript.Notice("…")
			u.background(func() func() {
				last := lastExchange(path)
				return func() {
					if shown = last; u.picker != nil {
						u.picker.previewed = nil
					}
				}
			})
		}
		return shown(width, false)
	}
}

func lastExchange(path string) transcript.Block {
	var asked, answered string
	for r, err := range session.Read(path) {
		switch {
		case err != nil:
			return transcript.Failure(err.Error())
		case r.From == session.FromUser && r.Message.Text() != "":
			asked, answered = r.Message.Text(), ""
		case r.From == session.FromModel && r.Message.Text() != "":
			answered = r.Message.Text()
		}
	}
	return func(width int, _ bool) []text.Line {
		return slices.Concat(transcript.Prompt(clip.Line(asked, width))(width, false), transcript.Markdown(clip.Head(answered, 2000))(width, false))
	}
}

func ago(t time.Time) string {
	switch age := time.Since(t); {
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return fmt.Sprintf("%d min ago", int(age.Minutes()))
	case age < 48*time.Hour:
		return fmt.Sprintf("%d h ago", int(age.Hours()))
	default:
		return t.Local().Format(time.DateOnly)
	}
}
