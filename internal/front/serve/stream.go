package serve

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"rein/internal/jsonx"
)

const (
	heartbeat = 15 * time.Second
	// patience is how long a client may take over one piece of a response.
	patience = time.Minute
)

// stream is one client's place in a session. All that it sends is the difference
// between that place and the present, so it needs no queue, and the agent never
// waits for it.
type stream struct {
	out io.Writer
	log *tail

	edition int // of the detail that was sent
	draft   struct{ number, text, thinking int }
	outputs map[string]string
}

// moment is a session's state at one time.
type moment struct {
	head    int     // the last record that goes with the rest
	detail  *detail // nil unless it has changed
	draft   draft
	outputs map[string]string
	ended   bool
	changed <-chan struct{}
}

func (h *hosted) moment(edition *int) moment {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.changed == nil {
		h.changed = make(chan struct{})
	}
	m := moment{head: h.head, draft: h.draft, outputs: maps.Clone(h.outputs), ended: h.ended, changed: h.changed}
	if h.agent == nil {
		m.head = math.MaxInt // also what a terminal has added
	}
	if *edition != h.edition {
		*edition, m.detail = h.edition, h.describe()
	}
	return m
}

// events follows a session until the client goes, or the session does.
func (s *server) events(w http.ResponseWriter, r *http.Request, h *hosted) error {
	after, err := strconv.Atoi(cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"), "0"))
	if err != nil || after < 0 {
		return invalid("Last-Event-ID and after take the id of an event, which is a number.")
	}
	select {
	case s.streams <- struct{}{}:
		defer func() { <-s.streams }()
	default:
		return refuse(http.StatusTooManyRequests, "too_many_streams", "The server has its limit of %d event streams open. Close one.", maxStreams)
	}
	file, err := os.Open(h.Log)
	if err != nil {
		return cannotOpen(err)
	}
	defer file.Close()
	c := &stream{out: w, log: newTail(file), edition: -1}
	if err := c.log.read(after, func(int, []byte) error { return nil }); err != nil {
		return err
	}
	if c.log.seq < after {
		return refuse(http.StatusConflict, "unknown_event", "The session has no event %d. Start again without an id.", after)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // for proxies
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for {
		m := h.moment(&c.edition)
		if c.catchUp(m) != nil || http.NewResponseController(w).Flush() != nil || m.ended {
			return nil // the response has begun, and the client will come back for the rest
		}
		select {
		case <-m.changed:
		case <-beat.C:
			fmt.Fprint(w, ":\n\n")
		case <-r.Context().Done():
			return nil
		}
	}
}

// catchUp sends the session last, so that a client which sees it idle has the whole run.
func (c *stream) catchUp(m moment) error {
	err := c.log.read(m.head, func(seq int, line []byte) error {
		_, err := fmt.Fprintf(c.out, "id: %d\nevent: record\ndata: %s\n\n", seq, line)
		return err
	})
	if c.log.seq <= m.head { // or else the draft is behind what has been sent
		err = cmp.Or(err, c.sendDraft(m.draft))
	}
	for call, text := range m.outputs {
		if c.outputs[call] != text {
			err = cmp.Or(err, c.send("output", map[string]string{"call_id": call, "text": text}))
		}
	}
	if c.outputs = m.outputs; m.detail != nil {
		err = cmp.Or(err, c.send("session", m.detail))
	}
	return err
}

// delta is more of a reply. With Reset, it takes the place of all earlier ones.
type delta struct {
	Reset    bool   `json:"reset,omitempty"`
	Thinking string `json:"thinking,omitempty"`
	Text     string `json:"text,omitempty"`
}

func (c *stream) sendDraft(d draft) error {
	var more delta
	sent := &c.draft
	if sent.number != d.number {
		more.Reset, sent.number, sent.text, sent.thinking = sent.text+sent.thinking > 0, d.number, 0, 0
	}
	more.Text, more.Thinking = string(d.text[sent.text:]), string(d.thinking[sent.thinking:])
	if sent.text, sent.thinking = len(d.text), len(d.thinking); more == (delta{}) {
		return nil
	}
	return c.send("delta", more)
}

func (c *stream) send(event string, data any) error {
	_, err := fmt.Fprintf(c.out, "event: %s\ndata: %s\n", event, jsonx.Line(data))
	return err
}

// tail reads a log that is still being written.
type tail struct {
	file   io.ReaderAt
	lines  *bufio.Reader
	offset int64 // of the first line that has not been read
	seq    int   // of the last record that has
}

func newTail(file io.ReaderAt) *tail { return &tail{file: file, lines: bufio.NewReader(nil)} }

// read hands each further record to take, up to the one numbered last, as JSON on
// one line. A line that is unfinished is left for the next time.
func (t *tail) read(last int, take func(seq int, line []byte) error) error {
	t.lines.Reset(io.NewSectionReader(t.file, t.offset, math.MaxInt64))
	for t.seq < last {
		line, err := t.lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		t.offset += int64(len(line))
		var compact bytes.Buffer
		seq := int(gjson.GetBytes(line, "seq").Int())
		if seq <= t.seq || json.Compact(&compact, line) != nil {
			continue // the header, a blank line, or what a crash has left
		}
		t.seq = seq
		if err := take(seq, compact.Bytes()); err != nil {
			return err
		}
	}
	return nil
}
