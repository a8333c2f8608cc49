package team

import (
	"fmt"

	"rein/session"
)

// State is what a teammate is about.
type State string

// The states.
const (
	Working State = "working"
	Idle    State = "idle"
	// Waiting is idle with a request that has no answer yet.
	Waiting State = "waiting"
	// Stopped is halfway through something: paused with the lead, or after a fault or a limit.
	Stopped State = "stopped"
	Gone    State = "gone"
)

// Member describes a teammate. About and Subject are a model's words.
type Member struct {
	Name, Type, About string
	State             State
	// Task is the id of the one that it holds, or 0, and Subject that task's.
	Task    int
	Subject string
	// NeedsPlan says that it is read-only until the lead approves its plan.
	NeedsPlan bool
	// USD is all that it has spent, where the model's price is known.
	USD float64
	// ID is that of its events, and Log the path of its log. They are empty before its first turn.
	ID, Log string
}

// Doing says the state and the task in a few words.
func (m Member) Doing() string {
	text := string(m.State)
	if m.Task != 0 {
		text += fmt.Sprintf(", on #%d %s", m.Task, m.Subject)
	}
	if m.NeedsPlan {
		text += ", with no approved plan"
	}
	return text
}

// Roster lists the teammates in the order of their hiring. It reads no file.
func (t *Team) Roster() (roster []Member) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, m := range t.Members {
		state := Idle
		switch {
		case m.Gone:
			state = Gone
		case m.busy:
			state = Working
		case m.stalled || m.Midway:
			state = Stopped
		case t.awaits(m.Name):
			state = Waiting
		}
		shown := Member{Name: m.Name, Type: m.Role.Name, About: m.About, State: state, NeedsPlan: m.NeedsPlan, USD: m.USD, ID: m.ID, Log: m.Log}
		if m.Task != 0 {
			shown.Task, shown.Subject = m.Task, m.Subject
		}
		roster = append(roster, shown)
	}
	return roster
}

// Write gives the user's own words to a teammate, or with "*" to all. A team
// that is paused reads them when it goes on.
func (t *Team) Write(to, text string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	readers, err := t.readers(LeadName, to)
	if err != nil {
		return err
	}
	return t.write(session.FromUser, readers, text, 0)
}
