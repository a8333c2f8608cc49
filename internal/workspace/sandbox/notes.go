package sandbox

import (
	"slices"
	"strings"
	"sync"

	"rein/agent"
)

// notes holds what the sandbox has to say. A note goes into the result of each
// command that ran at the time, or else to the model before its next step.
type notes struct {
	mu     sync.Mutex
	open   map[*[]string]bool // of the running commands
	untold []string
	agent  *agent.Agent // the first one to start
	warned map[string]bool
}

// mostNotes keeps a command that tries many hosts from filling the window.
const mostNotes = 8

func appendNote(list []string, note string) []string {
	if len(list) >= mostNotes || slices.Contains(list, note) {
		return list
	}
	return append(list, note)
}

func (n *notes) add(note string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.untold = appendNote(n.untold, note)
	for list := range n.open {
		*list = appendNote(*list, note)
	}
}

// collect gathers the notes from now until stop is called.
func (n *notes) collect() (stop func() []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.open == nil {
		n.open = map[*[]string]bool{}
	}
	list := new([]string)
	n.open[list] = true
	return func() []string {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.open, list)
		return *list
	}
}

func (n *notes) told(result string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.untold = slices.DeleteFunc(n.untold, func(note string) bool { return strings.Contains(result, note) })
}

func (n *notes) takeUntold() (untold []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	untold, n.untold = n.untold, nil
	return untold
}

func (n *notes) listen(a *agent.Agent) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.agent == nil {
		n.agent, n.warned = a, map[string]bool{}
	}
}

func (n *notes) tellUserOnce(notice string) {
	n.mu.Lock()
	a := n.agent
	fresh := a != nil && !n.warned[notice]
	if fresh {
		n.warned[notice] = true
	}
	n.mu.Unlock()
	if fresh {
		a.Notify("%s", notice)
	}
}
