//go:build unix

package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"rein/internal/workspace"
)

// mostIdle is how many helpers one rein keeps with nothing to run. Each is a
// process of some megabytes, and a server has a cell for each session.
const mostIdle = 8

// idle holds the cells whose helpers may have nothing to run, the longest so first.
var idle struct {
	sync.Mutex
	cells []*cell
}

func (c *cell) forgetIdle() {
	idle.Lock()
	defer idle.Unlock()
	idle.cells = slices.DeleteFunc(idle.cells, func(other *cell) bool { return other == c })
}

func (c *cell) noteIdle() {
	c.forgetIdle()
	idle.Lock()
	defer idle.Unlock()
	if idle.cells = append(idle.cells, c); len(idle.cells) > mostIdle {
		go idle.cells[0].park()
		idle.cells = slices.Delete(idle.cells, 0, 1)
	}
}

// park ends the helper, unless any process of a command is alive. The cell's
// folders stay, so the next command finds what the last has left.
func (c *cell) park() {
	c.starting.Lock()
	defer c.starting.Unlock()
	if c.running == 0 && c.backend != backendSeatbelt && !c.helper.Busy() && !c.helper.Gone() {
		c.endHelper()
	}
}

func (c *cell) endHelper() {
	c.setParked(true)
	c.helper.Close()
	c.network.close()
}

// unpark needs starting. If it fails, the cell stays parked for the next command:
// a new one might confine less than the calls that are on their way were judged by.
func (c *cell) unpark() error {
	if !c.parked {
		return nil
	}
	c.helper.AwaitExit()                                              // two overlays must not share a layer
	_ = workspace.RemoveTree(filepath.Join(c.store.tmpLayer, "work")) // it holds the mark that keeps a volatile overlay from being mounted again
	// The same back end has passed the self-test.
	if err := c.try(func() error { c.network.open.Store(true); return nil }); err != nil {
		return fmt.Errorf("the sandbox cannot be started again: %w", err)
	}
	c.setParked(false)
	return nil
}

func (c *cell) setParked(parked bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.parked = parked
}

func (c *cell) gone() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.parked && c.helper.Gone()
}

func (c *cell) busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.helper.Busy()
}
