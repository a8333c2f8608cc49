// Package plan keeps the model on course: a todo list, plan mode, and questions to the user.
package plan

import "rein/agent"

// Modes is how plan mode is entered and left. The permission gate enforces it.
type Modes struct {
	Planning func() bool
	// Leave goes back to the mode from before, or to the default one.
	Enter, Leave func() error
}

// Todos returns the mechanism for the todo list and the reminders of the goal.
func Todos() agent.Mechanism { return agent.Mechanism{Name: "todos"} }

// Questions returns the mechanism that lets the model ask the user.
func Questions() agent.Mechanism { return agent.Mechanism{Name: "questions"} }

// Mode returns the mechanism for plan mode.
func Mode(m Modes) agent.Mechanism { return agent.Mechanism{Name: "plan"} }
