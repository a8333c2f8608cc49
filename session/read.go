package session

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"slices"

	"rein/internal/jsonx"
	"rein/llm"
)

// Read yields the records of the log at path, less those that a rewind has left
// behind. It takes no lock, so it may follow a session that is running; an
// unfinished last line is left out.
func Read(path string) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer file.Close()
		r := newReader(file, path)
		if _, err := r.header(); err != nil {
			yield(nil, err)
			return
		}
		r.skip = abandoned(file)
		r.records(yield)
	}
}

// reader parses a log line by line.
type reader struct {
	lines        *bufio.Scanner
	path         string
	skip         []span
	wanted       func(line []byte) bool // if not nil, it picks the records to decode
	line         int
	offset       int64 // of the next line
	whole        int64 // where the last good line ends
	unterminated bool  // that line lacks its newline
}

func newReader(in io.Reader, path string) *reader {
	return &reader{lines: scanLines(in), path: path}
}

// scanLines gives each line with its newline, however long it is.
func scanLines(in io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(in)
	lines.Buffer(make([]byte, 16<<10), math.MaxInt)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := bytes.IndexByte(data, '\n') + 1
		if end == 0 && atEOF {
			end = len(data)
		}
		if end == 0 {
			return 0, nil, nil
		}
		return end, data[:end], nil
	})
	return lines
}

var (
	errNotJSON  = errors.New("not a JSON record")
	errUnwanted = errors.New("a record that was not asked for")
)

// next decodes the next line that is not blank into v.
func (r *reader) next(v interface{ valid() bool }) error {
	for r.lines.Scan() {
		line := r.lines.Bytes()
		r.line++
		r.offset += int64(len(line))
		switch text := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); {
		case len(text) == 0:
			continue
		case text[0] != '{' || text[len(text)-1] != '}':
			return errNotJSON
		case r.wanted != nil && !r.wanted(text):
			return errUnwanted
		case jsonx.Decode(text, v) != nil || !v.valid():
			return errNotJSON
		}
		if record, ok := v.(*Record); ok && record.Message != nil {
			record.Message.Content = tight(record.Message.Content)
		}
		r.whole, r.unterminated = r.offset, line[len(line)-1] != '\n'
		return nil
	}
	return cmp.Or(r.lines.Err(), io.EOF)
}

// tight returns blocks without the decoder's spare room, which is for ten of
// them and would be most of a history's memory.
func tight(blocks []llm.Block) []llm.Block {
	blocks = slices.Clone(blocks)
	for i := range blocks {
		blocks[i].Content = tight(blocks[i].Content)
	}
	return blocks
}

func (h *Header) valid() bool { return h.Type == "session" && h.Version >= 1 }

// valid reports whether r has all that its readers count on.
func (r *Record) valid() bool {
	if r.Epoch != nil {
		return r.Epoch.Prompt != nil && r.Message == nil && !slices.Contains(r.Epoch.Lead, nil)
	}
	return r.From == "" || r.Message != nil && (r.From != FromTool || len(r.Message.Content) > 0)
}

func (r *reader) header() (Header, error) {
	var h Header
	if err := r.next(&h); err != nil {
		return h, fmt.Errorf("%s does not start with a session header", r.path)
	}
	if h.Version > Version {
		return h, fmt.Errorf("%s has format %d, and this rein reads up to %d: upgrade rein to open it", r.path, h.Version, Version)
	}
	return h, nil
}

// records yields what follows the header. Damage at the very end is what a
// crash leaves, and is passed over; damage with records after it is not ours
// to guess about.
func (r *reader) records(yield func(*Record, error) bool) {
	damaged := 0
	for {
		record := new(Record)
		switch err := r.next(record); {
		case errors.Is(err, io.EOF):
			return
		case errors.Is(err, errNotJSON):
			if damaged == 0 {
				damaged = r.line
			}
		case err != nil:
			yield(nil, err)
			return
		case damaged > 0:
			yield(nil, fmt.Errorf("%s:%d is damaged: mend that line, or delete it and all after it to resume from there", r.path, damaged))
			return
		case !within(r.skip, record.Seq) && !yield(record, nil):
			return
		}
	}
}
