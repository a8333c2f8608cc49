package session

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"time"
)

// History is a log as an account of all that happened. Unlike [Read], it has
// what a rewind has left behind, and what comes after damage.
type History struct {
	Header
	Records []*Record
	// Damaged counts the lines that are not records. An unfinished last line,
	// which a running or a crashed session has, is not among them.
	Damaged int

	rewound []span
}

// ReadHistory reads the log at path. If wanted is not nil, only the lines that
// it picks are decoded, which is most of the work.
func ReadHistory(path string, wanted func(line []byte) bool) (*History, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	h, r := new(History), newReader(file, path)
	if h.Header, err = r.header(); err != nil {
		return nil, err
	}
	r.wanted = wanted
	if h.Records, h.Damaged, err = r.rest(); err != nil {
		return nil, err
	}
	h.rewound = spansOf(h.Records)
	return h, nil
}

// Mentioning picks, for [ReadHistory], the lines whose type or author may be one
// of names. Those are among a record's first members.
func Mentioning(names ...string) func(line []byte) bool {
	var quoted [][]byte
	for _, name := range names {
		quoted = append(quoted, []byte(`"`+name+`"`))
	}
	return func(line []byte) bool {
		start, _, _ := bytes.Cut(line[:min(len(line), 160)], []byte(`":{"`)) // up to its message or its data
		return slices.ContainsFunc(quoted, func(name []byte) bool { return bytes.Contains(start, name) })
	}
}

// LeftBehind reports whether a rewind has taken r out of the conversation.
func (h *History) LeftBehind(r *Record) bool { return within(h.rewound, r.Seq) }

// Copied reports whether what was logged at this time may have come with a fork.
func (h *History) Copied(at time.Time) bool { return h.ForkedFrom != "" && !at.After(h.Time) }

// rest returns the records that are still to come, and how many lines before the last are damaged.
func (r *reader) rest() (records []*Record, damaged int, _ error) {
	for record, torn := new(Record), 0; ; {
		err := r.next(record)
		if errors.Is(err, io.EOF) {
			return records, damaged, nil
		}
		switch damaged, torn = damaged+torn, 0; {
		case err == nil:
			records, record = append(records, record), new(Record)
		case errors.Is(err, errNotJSON):
			torn, *record = 1, Record{}
		case !errors.Is(err, errUnwanted):
			return records, damaged, err
		}
	}
}
