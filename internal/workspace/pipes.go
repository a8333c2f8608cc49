package workspace

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"
)

// pipes carries a command's input and output.
type pipes struct {
	childEnds []*os.File
	input     *os.File
	outputs   []*os.File
	copying   sync.WaitGroup
}

func (p *pipes) connect(c Command, l *Launch) (err error) {
	if c.Input != nil {
		l.Stdin, p.childEnds = c.Input, append(p.childEnds, c.Input)
	} else if c.Stdin != nil {
		if l.Stdin, p.input, err = os.Pipe(); err != nil {
			return err
		}
		p.childEnds = append(p.childEnds, l.Stdin)
		go func() {
			_, _ = p.input.Write(c.Stdin) // a program need not read its input
			p.input.Close()
		}()
	}
	if l.Stdout, err = p.output(c.Stdout); err != nil {
		return err
	}
	if l.Stderr = l.Stdout; c.Stderr != c.Stdout {
		l.Stderr, err = p.output(c.Stderr)
	}
	return err
}

func (p *pipes) output(to io.Writer) (*os.File, error) {
	if to == nil {
		return nil, nil //nolint:nilnil // No file is the null device.
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.childEnds, p.outputs = append(p.childEnds, w), append(p.outputs, r)
	p.copying.Add(1)
	go func() {
		defer r.Close()
		buf := buffers.Get().(*[pipeSize]byte)
		defer buffers.Put(buf)
		held := copyOutput(to, r, buf[:])
		p.copying.Done()
		// A child that lives on must be able to write, or SIGPIPE would end it.
		if held && r.SetReadDeadline(time.Time{}) == nil {
			_, _ = io.Copy(io.Discard, r)
		}
	}()
	return w, nil
}

const (
	pipeSize = 64 << 10
	// drainGrace is how long output is still awaited once a program has ended
	// and something else, such as a tee, holds its pipe.
	drainGrace = 50 * time.Millisecond
)

var buffers = sync.Pool{New: func() any { return new([pipeSize]byte) }}

// copyOutput copies until the pipe ends or its deadline passes, and reports
// whether it was the deadline.
func copyOutput(to io.Writer, r *os.File, buf []byte) (held bool) {
	for {
		n, err := r.Read(buf)
		if held = errors.Is(err, os.ErrDeadlineExceeded); held {
			// If we were slow, the program's last words are still in the pipe.
			// One read gets all that a pipe holds.
			_ = r.SetReadDeadline(time.Now().Add(drainGrace))
			n, _ = r.Read(buf)
		}
		if n > 0 {
			_, _ = to.Write(buf[:n]) // a writer that has had enough must not block the program
		}
		if err != nil {
			return held
		}
	}
}

func (p *pipes) closeChildEnds() {
	for _, f := range p.childEnds {
		f.Close()
	}
}

// finish returns once nothing more will reach the command's writers.
func (p *pipes) finish() {
	if p.input != nil {
		p.input.Close()
	}
	for _, r := range p.outputs {
		if errors.Is(r.SetReadDeadline(time.Now().Add(drainGrace)), os.ErrNoDeadline) {
			time.AfterFunc(time.Second, func() { r.Close() }) // Windows
		}
	}
	p.copying.Wait()
}

// awaitEnd returns once all writers have closed the outputs, or after limit.
func (p *pipes) awaitEnd(limit time.Duration) {
	ctx, closed := context.WithTimeout(context.Background(), limit)
	go func() {
		p.copying.Wait()
		closed()
	}()
	<-ctx.Done()
}
