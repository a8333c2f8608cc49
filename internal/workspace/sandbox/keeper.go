package sandbox

import (
	"context"
	"sync"
)

// keeper makes a cell when it is first needed, and another if that one dies.
type keeper struct {
	life context.Context // after which it makes none
	make func() (*cell, error)

	mu      sync.Mutex
	attempt *attempt
}

// attempt is the making of a cell, which takes some milliseconds.
type attempt struct {
	done chan struct{}
	cell *cell
	err  error
}

// made returns the cell if it is ready, or nil.
func (a *attempt) made() *cell {
	select {
	case <-a.done:
		return a.cell
	default:
		return nil
	}
}

// spent reports whether the attempt has failed, or its cell has died.
func (a *attempt) spent() bool {
	select {
	case <-a.done:
		return a.cell == nil || a.cell.gone()
	default:
		return false
	}
}

// prepare begins to make the cell, unless there is one that works.
func (k *keeper) prepare() *attempt {
	k.mu.Lock()
	defer k.mu.Unlock()
	var dead *cell
	if k.attempt != nil {
		if !k.attempt.spent() {
			return k.attempt
		}
		dead = k.attempt.cell
	}
	a := &attempt{done: make(chan struct{})}
	go func() {
		defer close(a.done)
		if dead != nil {
			dead.close()
		}
		if a.err = k.life.Err(); a.err == nil {
			a.cell, a.err = k.make()
		}
	}()
	k.attempt = a
	return a
}

// current returns the cell if there is one already, or nil.
func (k *keeper) current() *cell {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.attempt == nil {
		return nil
	}
	return k.attempt.made()
}

// ready waits for the cell.
func (k *keeper) ready(ctx context.Context) (*cell, error) {
	a := k.prepare()
	select {
	case <-a.done:
		return a.cell, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// close follows the end of life.
func (k *keeper) close() {
	k.mu.Lock()
	a := k.attempt
	k.attempt = nil
	k.mu.Unlock()
	if a != nil {
		if <-a.done; a.cell != nil {
			a.cell.close()
		}
	}
}
