//go:build unix

package helper

import (
	"context"
	"os"
	"strconv"
	"syscall"

	"rein/internal/workspace"
)

// Process is a command that a helper has started.
type Process struct {
	helper *Helper
	id     string
	ended  chan struct{}
	status syscall.WaitStatus // once it has ended
}

// Start starts a command in a session of its own.
func (h *Helper) Start(ctx context.Context, l workspace.Launch) (*Process, error) {
	h.mu.Lock()
	h.lastID++
	id := h.lastID
	p := &Process{helper: h, id: strconv.Itoa(id), ended: make(chan struct{})}
	h.running[id] = p
	h.mu.Unlock()

	m := message{kind: kindStart, lists: [][]string{{p.id, l.Path, l.Dir}, l.Args, l.Env}}
	for i, f := range []*os.File{l.Stdin, l.Stdout, l.Stderr} {
		if f != nil {
			m.number, m.files = m.number|1<<i, append(m.files, f)
		}
	}
	answered := make(chan struct{})
	defer close(answered)
	defer context.AfterFunc(ctx, func() { h.insist(answered) })()
	if _, err := h.wire.call(m); err != nil {
		h.take(id)
		return nil, err
	}
	return p, nil
}

func (h *Helper) take(id int) *Process {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer delete(h.running, id)
	return h.running[id]
}

// Terminate implements [workspace.Process].
func (p *Process) Terminate() {
	p.helper.wire.tell(message{kind: kindSignal, number: int(syscall.SIGTERM), lists: words(p.id)})
}

// Kill implements [workspace.Process].
func (p *Process) Kill() {
	go p.helper.insist(p.ended)
	p.helper.wire.tell(message{kind: kindSignal, number: int(syscall.SIGKILL), lists: words(p.id)})
}

// Wait returns once the command has ended.
func (p *Process) Wait() (workspace.Exit, error) {
	select {
	case <-p.ended:
		return workspace.ExitOf(p.status), nil
	case <-p.helper.wire.broken:
		return workspace.Exit{}, errGone
	}
}
