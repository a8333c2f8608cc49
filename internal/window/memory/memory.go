// Package memory keeps notes from one session to the next, and searches them
// and past sessions.
package memory

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/secret"
	"rein/session"
)

const (
	toolName = "Memory"
	// promptBudget bounds the list of notes in the prompt, and listBudget one
	// that was asked for, in bytes.
	promptBudget, listBudget = 600, 24 << 10
	// settle is how long the index is left alone at the start, so that the
	// first steps and a short run pay nothing for it.
	settle = 2 * time.Second
)

type memory struct {
	cfg           *config.Config
	project, user Notes

	// Set by start.
	index   *Index
	enabled bool
	stop    func() // the work in the background
}

// New returns the mechanism.
func New(cfg *config.Config) agent.Mechanism {
	enabled := true
	if err := cfg.Get("autoMemoryEnabled", &enabled); err != nil || !enabled {
		return agent.Mechanism{Name: "memory", Start: func(context.Context, *agent.Agent) error { return err }}
	}
	m := &memory{cfg: cfg, project: ProjectNotes(cfg), user: UserNotes(cfg)}
	tool := agent.NewTool(toolName, description, effects, m.run)
	tool.Deferred = true
	return agent.Mechanism{Name: "memory", Tools: []*agent.Tool{tool}, Start: m.start, Section: m.section, Keep: m.keep, Close: m.close}
}

func (m *memory) start(ctx context.Context, a *agent.Agent) error {
	m.index, m.enabled = NewIndex(m.cfg, a.ID()), a.Tool(toolName) != nil
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	m.stop = func() { cancel(); background.Wait() }
	if m.enabled {
		background.Go(func() {
			select {
			case <-time.After(settle):
				_ = m.index.prepare(ctx) // a search meets the same fault, and reports it
			case <-ctx.Done():
			}
		})
	}
	return nil
}

func (m *memory) close(*agent.Agent) error {
	m.stop()
	return m.index.Close()
}

func (m *memory) section(_ context.Context, a *agent.Agent) (string, []*session.Record, error) {
	if a.Tool(toolName) == nil { // a rule denies it
		return "", nil, nil
	}
	list, err := m.list(promptBudget)
	if err != nil {
		a.Notify("Some notes are left out: %v.", err)
	}
	if list == "" {
		return "Memory saves what later sessions should know, and searches past ones.", nil, nil
	}
	return "# Memory\nYour notes from earlier sessions, which may be out of date. Memory manages them.\n" + list, nil, nil
}

func (m *memory) keep() string {
	if !m.enabled {
		return ""
	}
	return "If the work so far taught you something that later sessions will need and cannot read from the repository, save it with Memory now. If not, carry on."
}

// list gives each note a line, the latest first, in at most budget bytes. The
// user's notes get a third of that or what the project's leave. Only the notes
// that are shown are read. One that cannot be is an error beside the rest.
func (m *memory) list(budget int) (string, error) {
	const more = "%d older: list or search them."
	budget -= len(more) + len("100000")
	var failed error
	lines := func(folder Notes, notes []Note, room int) (text string, rest []Note) {
		for i, note := range notes {
			body, err := folder.Read(note)
			if err != nil {
				failed = err
				continue
			}
			name := clip.Line(secret.Redact(note.Name, folder.secrets), maxName)
			if folder.Scope == m.user.Scope {
				name += " (user)"
			}
			line := fmt.Sprintf("- %s: %s\n", name, Gist(body))
			if len(text)+len(line) > room {
				return text, notes[i:]
			}
			text += line
		}
		return text, nil
	}
	users, userErr := m.user.List()
	projects, projectErr := m.project.List()
	first, users := lines(m.user, users, budget/3)
	last, projects := lines(m.project, projects, budget-len(first))
	second, users := lines(m.user, users, budget-len(first)-len(last))
	text := first + second + last
	if left := len(users) + len(projects); left > 0 {
		text += fmt.Sprintf(more, left)
	}
	return strings.TrimSpace(text), errors.Join(userErr, projectErr, failed)
}
