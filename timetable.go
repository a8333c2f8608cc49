package rein

import "strings"

// Schedules describes each of the session's own scheduled jobs in a line, as the
// model is reminded of them. It is safe from any goroutine.
func (a *Agent) Schedules() []string {
	return strings.Split(strings.TrimSpace(a.parts.timetable.Mechanism().Keep()), "\n")[1:] // after the heading
}
