package shell

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"rein/internal/clip"
	"rein/internal/reduce"
)

// What the model gets of one command's output, in bytes.
const (
	untouched  = 8 << 10 // up to this, all of it, as it is
	foldBudget = 20_000
	pageSize   = 26_000
	tailSize   = 3_000
)

// style is how long output is shortened.
type style int

const (
	folded style = iota // the log of some work
	listed              // the answer to a question, where names matter
	paged               // a file or a diff, where every line matters
)

// output takes a command's output, of any size, in bounded memory.
type output struct {
	spills *spills
	head   []byte // the first pageSize + tailSize bytes
	tail   []byte // ends with the last tailSize bytes
	size   int64
	spill  *spill // nil while head holds it all
}

func (o *output) Write(p []byte) (int, error) {
	if o.spill == nil && len(o.head)+len(p) > pageSize+tailSize {
		o.save()
	}
	if o.spill != nil {
		o.spill.write(p)
	}
	o.size += int64(len(p))
	o.head = append(o.head, p[:min(len(p), pageSize+tailSize-len(o.head))]...)
	if len(o.tail) > 2*tailSize {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-tailSize:]...)
	}
	o.tail = append(o.tail, p[max(0, len(p)-tailSize):]...)
	return len(p), nil
}

func (o *output) save() {
	if o.spill == nil {
		o.spill = o.spills.create()
		o.spill.write(o.head)
	}
}

// kept returns what is held of the output, with a line break for any gap in it.
func (o *output) kept() io.Reader {
	var start io.Reader = bytes.NewReader(o.head)
	size := int64(len(o.head))
	if o.spill != nil && o.spill.err == nil {
		start, size = io.NewSectionReader(o.spill.file, 0, o.spill.size), o.spill.size
	}
	if size == o.size {
		return start
	}
	return io.MultiReader(start, strings.NewReader("\n"), bytes.NewReader(o.tail))
}

// finish returns the text for the model.
func (o *output) finish(s style) string {
	if s == paged && o.spill == nil {
		return strings.TrimRight(string(o.head), "\n")
	}
	if s == paged || o.spill != nil && o.spill.err != nil {
		return o.page()
	}
	var all io.Reader = bytes.NewReader(o.head)
	if o.spill != nil {
		all = io.NewSectionReader(o.spill.file, 0, o.spill.size)
	}
	text, whole, err := reduce.Fold(all, reduce.Options{Budget: foldBudget, Listing: s == listed})
	o.save() // even if it is whole, since the colours are gone
	switch where := o.spill.close(); {
	case err != nil:
		return fmt.Sprintf("[The output cannot be read back: %v. It ended:]\n%s", err, o.lastLines())
	case o.spill.cut:
		return fmt.Sprintf("%s\n[%s\nOf the %d bytes after that, only this end was kept:]\n%s", text, where, o.size-o.spill.size, o.lastLines())
	case whole:
		return text
	default:
		return text + "\n[" + where + "]"
	}
}

// page returns the start and the very end, and says where to read on.
func (o *output) page() string {
	head := clip.Head(string(o.head), pageSize)
	if i := strings.LastIndexByte(head, '\n'); i > pageSize/2 {
		head = head[:i+1]
	}
	tail := o.lastLines()
	return fmt.Sprintf("%s\n[%d bytes left out, from line %d on. %s]\n%s",
		strings.TrimSuffix(head, "\n"), o.size-int64(len(head)+len(tail)), strings.Count(head, "\n")+1, o.spill.close(), tail)
}

func (o *output) lastLines() string {
	tail := strings.TrimRight(clip.Tail(string(o.tail), tailSize), "\n")
	if i := strings.IndexByte(tail, '\n'); i < tailSize/2 {
		tail = tail[i+1:]
	}
	return tail
}

func (o *output) path() string {
	if o.spill == nil {
		return ""
	}
	return o.spill.path
}
