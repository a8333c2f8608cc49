package regex

import (
	"cmp"
	"encoding/binary"
	"slices"
	"unicode"
	"unicode/utf8"
)

// automaton remembers what [Matcher.advance] has worked out, so that a
// character costs one look-up in a table. It is built as the text demands.
type automaton struct {
	// table has a row for each state, and there a column for each ASCII
	// character and for each class of the others. A cell holds the offset of the
	// next state's row, or unknown, or matched.
	table  []int32
	states []state
	rows   map[string]int32
	held   int // threads in all states
	// columns holds each character's class, or 0; classes are told apart by the
	// instructions that accept them.
	columns []uint8
	classes map[string]uint8
	// current is the row that Feed goes on from.
	current int32
	scratch []thread
}

// state is all that matters of the text read so far.
type state struct {
	threads []thread
	before  rune // the kind of the last character
}

const (
	rowSize = 256
	unknown = 0
	matched = -1
	initial = rowSize // row 0 is left unused, for its offset to mean unknown

	// Past either of these, the automaton starts afresh.
	maxStates  = 2048
	maxThreads = 1 << 17
)

func (m *Matcher) forget() {
	m.table, m.states = append(m.table[:0], make([]int32, rowSize)...), append(m.states[:0], state{})
	m.rows, m.held = map[string]int32{}, 0
	m.current = m.row(nil, edge)
}

// first returns where the first match to end in text ends, or -1. A text that
// ends in a line end has no further line.
func (m *Matcher) first(text []byte) int {
	m.Reset()
	at := m.Feed(text)
	if at < 0 && len(text) > 0 && (m.multiline || text[len(text)-1] != '\n') && m.Finish() {
		return len(text)
	}
	return at
}

// Reset starts a text that is too long to hold, and comes through Feed.
func (m *Matcher) Reset() { m.current = initial }

// Feed reads on, and returns the offset in piece at which a match ends, or -1.
// Pieces must not be cut inside a character or a CRLF.
func (m *Matcher) Feed(piece []byte) int {
	row := m.current
	for i := 0; ; {
		if row, i = skim(m.table, row, piece, i); i == len(piece) {
			m.current = row
			return -1
		}
		r, size := m.decode(piece[i:])
		column := m.column(r)
		next := m.table[int(row)+column]
		if next == unknown {
			if m.ctx.Err() != nil {
				return -1
			}
			next = m.learn(row, column, r)
		}
		if next == matched {
			return i
		}
		row, i = next, i+size
	}
}

// skim is the inner loop. It follows the table for as long as that is all it takes.
func skim(table []int32, row int32, text []byte, i int) (int32, int) {
	for ; i < len(text) && text[i] < utf8.RuneSelf; i++ {
		next := table[text[i]:][uint32(row)] // the column first: it need not wait for the last look-up
		if next <= unknown {
			break
		}
		row = next
	}
	return row, i
}

// Finish reports whether a match ends with the text that was fed.
func (m *Matcher) Finish() bool { return m.learn(m.current, noColumn, edge) == matched }

// noColumn is the column of characters whose steps are not remembered.
const noColumn = rowSize - 1

// column returns the column for r. A CR is kept out of its own, so that skim
// stops at one.
func (m *Matcher) column(r rune) int {
	if r < utf8.RuneSelf && r != '\r' {
		return int(r)
	}
	if int(r) >= len(m.columns) || m.columns[r] == 0 {
		m.classify(r)
	}
	return int(m.columns[r])
}

func (m *Matcher) classify(r rune) {
	if m.classes == nil {
		m.classes = map[string]uint8{}
	}
	if int(r) >= len(m.columns) {
		m.columns = append(m.columns, make([]uint8, min(2*int(r), unicode.MaxRune)+1-len(m.columns))...)
	}
	key := []byte{byte(kindOf(r))}
	for pc := range m.prog.Inst {
		if m.prog.Inst[pc].MatchRune(r) {
			key = binary.AppendUvarint(key, uint64(pc))
		}
	}
	column, ok := m.classes[string(key)]
	if !ok {
		if column = uint8(utf8.RuneSelf + len(m.classes)); column != noColumn {
			m.classes[string(key)] = column
		}
	}
	m.columns[r] = column
}

// learn works out where r leads from a row, and notes it in the column.
func (m *Matcher) learn(row int32, column int, r rune) (next int32) {
	from := m.states[row/rowSize]
	if len(m.states) >= maxStates || m.held >= maxThreads {
		m.forget()
		row = m.row(from.threads, from.before)
	}
	if r == '\n' && !m.multiline {
		r = edge
	}
	var start int
	m.scratch, start = m.advance(from.threads, from.before, r, m.scratch[:0])
	switch {
	case start >= 0:
		next = matched
	case r == edge:
		next = initial
	default:
		next = m.row(m.scratch, kindOf(r))
	}
	if column != noColumn {
		m.table[int(row)+column] = next
	}
	return next
}

// row returns the row of a state, and adds one if the state is new. Every state
// has a thread at the pattern's start, since a match may begin anywhere.
func (m *Matcher) row(threads []thread, before rune) int32 {
	threads = append(slices.Clip(threads), thread{pc: uint32(m.prog.Start)})
	slices.SortFunc(threads, func(a, b thread) int { return cmp.Compare(a.pc, b.pc) })
	threads = slices.Compact(threads)
	key := []byte{byte(before)}
	for _, t := range threads {
		key = binary.AppendUvarint(key, uint64(t.pc))
	}
	row, ok := m.rows[string(key)]
	if !ok {
		row = int32(len(m.table))
		m.table, m.states = append(m.table, make([]int32, rowSize)...), append(m.states, state{threads, before})
		m.rows[string(key)] = row
		m.held += len(threads)
	}
	return row
}
