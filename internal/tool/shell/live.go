package shell

import (
	"sync"
	"time"

	"rein/agent"
	"rein/internal/clip"
)

const (
	liveEvery = 100 * time.Millisecond
	liveSize  = 1 << 10
)

// live passes a command's output on, and now and then shows the fronts its end.
// A command that is over sooner, or is silent, causes no event.
type live struct {
	call *agent.Call

	mu    sync.Mutex
	out   *output
	timer *time.Timer // nil while there is nothing new
}

func (l *live) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timer == nil {
		l.timer = time.AfterFunc(liveEvery, l.show)
	}
	return l.out.Write(p)
}

func (l *live) show() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timer != nil {
		l.timer = nil
		l.call.Agent.Emit(agent.CallOutput{ID: l.call.ID, Tail: clip.Tail(string(l.out.tail), liveSize)})
	}
}

// stop ends the events. It comes after the last Write.
func (l *live) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timer != nil {
		l.timer.Stop()
		l.timer = nil
	}
}
