package file

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

// change puts New in place of the bytes from Start up to End.
type change = udiff.Edit

// apply makes changes that are in order and do not overlap.
func apply(text string, changes []change) string {
	var out strings.Builder
	out.Grow(len(text))
	at := 0
	for _, c := range changes {
		out.WriteString(text[at:c.Start])
		out.WriteString(c.New)
		at = c.End
	}
	out.WriteString(text[at:])
	return out.String()
}

// document is a text file at three levels. The model's strings are matched at
// the top one, and each change is carried down to the bytes.
type document struct {
	text    string // as the model sees it: every line ends in LF
	decoded string // with the line ends that it really has
	content []byte
	charset charset
	crlf    []int // the places in text of each LF that is really CRLF
}

func newDocument(content []byte, c charset) (*document, error) {
	decoded, err := c.decode(content)
	d := &document{text: toLF(decoded), decoded: decoded, content: content, charset: c}
	for at := 0; len(d.crlf) < len(decoded)-len(d.text); at += len("\r\n") {
		at += strings.Index(decoded[at:], "\r\n")
		d.crlf = append(d.crlf, at-len(d.crlf))
	}
	return d, err
}

func toLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// unnamed reports whether the file is in an encoding that nobody has named.
func (d *document) unnamed() bool { return d.charset.enc == nil && !utf8.Valid(d.content) }

var errUnnamed = errors.New("the file is not Unicode, so this change could damage it; first Read it with its encoding, such as encoding: \"gbk\"")

// replace returns the file's content with replacement in place of old, which
// is at each of the given places in the text.
func (d *document) replace(places []int, old, replacement string) ([]byte, error) {
	if d.unnamed() && !d.safeInAnyEncoding(places, old, replacement) {
		return nil, errUnnamed
	}
	within := []change{{End: len(old), New: replacement}}
	literal := strings.Contains(replacement, "\r\n") // the model chose its line ends
	if !literal && (d.crlf != nil || d.charset.enc != nil) {
		within = differences(old, replacement)
	}
	var changes []change
	lineEnds := lineEnds{document: d, next: -1}
	for _, at := range places {
		for _, c := range within {
			c.Start, c.End = at+c.Start, at+c.End
			if !literal && d.crlf != nil {
				c.New = lineEnds.fit(c)
			}
			changes = append(changes, change{Start: d.place(c.Start), End: d.place(c.End), New: c.New})
		}
	}
	return d.charset.splice(d.content, d.decoded, changes)
}

// safeInAnyEncoding reports whether ASCII is replaced by ASCII, and no match
// can begin inside a character. In GBK, GB18030, Big5 and Shift JIS, any byte
// from '0' up may be the tail of a character whose previous byte is not ASCII.
func (d *document) safeInAnyEncoding(places []int, old, replacement string) bool {
	notASCII := func(r rune) bool { return r >= utf8.RuneSelf }
	midCharacter := func(at int) bool { return at > 0 && d.text[at-1] >= utf8.RuneSelf && d.text[at] >= '0' }
	return !strings.ContainsFunc(old+replacement, notASCII) && !slices.ContainsFunc(places, midCharacter)
}

// place turns a place in text into one in decoded.
func (d *document) place(at int) int {
	before, _ := slices.BinarySearch(d.crlf, at)
	return at + before
}

// differences returns small changes that turn before into after, so that what
// the model merely repeated keeps its bytes.
func differences(before, after string) []change {
	changes := udiff.Lines(before, after)
	for i, c := range changes {
		old := before[c.Start:c.End]
		head := commonPrefix(old, c.New)
		for head > 0 && head < len(old) && !utf8.RuneStart(old[head]) {
			head--
		}
		tail := 0
		for tail < min(len(old), len(c.New))-head && old[len(old)-1-tail] == c.New[len(c.New)-1-tail] {
			tail++
		}
		for tail > 0 && !utf8.RuneStart(old[len(old)-tail]) {
			tail--
		}
		changes[i] = change{Start: c.Start + head, End: c.End - tail, New: c.New[head : len(c.New)-tail]}
	}
	return changes
}

// lineEnds chooses the line ends of new text, for changes that come in order.
type lineEnds struct {
	*document
	next int  // the place of the line end last looked up
	isCR bool // whether that one is CRLF
}

// fit returns a change's new text. Its line ends are those that it replaces,
// one for one, and beyond those, that of the line in which it ends.
func (l *lineEnds) fit(c change) string {
	var out strings.Builder
	at := c.Start
	for line := range strings.Lines(c.New) {
		body, ended := strings.CutSuffix(line, "\n")
		out.WriteString(body)
		if !ended {
			break
		}
		if l.seek(at); l.isCR {
			out.WriteByte('\r')
		}
		out.WriteByte('\n')
		at = min(l.next+1, c.End)
	}
	return out.String()
}

// seek finds how the line at a place ends. A last line with no end goes by the one before.
func (l *lineEnds) seek(at int) {
	if at <= l.next {
		return
	}
	end := at + strings.IndexByte(l.text[at:], '\n')
	if l.next = end; end < at {
		end, l.next = strings.LastIndexByte(l.text, '\n'), len(l.text)
	}
	_, l.isCR = slices.BinarySearch(l.crlf, end)
}
