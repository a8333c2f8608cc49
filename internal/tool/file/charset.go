package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"
)

// charset is how a file's bytes stand for text. In the zero value, they stand
// for themselves: UTF-8, or an encoding that nobody has named.
type charset struct {
	name string
	enc  encoding.Encoding
	bom  string
}

var byteOrderMarks = [...]struct{ mark, name string }{
	{"\xef\xbb\xbf", "utf-8"}, {"\xff\xfe", "utf-16le"}, {"\xfe\xff", "utf-16be"},
}

// utf32Mark begins like the mark of UTF-16. Such a file counts as binary.
const utf32Mark = "\xff\xfe\x00\x00"

// charsetOf goes by the file's byte order mark, else by the encoding named
// now, else by the one that it was last read in. Of a file that has changed
// since, only a legacy encoding is still believed, and not if it is UTF-8 now.
func charsetOf(o *opened, named string, known knowledge) (c charset, err error) {
	legacy := known.encoding != "" && !strings.HasPrefix(known.encoding, "utf-")
	if named == "" && (known.digest == o.digest || legacy && !utf8.Valid(o.content)) {
		named = known.encoding
	}
	for _, b := range byteOrderMarks {
		if bytes.HasPrefix(o.content, []byte(b.mark)) && !bytes.HasPrefix(o.content, []byte(utf32Mark)) {
			named, c.bom = b.name, b.mark
		}
	}
	if named == "" {
		return c, nil
	}
	if c.enc, err = htmlindex.Get(named); err != nil || c.enc == encoding.Replacement {
		return c, fmt.Errorf("the encoding %q is not known; some that are: gbk, gb18030, big5, shift_jis, euc-jp, euc-kr, windows-1251, windows-1252, utf-16le, utf-8", named)
	}
	c.name, err = htmlindex.Name(c.enc)
	return c, err
}

// text reads a file as UTF-8, without its byte order mark.
func (c charset) text(o *opened) io.Reader {
	if c.enc == nil {
		return o.reader(0)
	}
	return transform.NewReader(o.reader(len(c.bom)), c.enc.NewDecoder())
}

// decode returns the text of a file's whole content. What is not valid in a
// named encoding becomes U+FFFD.
func (c charset) decode(content []byte) (string, error) {
	if c.enc == nil {
		return string(content), nil
	}
	return c.enc.NewDecoder().String(string(content[len(c.bom):]))
}

// splice makes in content the changes that are meant for its decoded text.
// Every other byte is copied, because decoding and encoding again would change
// invalid bytes and the characters that have two codes.
func (c charset) splice(content []byte, text string, changes []change) ([]byte, error) {
	want := apply(text, changes)
	if c.enc == nil {
		return []byte(want), nil
	}
	out, rest := []byte(c.bom), content[len(c.bom):]
	decoder, scratch, at := c.enc.NewDecoder(), make([]byte, len(text)), 0
	// advance returns the bytes that decode to text[at:to]: a decoder stops where its room does.
	advance := func(to int) (passed []byte) {
		for n := 1; at < to && n > 0; {
			var wrote int
			wrote, n, _ = decoder.Transform(scratch[at:to], rest[len(passed):], true)
			passed, at = rest[:len(passed)+n], at+wrote
		}
		rest = rest[len(passed):]
		return passed
	}
	for _, ch := range changes {
		encoded, err := c.enc.NewEncoder().String(ch.New)
		if err != nil {
			return nil, fmt.Errorf("the file is in %s, which has no code for %q", c.name, c.missing(ch.New))
		}
		out = append(append(out, advance(ch.Start)...), encoded...)
		advance(ch.End)
	}
	out = append(out, rest...)
	if got, err := c.decode(out); err != nil || got != want {
		return nil, errors.New("in " + c.name + ", this change would alter the text next to it")
	}
	return out, nil
}

// missing returns the first character of text that the encoding lacks.
func (c charset) missing(text string) string {
	for _, r := range text {
		if _, err := c.enc.NewEncoder().String(string(r)); err != nil {
			return string(r)
		}
	}
	return ""
}

// isBinary goes by the rule that git has: a NUL near the start.
func (c charset) isBinary(content []byte) bool {
	return c.enc == nil && bytes.IndexByte(content[:min(len(content), headSize)], 0) >= 0
}
