package search

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"rein/internal/tool/search/regex"
)

const (
	blockSize = 64 << 10
	// maxLine is the longest line that is held whole, and maxMultiline the
	// largest file that a multiline search takes.
	maxLine      = 4 << 20
	maxMultiline = 16 << 20
	// A NUL among this many first bytes makes a file binary, as it does for git.
	binaryProbe = 8000
)

var errBinary = errors.New("a binary file")

// scanner reads files for one goroutine, in blocks of whole lines. It must be closed.
type scanner struct {
	*regex.Matcher
	opener
	ctx       context.Context
	multiline bool

	file  io.Reader
	buf   []byte // read, and not yet searched
	ended bool
}

// visitor is given a file's text in order, as whole lines, and reports whether
// to go on. at is a place in a match, or -1 in lines that do not match.
type visitor func(lines []byte, at int) bool

// matches reports whether a file has a hit.
func (s *scanner) matches(path string) (found bool, err error) {
	err = s.blocks(path, func(block []byte) bool {
		found = s.Matches(block)
		return !found
	}, func(_ []byte, at int) bool {
		found = at >= 0
		return !found
	})
	return found, err
}

// count returns the number of hits in a file.
func (s *scanner) count(path string) (hits int, err error) {
	err = s.scan(path, func(_ []byte, at int) bool {
		if at >= 0 {
			hits++
		}
		return true
	})
	return hits, err
}

// scan takes a visitor through a file.
func (s *scanner) scan(path string, visit visitor) error {
	return s.blocks(path, func(block []byte) bool {
		done := 0
		for hit := range s.Hits(block) {
			if !visit(block[done:hit.Start], -1) || !visit(block[hit.Start:hit.End], hit.At-hit.Start) {
				return false
			}
			done = hit.End
		}
		return visit(block[done:], -1)
	}, visit)
}

// blocks hands a file to search, in order, until that returns false. A line too
// long for a block is searched on the way, and an excerpt goes to visitLong.
func (s *scanner) blocks(path string, search func(block []byte) bool, visitLong visitor) error {
	file, err := s.open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for err = s.begin(file); err == nil; err = s.fill() {
		switch {
		case s.ended:
			search(s.buf)
			return nil
		case s.multiline && len(s.buf) > maxMultiline:
			return fmt.Errorf("over the %d MiB that multiline takes", maxMultiline>>20)
		case s.multiline: // one block is all of the file
		case bytes.IndexByte(s.buf, '\n') >= 0:
			whole := bytes.LastIndexByte(s.buf, '\n') + 1
			if !search(s.buf[:whole]) {
				return nil
			}
			s.drop(whole)
		case len(s.buf) > maxLine:
			if excerpt, at, err := s.longLine(); err != nil || !visitLong(excerpt, at) {
				return err
			}
		}
	}
	return err
}

// begin reads the first block, and takes the file's byte order mark at its word.
func (s *scanner) begin(file io.Reader) error {
	s.file, s.buf, s.ended = file, s.buf[:0], false
	err := s.fill()
	if bytes.HasPrefix(s.buf, []byte("\uFEFF")) {
		s.drop(len("\uFEFF"))
	} else if bytes.HasPrefix(s.buf, []byte{0xFF, 0xFE}) || bytes.HasPrefix(s.buf, []byte{0xFE, 0xFF}) {
		s.file = transform.NewReader(io.MultiReader(bytes.NewReader(slices.Clone(s.buf)), file), unicode.BOMOverride(transform.Nop))
		s.buf, s.ended = s.buf[:0], false
		err = s.fill()
	}
	if bytes.IndexByte(s.buf[:min(len(s.buf), binaryProbe)], 0) >= 0 {
		return errBinary
	}
	return err
}

// fill reads on, to a block or to twice what is held, but only just past the limit.
func (s *scanner) fill() error {
	limit := maxLine
	if s.multiline {
		limit = maxMultiline
	}
	want := max(blockSize, min(2*len(s.buf), limit+1), len(s.buf))
	for s.buf = slices.Grow(s.buf, want-len(s.buf)); len(s.buf) < want && !s.ended; {
		n, err := s.file.Read(s.buf[len(s.buf):want])
		s.buf, s.ended = s.buf[:len(s.buf)+n], errors.Is(err, io.EOF)
		if err != nil && !s.ended {
			return err
		}
	}
	return s.ctx.Err()
}

func (s *scanner) drop(n int) { s.buf = s.buf[:copy(s.buf, s.buf[n:])] }

// longLine searches a line that is too long to hold, of which the buffer has
// the start. It returns enough of the line to show, and the match's place there.
func (s *scanner) longLine() (excerpt []byte, at int, err error) {
	const reach = 2 * maxColumns
	excerpt, at = slices.Clone(s.buf[:reach]), -1
	s.Reset()
	for fed := 0; err == nil; err = s.fill() {
		end := bytes.IndexByte(s.buf[fed:], '\n')
		last := end >= 0 || s.ended
		switch {
		case end >= 0:
			end += fed + 1
		case s.ended:
			end = len(s.buf)
		default: // what is held back can complete a character, and be shown after a match
			end = runeStart(s.buf, len(s.buf)-reach)
		}
		if at < 0 {
			found := s.Feed(s.buf[fed:end])
			if found < 0 && last && s.buf[end-1] != '\n' && s.Finish() {
				found = end - fed
			}
			if found >= 0 {
				from := max(0, fed+found-reach)
				line, _, _ := bytes.Cut(s.buf[from:min(len(s.buf), fed+found+reach)], []byte("\n"))
				excerpt, at = slices.Clone(line), fed+found-from
			}
		}
		if last {
			s.drop(end)
			break
		}
		s.drop(end - reach) // the rest can be shown before a match
		fed = reach
	}
	return append(excerpt, '\n'), at, err
}
