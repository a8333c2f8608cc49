package pdftext

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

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
		shown := clip.Head(page.Text, req.MaxBytes)
		page.Text, page.More = shown, len(page.Text)-len(shown)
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
		if t.unmapped && page.Err == "" {
			page.Err = "a font does not say which characters it draws; make an image of the page with a command"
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
