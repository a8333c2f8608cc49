// Package host has what the fronts share that serve another program, the host,
// over standard input and output: the lines, the turns and the questions.
package host

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
)

// MaxLine is the most bytes in a line from the host.
const MaxLine = 32 << 20

// ErrGone means that the host has closed rein's input, and so can answer nothing.
var ErrGone = errors.New("the program that started rein has closed its input")

// Conn carries one JSON object to a line, both ways. It is safe for concurrent use.
type Conn struct {
	output
	gone chan struct{}

	mu    sync.Mutex
	count int
	calls map[string]chan reply
}

type reply struct {
	result json.RawMessage
	err    error
}

// NewConn returns a connection that calls broken if out cannot be written.
func NewConn(out io.Writer, broken context.CancelCauseFunc) *Conn {
	return &Conn{output: output{out: out, broken: broken}, gone: make(chan struct{}), calls: map[string]chan reply{}}
}

// Read hands over each line that is not blank, until in ends. If a line is too
// long or no JSON object, fault says so, and line holds only its start.
func (c *Conn) Read(in io.Reader, take func(line []byte, fault error)) {
	defer close(c.gone)
	for r, ended := bufio.NewReaderSize(in, 64<<10), false; !ended; {
		line, err := readLine(r)
		size := len(bytes.TrimRight(line, "\r\n"))
		line, ended = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))), err != nil
		start := line[:min(len(line), 4<<10)]
		switch {
		case size > MaxLine:
			take(start, fmt.Errorf("a line is longer than %d MiB: save what is large to a file, and name the file", MaxLine>>20))
		case len(line) == 0:
		case line[0] != '{' || !json.Valid(line):
			take(start, errors.New("a line is not a JSON object: send one object to a line"))
		default:
			take(line, nil)
		}
	}
}

// readLine keeps little more of a line than [MaxLine].
func readLine(r *bufio.Reader) (line []byte, err error) {
	for {
		piece, err := r.ReadSlice('\n')
		if len(line) <= MaxLine+len("\r\n") {
			line = append(line, piece...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

// Gone is closed once the input has ended.
func (c *Conn) Gone() <-chan struct{} { return c.gone }

// Call sends the request that wrap makes of a fresh id, and waits for
// [Conn.Deliver]. If ctx ends first, it sends what withdraw makes of the id.
func (c *Conn) Call(ctx context.Context, wrap, withdraw func(id string) any) (json.RawMessage, error) {
	select {
	case <-c.gone:
		return nil, ErrGone
	default:
	}
	replied := make(chan reply, 1)
	c.mu.Lock()
	c.count++
	id := "rein-" + strconv.Itoa(c.count)
	c.calls[id] = replied
	c.mu.Unlock()
	c.Write(wrap(id))
	select {
	case r := <-replied:
		return r.result, r.err
	case <-c.gone:
		c.Deliver(id, nil, ErrGone)
	case <-ctx.Done():
		c.Deliver(id, nil, ctx.Err())
		c.Write(withdraw(id))
	}
	r := <-replied // the host's, if that came first
	return r.result, r.err
}

// Deliver ends the call with this id. Only the first reply counts.
func (c *Conn) Deliver(id string, result json.RawMessage, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if replied := c.calls[id]; replied != nil {
		delete(c.calls, id)
		replied <- reply{result, err}
	}
}
