package reduce

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"rein/internal/clip"
)

// longestLine is the most that is kept of one line, in bytes.
const longestLine = 8 << 10

// readLine returns the next line as a terminal would have left it, and whether
// it had to be shortened. The error is io.EOF only if there is no line. A line
// that repeats the last, as most of a runaway's do, shares its memory.
func readLine(in *bufio.Reader, last string) (text string, cut bool, err error) {
	var head, tail []byte
	size := 0
	for more := true; more; {
		var part []byte
		part, err = in.ReadSlice('\n')
		if more = errors.Is(err, bufio.ErrBufferFull); err != nil && !more && len(part) == 0 && size == 0 {
			return "", false, err
		}
		if !more {
			part = bytes.TrimRight(part, "\r\n")
		}
		if i := lastRedraw(part); i >= 0 {
			part, head, tail, size = part[i+1:], nil, nil, 0
		}
		if size += len(part); !more && size == len(part) && size <= longestLine {
			if string(part) != last {
				last = string(part)
			}
			return strip(last), false, nil
		}
		head = append(head, part[:min(len(part), longestLine-len(head))]...)
		tail = append(tail[max(0, len(tail)-longestLine):], part[max(0, len(part)-longestLine):]...)
	}
	if size <= longestLine {
		return strip(string(head)), false, nil
	}
	return shorten(strip(string(head)), strip(string(tail)), size, longestLine), true, nil
}

// lastRedraw returns the index of the last carriage return that has text after
// it, or -1. Progress bars start their line again with one.
func lastRedraw(line []byte) int {
	for {
		i := bytes.LastIndexByte(line, '\r')
		if i < 0 || strings.TrimSpace(strip(string(line[i+1:]))) != "" {
			return i
		}
		line = line[:i]
	}
}

// strip removes colour codes and other escape sequences.
func strip(s string) string {
	if strings.IndexByte(s, ansi.ESC) >= 0 {
		s = ansi.Strip(s)
	}
	if strings.IndexByte(s, '\r') >= 0 {
		s = strings.ReplaceAll(s, "\r", "")
	}
	return s
}

// shorten returns about limit bytes of a line of size bytes, which starts as
// head and ends as tail.
func shorten(head, tail string, size, limit int) string {
	head, tail = clip.Head(head, limit*2/3), clip.Tail(tail, limit/4)
	return fmt.Sprintf("%s[…%d bytes…]%s", head, size-len(head)-len(tail), tail)
}
