package host

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"rein/internal/jsonx"
)

const (
	// maxUnsent is how many bytes a host may fall behind.
	maxUnsent = 128 << 20
	// lead is how far [output.Pace] lets a writer get ahead of the host.
	lead = maxUnsent / 8
	// lastWords is how long the host has to read the rest, once rein is told to end.
	lastWords = 500 * time.Millisecond
)

// output never has a writer wait for the host. The host may itself be waiting
// for rein to read, and an interrupt must get through meanwhile.
type output struct {
	out    io.Writer
	broken context.CancelCauseFunc

	writing sync.Mutex
	unsent  []byte
	sent    chan struct{} // closed once all is out; nil while nothing is on its way
	failed  error
}

// Write sends a message, after those before it.
func (o *output) Write(message any) {
	line := jsonx.Line(message)
	o.writing.Lock()
	defer o.writing.Unlock()
	if len(o.unsent) > maxUnsent {
		o.fail(fmt.Errorf("more than %d MiB of it wait to be read", maxUnsent>>20))
	}
	if o.failed != nil {
		return
	}
	if o.unsent = append(o.unsent, line...); o.sent == nil {
		o.sent = make(chan struct{})
		go o.send()
	}
}

func (o *output) send() {
	o.writing.Lock()
	defer o.writing.Unlock()
	for o.unsent != nil {
		lines := o.unsent
		o.unsent = nil
		o.writing.Unlock()
		_, err := o.out.Write(lines)
		if o.writing.Lock(); err != nil {
			o.fail(err)
		}
	}
	close(o.sent)
	o.sent = nil
}

func (o *output) fail(cause error) {
	o.unsent, o.failed = nil, fmt.Errorf("the output cannot be written: %w", cause)
	o.broken(o.failed)
}

// Pace waits for a host that has fallen far behind. It is for a writer that has
// much to say and all of it at hand, and would otherwise pass maxUnsent.
func (o *output) Pace(ctx context.Context) error {
	o.writing.Lock()
	behind := len(o.unsent) > lead
	o.writing.Unlock()
	if behind {
		return o.Flush(ctx)
	}
	return nil
}

// Flush waits until all is written, or until a moment after ctx has ended.
func (o *output) Flush(ctx context.Context) error {
	o.writing.Lock()
	sent, failed := o.sent, o.failed
	o.writing.Unlock()
	if sent == nil || failed != nil {
		return failed
	}
	select {
	case <-sent:
	case <-ctx.Done():
		select {
		case <-sent:
		case <-time.After(lastWords):
			return ctx.Err()
		}
	}
	return o.Flush(ctx)
}
