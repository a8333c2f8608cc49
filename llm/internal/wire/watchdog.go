package wire

import (
	"context"
	"fmt"
	"io"
	"time"

	"rein/llm"
)

// Watchdog cancels a request whose server has gone quiet.
type Watchdog struct {
	timeout time.Duration
	timer   *time.Timer // nil without a timeout
	cancel  context.CancelCauseFunc
}

// Watch returns a context that ends, with a [llm.Stalled] error as its cause,
// once timeout passes with no bytes read through [Watchdog.Reader].
func Watch(ctx context.Context, timeout time.Duration) (context.Context, *Watchdog) {
	w := &Watchdog{timeout: timeout}
	ctx, w.cancel = context.WithCancelCause(ctx)
	if timeout > 0 {
		w.timer = time.AfterFunc(timeout, func() {
			w.cancel(&llm.Error{
				Kind: llm.Stalled, Message: fmt.Sprintf("the server sent nothing for %v", timeout),
				Fix: "If the server is only slow, raise idleTimeoutSeconds in the settings.",
			})
		})
	}
	return ctx, w
}

// Stop releases the watchdog and its context.
func (w *Watchdog) Stop() {
	if w.timer != nil {
		w.timer.Stop()
	}
	w.cancel(nil)
}

const (
	// maxReply bounds a response, so that a server gone wrong cannot fill the
	// memory. The longest real reply takes a tenth of it.
	maxReply = 256 << 20
	// maxLine is where the SDK's decoder gives up on a line of a stream.
	maxLine = 32 << 20
)

// Reader returns body with each read counted as a sign of life.
func (w *Watchdog) Reader(body io.ReadCloser) io.ReadCloser {
	return &watchedBody{ReadCloser: body, dog: w}
}

type watchedBody struct {
	io.ReadCloser
	dog  *Watchdog
	read int
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.dog.timer != nil {
		b.dog.timer.Reset(b.dog.timeout)
	}
	if b.read += n; b.read > maxReply {
		return n, tooLarge("reply", maxReply)
	}
	return n, err
}

// Finish reads the little that follows a reply's last event, so that the
// connection can serve the next request. It does not wait for a server that
// leaves the response open.
func (w *Watchdog) Finish(body io.Reader) {
	giveUp := time.AfterFunc(100*time.Millisecond, func() { w.cancel(nil) })
	defer giveUp.Stop()
	_, _ = io.Copy(io.Discard, body)
}
