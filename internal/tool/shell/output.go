package shell

import (
	"fmt"
	"strings"

	"rein/internal/clip"
)

// What the model gets of one command's output, in bytes.
const (
	wholeLimit = 30_000
	headSize   = 10_000
	tailSize   = 15_000
)

// output takes a command's output, of any size, in bounded memory.
type output struct {
	spills *spills
	head   []byte // all of it, up to wholeLimit
	tail   []byte // ends with the last tailSize bytes, once there is a spill
	size   int64
	spill  *spill
}

func (o *output) Write(p []byte) (int, error) {
	o.size += int64(len(p))
	if o.spill == nil {
		if o.head = append(o.head, p...); len(o.head) <= wholeLimit {
			return len(p), nil
		}
		o.spill = o.spills.create()
		o.spill.write(o.head)
		o.tail = append(o.tail, o.head[len(o.head)-tailSize:]...)
		return len(p), nil
	}
	o.spill.write(p)
	if len(o.tail) > 2*tailSize {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-tailSize:]...)
	}
	o.tail = append(o.tail, p[max(0, len(p)-tailSize):]...)
	return len(p), nil
}

// finish returns the text for the model.
func (o *output) finish() string {
	if o.spill == nil {
		return strings.TrimRight(string(o.head), "\n")
	}
	head, tail := clip.Head(string(o.head), headSize), clip.Tail(string(o.tail), tailSize)
	if i := strings.LastIndexByte(head, '\n'); i > headSize/2 {
		head = head[:i]
	}
	if i := strings.IndexByte(tail, '\n'); i < tailSize/2 {
		tail = tail[i+1:]
	}
	left := o.size - int64(len(head)+len(tail))
	return fmt.Sprintf("%s\n[%d bytes left out here. %s]\n%s", head, left, o.spill.close(), strings.TrimRight(tail, "\n"))
}

func (o *output) path() string {
	if o.spill == nil {
		return ""
	}
	return o.spill.path
}
