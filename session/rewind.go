package session

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// Rewound is the kind of record that takes the conversation back to just after
// the record whose Seq it holds. The records in between stay in the log, and
// readers pass over them, so a later rewind can return to any of them.
const Rewound Kind[int] = "rewind"

// Rewind takes the session at path, which must not be open, back to just after
// the record to. It returns where it was, to which another Rewind can return.
func Rewind(path string, to int) (from int, err error) {
	l, err := Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	if err := l.Replay(func(*Record) {}); err != nil {
		return 0, err
	}
	if from = l.seq; to < 0 || to > from {
		return 0, fmt.Errorf("session %s has no record %d", l.ID, to)
	}
	return from, l.Append(Rewound.New(to))
}

// span is the records after one Seq and before another.
type span struct{ after, before int }

// abandoned finds the records that rewinds have left behind. Only lines that
// may be a rewind are decoded, so this costs little more than reading the file.
func abandoned(file io.ReaderAt) (spans []span) {
	lines := bufio.NewScanner(io.NewSectionReader(file, 0, math.MaxInt64))
	lines.Buffer(make([]byte, 32<<10), math.MaxInt)
	for lines.Scan() { // the real reading, which comes next, reports any failure
		var r Record
		if !bytes.Contains(lines.Bytes(), []byte(`rewind"`)) || json.Unmarshal(lines.Bytes(), &r) != nil {
			continue
		}
		if to, ok := Rewound.Of(&r); ok {
			spans = append(spans, span{to, r.Seq})
		}
	}
	// A rewind counts only if no later one has left it behind.
	var live []span
	for _, s := range slices.Backward(spans) {
		if len(live) == 0 || s.before <= live[len(live)-1].after {
			live = append(live, s)
		}
	}
	return live
}

func within(spans []span, seq int) bool {
	return slices.ContainsFunc(spans, func(s span) bool { return s.after < seq && seq < s.before })
}
