package pdftext

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/ledongthuc/pdf"

	"rein/internal/clip"
)

func parse(file *os.File, req Request) (doc Document, err error) {
	defer func() {
		if p := recover(); p != nil { // the parser's way to report a fault
			err = errors.New(clip.Line(fmt.Sprint(p), 200))
		}
	}()
	size, err := sizeWithoutPadding(file)
	if err != nil {
		return doc, err
	}
	r, err := pdf.NewReader(asVersion1{file}, size)
	if err != nil {
		return doc, errors.New(clip.Line(err.Error(), 200))
	}
	if doc.Count, doc.Encrypted = r.NumPage(), !r.Trailer().Key("Encrypt").IsNull(); doc.Count < 1 {
		return doc, errors.New("it has no pages")
	}
	for n, used := req.First, 0; n <= min(req.Last, doc.Count); n++ {
		const heading = 64 // room for what the caller says of each page
		page := readPage(r, n)
		if used += heading + len(page.Text) + len(page.Err); used > req.MaxBytes && n > req.First {
			break
		}
		doc.Pages = append(doc.Pages, page)
	}
	return doc, nil
}

// sizeWithoutPadding leaves out what follows the end marker. Viewers allow a
// kilobyte of that, and the parser none.
func sizeWithoutPadding(file *os.File) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	tail := make([]byte, min(info.Size(), 1024))
	start := info.Size() - int64(len(tail))
	if _, err := file.ReadAt(tail, start); err != nil {
		return 0, err
	}
	const marker = "%%EOF"
	i := bytes.LastIndex(tail, []byte(marker))
	if i < 0 {
		return 0, errors.New("its end is missing")
	}
	return start + int64(i+len(marker)), nil
}

// asVersion1 gets PDF 2.0 past the parser's check of the header. What is read
// here has the same syntax in both.
type asVersion1 struct{ io.ReaderAt }

func (r asVersion1) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.ReaderAt.ReadAt(p, offset)
	if offset == 0 {
		copy(p[:n], "%PDF-1.7\n")
	}
	return n, err
}

func readPage(r *pdf.Reader, n int) (page Page) {
	var t typist
	defer func() {
		if p := recover(); p != nil {
			page.Err = clip.Line(fmt.Sprint(p), 200)
		}
		page.Text = strings.TrimSpace(t.text.String())
	}()
	if p := r.Page(n); p.V.IsNull() {
		page.Err = "the page is missing"
	} else if contents := p.V.Key("Contents"); !contents.IsNull() {
		t.run(contents, p.Resources(), 0)
	}
	return page
}

// typist follows the operators that draw text. Many PDFs hold no spaces or
// line ends, only moves, and the parser's own plain text drops those.
type typist struct {
	text     strings.Builder
	font     pdf.TextEncoding
	y, lastY float64 // where the next text goes, and where the last went
	moved    bool    // since the last text
	last     string
}

func (t *typist) run(stream, resources pdf.Value, depth int) {
	const maxDepth = 4 // of forms within forms
	fonts := map[string]pdf.TextEncoding{}
	pdf.Interpret(stream, func(stack *pdf.Stack, op string) {
		args := make([]pdf.Value, max(stack.Len(), 6))
		for stack.Len() > 0 {
			i := stack.Len() - 1
			args[i] = stack.Pop()
		}
		switch op {
		case "Tf":
			name := args[0].Name()
			if fonts[name] == nil {
				fonts[name] = (&pdf.Font{V: resources.Key("Font").Key(name)}).Encoder()
			}
			t.font = fonts[name]
		case "BT":
			t.y, t.moved = 0, true
		case "Td", "TD":
			t.y, t.moved = t.y+args[1].Float64(), true
		case "Tm":
			t.y, t.moved = args[5].Float64(), true
		case "T*", "'", `"`: // the last two also show their last operand
			t.y--
			t.show(args[0].RawString() + args[2].RawString())
		case "Tj":
			t.show(args[0].RawString())
		case "TJ":
			t.showSpaced(args[0])
		case "Do":
			if form := resources.Key("XObject").Key(args[0].Name()); form.Key("Subtype").Name() == "Form" && depth < maxDepth {
				t.run(form, form.Key("Resources"), depth+1)
			}
		}
	})
}

// showSpaced shows strings with the gaps between them, which are in
// thousandths of the font's size, and negative.
func (t *typist) showSpaced(items pdf.Value) {
	const wordGap = -150
	for i := range items.Len() {
		if item := items.Index(i); item.Kind() == pdf.String {
			t.show(item.RawString())
		} else if item.Float64() < wordGap {
			t.space()
		}
	}
}

func (t *typist) show(raw string) {
	if raw == "" || t.font == nil {
		return
	}
	text := t.font.Decode(raw)
	switch {
	case t.y != t.lastY:
		t.text.WriteByte('\n')
	case t.moved && max(utf8.RuneCountInString(t.last), utf8.RuneCountInString(text)) > 1: // some PDFs place each letter
		t.space()
	}
	t.text.WriteString(text)
	t.last, t.lastY, t.moved = text, t.y, false
}

func (t *typist) space() {
	if !strings.HasSuffix(t.text.String(), " ") {
		t.text.WriteByte(' ')
	}
}
