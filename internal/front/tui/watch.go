package tui

import (
	"errors"
	"path/filepath"
	"strings"

	"rein/internal/front/tui/text"
	"rein/internal/front/tui/transcript"
	"rein/internal/handle"
	"rein/session"
)

// watch is a child's conversation, for as long as it is on the screen.
type watch struct {
	child *child
	conversation
}

// shown is the transcript that is on the screen.
func (u *ui) shown() *transcript.Transcript {
	if u.watched != nil {
		return u.watched.transcript
	}
	return u.transcript
}

// watch puts a child's transcript on the screen. Its events carry on from there.
func (u *ui) watch(c *child) {
	w := &watch{c, conversation{agent: u.agent, transcript: &transcript.Transcript{Dir: u.cfg.Dir}}}
	w.transcript.Add(func(width int, _ bool) []text.Line {
		return text.Wrap(width, (text.Accent | text.Bold).Of(c.Name), text.Dim.Of(" · "+c.Type))
	})
	path := u.agent.LogPath()
	for r, err := range session.Read(filepath.Join(string(session.Children(path)), c.id, filepath.Base(path))) {
		if w.report(err) || r.Seq > c.seq { // the events of those are on their way
			break
		}
		w.record(r)
	}
	if c.inCall {
		w.transcript.Start(c.last)
	}
	u.watched = w
}

// agents offers the children's transcripts, or opens the one that is named.
func (u *ui) agents(name string) {
	var items []item
	for _, c := range u.children {
		if name != "" && strings.EqualFold(name, c.Name) {
			u.watch(c)
			return
		}
		items = append(items, item{label: c.Name, detail: dollars(c.spent.USD()) + " · " + u.standing(c), current: c.works, pick: func() { u.watch(c) }})
	}
	if len(items) == 0 {
		said := "This session has had no subagent or teammate. The model can start these types:\n"
		for _, t := range handle.Of(u.agent).Roles.All() {
			said += "\n" + t.Name + ": " + t.Description
		}
		u.transcript.Add(transcript.Printed(said))
		return
	}
	u.picker = &picker{title: "Agents"}
	u.picker.search.Set(name)
	u.picker.fill(items)
}

// writeToWatched gives a line to the teammate on the screen. If it cannot, the line returns to the draft.
func (u *ui) writeToWatched(line string) {
	w := u.watched
	err := errors.New("only a teammate takes messages, and after a resume only once the lead has run")
	if m, ok := u.teammate(w.child); ok {
		err = u.writeTo(&w.conversation, m.Name, u.draft.Unfold(line))
	}
	if w.report(err) {
		u.restore([]string{line})
	}
}

func (u *ui) tell(args string) {
	name, message, _ := strings.Cut(args, " ")
	err := errors.New("give a teammate's name, or * for all, and a message, as in /tell ann use the new API")
	if strings.TrimSpace(message) != "" {
		err = u.writeTo(&u.conversation, name, message)
	}
	u.report(err)
}

// writeTo sends a teammate the user's words, and says so in c.
func (u *ui) writeTo(c *conversation, name, message string) error {
	if err := u.agent.WriteTo(name, message); err != nil {
		return err
	}
	if u.halted {
		c.say("Sent to " + name + ". The team is paused until your next message to the lead.")
	} else {
		c.say("Sent to " + name + ", for its next step.")
	}
	return nil
}
