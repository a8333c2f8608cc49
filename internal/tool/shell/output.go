package shell

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"rein/internal/clip"
	"rein/internal/cmdline"
	"rein/internal/reduce"
)

// What the model gets of one command's output, in bytes.
const (
	untouched  = 8 << 10 // up to this, all of it, as it is
	foldBudget = 20_000
	pageSize   = 26_000
	tailSize   = 3_000
	// troubleBudget is for lines about trouble, from the part that is not kept.
	troubleBudget = 6_000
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
	spills  *spills
	command string
	head    []byte // the first pageSize + tailSize bytes
	tail    []byte // ends with the last tailSize bytes
	size    int64
	spill   *spill // nil while head holds it all
	unkept  reduce.Sieve
}

func (o *output) Write(p []byte) (int, error) {
	if o.spill == nil && len(o.head)+len(p) > pageSize+tailSize {
		o.save()
	}
	if o.spill != nil {
		_, _ = o.unkept.Write(o.spill.write(p)) // it cannot fail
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
		if !cmdline.Parse(o.command).PrintsFiles() { // a file can be searched instead
			o.unkept.Budget = troubleBudget
		}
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

// style chooses how to shorten the output, if it needs shortening.
func (o *output) style() style {
	if o.size <= untouched {
		return paged
	}
	switch line := cmdline.Parse(o.command); {
	case line.PrintsFiles(), line.ShowsFiles() && o.spill == nil, line.ReadOnly() && o.size <= foldBudget:
		return paged
	case line.ReadOnly(), line.ShowsFiles():
		return listed
	default:
		return folded
	}
}

// finish returns the text for the model.
func (o *output) finish() string {
	s := o.style()
	if s == paged && o.spill == nil {
		return strings.TrimRight(string(o.head), "\n")
	}
	if s == paged {
		return o.page("")
	}
	trouble := o.unkept.Trouble()
	if trouble != "" {
		trouble = "[Lines about trouble in that part:]\n" + trouble + "\n[It ended:]"
	}
	if o.spill != nil && o.spill.err != nil {
		return o.page(trouble)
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
		return joinLines(text, fmt.Sprintf("[%s\nOf the %d bytes after that, only what follows was kept.]", where, o.size-o.spill.size), trouble, o.lastLines())
	case whole:
		return text
	default:
		return text + "\n[" + where + "]"
	}
}

// page returns the start and the very end, and between them where to read on, and a note.
func (o *output) page(note string) string {
	head := clip.Head(string(o.head), pageSize)
	if i := strings.LastIndexByte(head, '\n'); i > pageSize/2 {
		head = head[:i+1]
	}
	tail := o.lastLines()
	gap := fmt.Sprintf("[%d bytes left out, from line %d on. %s]", o.size-int64(len(head)+len(tail)), strings.Count(head, "\n")+1, o.spill.close())
	return joinLines(strings.TrimSuffix(head, "\n"), gap, note, tail)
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
