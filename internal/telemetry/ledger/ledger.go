// Package ledger reads session logs as accounts of what was done and paid for.
// Unlike [session.Read], it keeps what a rewind has left behind, which cost as
// much as the rest, and it reads on past damage.
package ledger

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"sync"
	"time"

	"rein/llm"
	"rein/session"
)

// Log is a session's log as it stands on the disk.
type Log struct {
	session.Header
	Records []*session.Record
	// Damaged counts the lines that are not records. An unfinished last line,
	// which a running or a crashed session has, is not among them.
	Damaged int
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// Read reads the log at path. If wanted is not nil, only the lines that it
// picks are decoded, which is most of the work.
func Read(path string, wanted func(line []byte) bool) (*Log, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	lines := bufio.NewScanner(file)
	lines.Buffer(buffer[:], math.MaxInt)
	l, torn := new(Log), 0
	for lines.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(line) == 0 {
			continue
		}
		l.Damaged, torn = l.Damaged+torn, 0
		switch {
		case l.Version == 0:
			if err := l.readHeader(line); err != nil {
				return nil, fmt.Errorf("%s %w", path, err)
			}
		case line[0] != '{' || line[len(line)-1] != '}':
			torn = 1
		case wanted == nil || wanted(line):
			if r := new(session.Record); json.Unmarshal(line, r) == nil {
				l.Records = append(l.Records, r)
			} else {
				torn = 1
			}
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if l.Version == 0 {
		return nil, fmt.Errorf("%s is empty", path)
	}
	return l, nil
}

func (l *Log) readHeader(line []byte) error {
	switch err := json.Unmarshal(line, &l.Header); {
	case err != nil || l.Type != "session" || l.Version < 1:
		return errNoHeader
	case l.Version > session.Version:
		return fmt.Errorf("has format %d, and this rein reads up to %d: upgrade rein to open it", l.Version, session.Version)
	default:
		return nil
	}
}

var errNoHeader = errors.New("does not start with a session header")

// Copied reports whether what was logged at this time may have come with a fork.
func (l *Log) Copied(at time.Time) bool { return l.ForkedFrom != "" && !at.After(l.Time) }

// Request is one that was sent to a model, and paid for.
type Request struct {
	Seq    int
	Ended  time.Time
	Millis int64
	Model  string
	Sum
}

// Requests returns the log's requests, in order.
func (l *Log) Requests() (requests []Request) {
	// A fallback's price is logged only after its first request.
	prices := map[string]*llm.Price{}
	for _, r := range l.Records {
		if p, ok := Priced.Of(r); ok && prices[p.Model] == nil {
			prices[p.Model] = p.price()
		}
	}
	for _, r := range l.Records {
		if p, ok := Priced.Of(r); ok {
			prices[p.Model] = p.price()
		}
		if spend, ok := session.Spent.Of(r); ok {
			requests = append(requests, Request{r.Seq, r.Time, spend.Millis, spend.Model, sumOf(spend, prices[spend.Model])})
		}
	}
	return requests
}
