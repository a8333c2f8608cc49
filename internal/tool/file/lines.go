package file

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"rein/internal/clip"
)

const (
	// A number on every line would add about a fifth to the tokens of source
	// code. With one on every fifth, no line is more than two from a number.
	numberEvery = 5
	// numberMark ends a line's number. A tab could be taken for indentation.
	numberMark = "→"
	// endlessLine is the length at which the end of a line is no longer waited for.
	endlessLine = maxSize
)

// budget is how much one Read may show.
type budget struct {
	lines, bytes, lineBytes int
	large                   bool // allow_large has raised them already
}

// excerpt is a run of lines as the model is shown them.
type excerpt struct {
	text        []byte
	first, last int  // last is less than first if there is no such line
	more        bool // lines follow
	cut         bool // some line is not shown in full
	invalid     bool // some line is not UTF-8
}

// lineReader reads lines of any length in bounded memory.
type lineReader struct {
	*bufio.Reader
	line []byte
}

// next returns up to keep bytes of the next line, and its length, without its
// end. It gives up on a line that is longer than most.
func (r *lineReader) next(ctx context.Context, keep int, most int64) (head []byte, length int64, err error) {
	r.line = r.line[:0]
	for last := byte(0); ; { // of the chunk before
		chunk, err := r.ReadSlice('\n')
		r.line, length = append(r.line, chunk[:min(len(chunk), max(keep-len(r.line), 0))]...), length+int64(len(chunk))
		switch {
		case err == nil:
			if length--; bytes.HasSuffix(chunk, []byte("\r\n")) || len(chunk) == 1 && last == '\r' {
				length--
			}
			return r.line[:min(int64(len(r.line)), length)], length, nil
		case errors.Is(err, io.EOF) && length > 0:
			return r.line, length, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, 0, err
		case length > most || ctx.Err() != nil:
			return r.line, length, ctx.Err()
		}
		last = chunk[len(chunk)-1]
	}
}

// excerptOf shows text from line first on.
func excerptOf(ctx context.Context, text io.Reader, first int, b budget) (e excerpt, err error) {
	r := lineReader{Reader: bufio.NewReaderSize(text, 16<<10)}
	for e.first = first; e.last < first-1; e.last++ {
		if _, _, err := r.next(ctx, 0, 1<<62); errors.Is(err, io.EOF) {
			return e, nil
		} else if err != nil || e.last%4096 == 0 && ctx.Err() != nil {
			return e, errors.Join(err, ctx.Err())
		}
	}
	for {
		line, length, err := r.next(ctx, b.lineBytes+utf8.UTFMax, endlessLine)
		if errors.Is(err, io.EOF) {
			return e, nil
		} else if err != nil {
			return e, err
		}
		if shown := e.last - first + 1; shown == b.lines || shown > 0 && len(e.text)+len(line) > b.bytes {
			e.more = true
			return e, nil
		}
		if e.add(line, length, b.lineBytes); length > endlessLine {
			return e, nil
		}
	}
}

// add appends a line of the given length, of which head is the start.
func (e *excerpt) add(head []byte, length int64, most int) {
	if e.last++; e.last == e.first || e.last%numberEvery == 0 {
		e.text = append(strconv.AppendInt(e.text, int64(e.last), 10), numberMark...)
	}
	long := length > int64(most)
	if long {
		head, e.cut = []byte(clip.Head(string(head), most)), true
	}
	e.text, e.invalid = append(e.text, head...), e.invalid || !utf8.Valid(head)
	switch {
	case length > endlessLine:
		e.text = fmt.Appendf(e.text, "… [cut: this line goes on for over %d MiB, and was not read to its end]", endlessLine>>20)
	case long:
		e.text = fmt.Appendf(e.text, "… [cut: %d more bytes]", length-int64(len(head)))
	}
	e.text = append(e.text, '\n')
}
