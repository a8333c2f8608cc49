package workspace

import (
	"context"
	"os"
	"sync"
)

// Host is the [Starter] that confines nothing. Its zero value is ready.
type Host struct {
	mu sync.Mutex
	// groups holds the leaders of the process groups that may have members,
	// and whether each leader has ended.
	groups map[int]bool
}

// Start implements [Starter].
func (h *Host) Start(_ context.Context, l Launch) (Process, error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	files := []*os.File{l.Stdin, l.Stdout, l.Stderr}
	for i, f := range files {
		if f == nil {
			files[i] = null
		}
	}
	process, err := os.StartProcess(l.Path, l.Args, &os.ProcAttr{Dir: l.Dir, Env: l.Env, Files: files, Sys: ownGroup()})
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.groups == nil {
		h.groups = map[int]bool{}
	}
	h.groups[process.Pid] = false
	return hostProcess{h, process}, nil
}

// Close implements [Starter].
func (h *Host) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for leader, ended := range h.groups {
		if !ended || hasOrphans(leader) {
			killGroup(leader)
		}
	}
	clear(h.groups)
	return nil
}

type hostProcess struct {
	host    *Host
	process *os.Process
}

func (p hostProcess) Terminate() { terminateGroup(p.process.Pid) }

func (p hostProcess) Kill() { killGroup(p.process.Pid) }

func (p hostProcess) Wait() (Exit, error) {
	state, err := p.process.Wait()
	if err != nil {
		return Exit{}, err
	}
	p.host.mu.Lock()
	defer p.host.mu.Unlock()
	if p.host.groups[state.Pid()] = true; !hasOrphans(state.Pid()) {
		delete(p.host.groups, state.Pid())
	}
	return exitOf(state), nil
}
