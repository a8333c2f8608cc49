package session

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sort"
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
func abandoned(file io.ReaderAt) []span {
	r := newReader(io.NewSectionReader(file, 0, math.MaxInt64), "")
	r.wanted = func(line []byte) bool { return bytes.Contains(line, []byte(`"rewind"`)) }
	rewinds, _, _ := r.rest() // the real reading, which comes next, reports any failure
	return spansOf(rewinds)
}

// spansOf returns what the rewinds among records leave behind, the latest first.
func spansOf(records []*Record) (spans []span) {
	for _, r := range slices.Backward(records) {
		// A rewind counts only if no later one has left it behind.
		if to, ok := Rewound.Of(r); ok && (len(spans) == 0 || r.Seq <= spans[len(spans)-1].after) {
			spans = append(spans, span{to, r.Seq})
		}
	}
	return spans
}

func within(spans []span, seq int) bool {
	i := sort.Search(len(spans), func(i int) bool { return spans[i].after < seq })
	return i < len(spans) && seq < spans[i].before
}
