package regex

import (
	"bytes"
	"context"
	"iter"
	"regexp/syntax"
	"unicode/utf8"
)

// Matcher applies a pattern, and grows quicker as it does. It is for one
// goroutine. Once its context has ended, its answers mean nothing.
type Matcher struct {
	*Pattern
	automaton
	ctx context.Context
	// seen holds, for each instruction, the last round that reached it.
	seen  []int
	round int
	// found holds where each needle is next, in the text being searched.
	found []int
}

// Matcher returns a matcher that gives up when ctx ends.
func (p *Pattern) Matcher(ctx context.Context) *Matcher {
	m := &Matcher{Pattern: p, ctx: ctx, seen: make([]int, len(p.prog.Inst)), found: make([]int, len(p.needles))}
	m.forget()
	return m
}

// Hit is a run of whole lines that a match touches, as offsets in a text. At is
// a place in the match, or at its end.
type Hit struct{ Start, At, End int }

// Hits yields the hits in text, in order. No two share a line.
func (m *Matcher) Hits(text []byte) iter.Seq[Hit] {
	return func(yield func(Hit) bool) {
		if m.multiline {
			m.spanningHits(text, yield)
		} else {
			m.lineHits(text, yield)
		}
	}
}

func (m *Matcher) lineHits(text []byte, yield func(Hit) bool) {
	m.forgetNeedles()
	for from := 0; from < len(text); {
		to := len(text)
		if m.needles != nil {
			at := m.nextNeedle(text, from)
			if at == len(text) {
				return
			}
			from, to = lineStart(text, at), lineEnd(text, at)
		}
		if at := m.first(text[from:to]); at >= 0 {
			at += from
			if to = lineEnd(text, at); !yield(Hit{lineStart(text, at), at, to}) {
				return
			}
		}
		from = to
	}
}

func (m *Matcher) spanningHits(text []byte, yield func(Hit) bool) {
	if m.firstSpanning(text) < 0 {
		return
	}
	var hit Hit
	for start, end := range m.Spans(text) {
		if start >= hit.End {
			if hit.End == len(text) || lineStart(text, start) == len(text) {
				break // past the last line
			}
			if hit.End > 0 && !yield(hit) {
				return
			}
			hit = Hit{lineStart(text, start), start, lineEnd(text, start)}
		}
		if end > hit.End {
			hit.End = lineEnd(text, end-1)
		}
	}
	if hit.End > 0 {
		yield(hit)
	}
}

// Matches reports whether text has a hit, more quickly than Hits can say where.
func (m *Matcher) Matches(text []byte) bool {
	if m.multiline {
		if end := m.firstSpanning(text); end < len(text) { // else it may be past the last line
			return end >= 0
		}
	}
	for range m.Hits(text) {
		return true
	}
	return false
}

// firstSpanning is first, after a look for the needles.
func (m *Matcher) firstSpanning(text []byte) int {
	if m.forgetNeedles(); m.needles != nil && m.nextNeedle(text, 0) == len(text) {
		return -1
	}
	return m.first(text)
}

func lineStart(text []byte, at int) int { return bytes.LastIndexByte(text[:at], '\n') + 1 }

func lineEnd(text []byte, at int) int {
	if n := bytes.IndexByte(text[at:], '\n'); n >= 0 {
		return at + n + 1
	}
	return len(text)
}

// thread is one way in which a match may be under way.
type thread struct {
	pc    uint32 // the instruction that it has come to
	start int
}

// Spans yields the start and end of each match, as package regexp would find
// them. Without Multiline, text is one line, less its end.
func (m *Matcher) Spans(text []byte) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for from, last := 0, -1; ; {
			start, end := m.span(text, from)
			if start < 0 || end > last && !yield(start, end) {
				return
			}
			if from, last = end, end; start == end {
				_, size := m.decode(text[end:])
				if from += size; size == 0 {
					return
				}
			}
		}
	}
}

// span finds the leftmost match at or after from by running all threads in
// step, in order of preference. It returns -1 if there is none.
func (m *Matcher) span(text []byte, from int) (start, end int) {
	before := edge
	if from > 0 {
		before, _ = utf8.DecodeLastRune(text[:from])
	}
	start, end = -1, -1
	var threads, next []thread
	for at := from; m.ctx.Err() == nil; {
		if start < 0 {
			threads = append(threads, thread{uint32(m.prog.Start), at})
		}
		r, size := m.decode(text[at:])
		var matched int
		if next, matched = m.advance(threads, before, r, next[:0]); matched >= 0 {
			start, end = matched, at
		}
		if r == edge || start >= 0 && len(next) == 0 {
			return start, end
		}
		threads, next, before, at = next, threads, r, at+size
	}
	return -1, -1
}

// advance appends to next the threads that get past the character r. If one
// completes a match just before r, matched is its start, and those after it are
// dropped; otherwise matched is -1.
func (m *Matcher) advance(threads []thread, before, r rune, next []thread) (_ []thread, matched int) {
	m.round++
	holds := syntax.EmptyOpContext(kindOf(before), kindOf(r))
	var follow func(pc uint32, start int) (matched bool)
	follow = func(pc uint32, start int) bool {
		if m.seen[pc] == m.round {
			return false
		}
		m.seen[pc] = m.round
		switch inst := &m.prog.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return true
		case syntax.InstAlt, syntax.InstAltMatch:
			return follow(inst.Out, start) || follow(inst.Arg, start)
		case syntax.InstCapture, syntax.InstNop:
			return follow(inst.Out, start)
		case syntax.InstEmptyWidth:
			return syntax.EmptyOp(inst.Arg)&^holds == 0 && follow(inst.Out, start)
		default:
			if inst.MatchRune(r) {
				next = append(next, thread{inst.Out, start})
			}
			return false
		}
	}
	for _, t := range threads {
		if follow(t.pc, t.start) {
			return next, t.start
		}
	}
	return next, -1
}
