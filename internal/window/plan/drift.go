package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/session"
)

const (
	fromReminder = "course"
	remindEvery  = 25 // steps

	// What a reminder quotes. It is paid for in every later request.
	maxRequests = 3
	requestSize = 300 // bytes
	maxOpen     = 6
	openSize    = 80 // bytes

	// A prompt of up to so many bytes, such as "yes, go ahead", is taken to
	// lean on those before it.
	followUpSize = 40
)

// course is what the user wants now, and how long ago the model was told.
type course struct {
	requests []string // the one that began the task, then its follow-ups
	finished bool     // the last run completed
	steps    int
}

func (c *course) observe(r *session.Record) {
	// A run with no step, such as one that only compacts, finishes nothing.
	if stop, ok := agent.Stopped.Of(r); ok && c.steps > 0 {
		c.finished = stop.Reason == agent.Completed
	}
	switch {
	case r.From == session.FromModel:
		c.steps++
	case r.From == session.FromUser && len(r.Message.Content) > 0:
		c.hear(excerpt(r.Message.Text()))
		c.steps, c.finished = 0, false
	case r.From == fromReminder, r.Epoch != nil && r.Epoch.Drop > 0: // compaction restates it all
		c.steps = 0
	}
}

// hear takes in a request. It begins a new task only if the last one was
// finished and it is long enough to stand alone.
func (c *course) hear(request string) {
	if request == "" {
		return
	}
	if c.finished && len(request) > followUpSize {
		c.requests = nil
	}
	c.requests = append(slices.DeleteFunc(c.requests, func(old string) bool { return old == request }), request)
	if len(c.requests) > maxRequests {
		// The first and the newest stay. Between them, the shortest says least.
		shortest := slices.MinFunc(c.requests[1:maxRequests], func(a, b string) int { return cmp.Compare(len(a), len(b)) })
		c.requests = slices.DeleteFunc(c.requests, func(old string) bool { return old == shortest })
	}
}

// excerpt keeps both ends of a long request, since what is asked may come
// before or after what was pasted.
func excerpt(request string) string {
	if request = strings.TrimSpace(request); len(request) > requestSize {
		request = clip.Head(request, 2*requestSize/3) + " … " + clip.Tail(request, requestSize/3)
	}
	return strings.Join(strings.Fields(request), " ")
}

// remind returns the reminder, if one is due.
func (c *course) remind(list List) []*session.Record {
	if c.steps < remindEvery || len(c.requests) == 0 {
		return nil
	}
	text := "Stay on course. The user asked: " + strings.Join(c.requests, "\nThen: ")
	if open := list.open(); len(open) > 0 {
		shown := open[:min(len(open), maxOpen)]
		for i := range shown {
			shown[i].Content = clip.Line(shown[i].Content, openSize)
		}
		text += "\nStill open:\n" + shown.String()
		if more := len(open) - len(shown); more > 0 {
			text += fmt.Sprintf("\nand %d more", more)
		}
	}
	return []*session.Record{agent.Note(fromReminder, text)}
}
