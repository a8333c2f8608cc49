package main

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/image/bmp"

	"rein/llm/llmtest"
)

func filePNG(t *trial, picture image.Image) string {
	var out bytes.Buffer
	t.must((&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&out, picture))
	return out.String()
}

func filePNGBase64(t *trial) string {
	return base64.StdEncoding.EncodeToString([]byte(filePNG(t, image.NewGray(image.Rect(0, 0, 2, 2)))))
}

func fileImageOf(t *trial, r llmtest.Result, mediaType string) image.Image {
	t.Helper()
	if len(r.Media) != 1 {
		t.Fatalf("%d images: %s", len(r.Media), r.Text)
	}
	picture, format, err := image.Decode(bytes.NewReader(r.Media[0].Data))
	t.must(err)
	equal(t, r.Media[0].MediaType, mediaType)
	equal(t, "image/"+format, mediaType)
	equal(t, base64.StdEncoding.EncodedLen(len(r.Media[0].Data)) <= 5_000_000, true)
	return picture
}

func TestFileImageIsScaled(tt *testing.T) {
	t := newTrial(tt)
	stripes := image.NewGray(image.Rect(0, 0, 9000, 90))
	for i := range stripes.Pix {
		stripes.Pix[i] = byte(i % 2 * 255)
	}
	t.put("wide.png", filePNG(t, stripes))
	noise := image.NewRGBA(image.Rect(0, 0, 1150, 1100))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	t.put("heavy.png", filePNG(t, noise))

	r := fileTry(t, fileRead("wide.png"), fileRead("heavy.png"))
	wide := fileImageOf(t, r[0], "image/png")
	equal(t, wide.Bounds().Size(), image.Pt(2000, 19))
	t.has(r[0].Text, "9000×90")
	if grey, _, _, _ := wide.At(777, 9).RGBA(); grey < 0x7000 || grey > 0x9000 {
		t.Errorf("fine stripes became %#x, not grey", grey)
	}
	equal(t, fileImageOf(t, r[1], "image/jpeg").Bounds(), noise.Bounds())
}

func TestFileImageKinds(tt *testing.T) {
	t := newTrial(tt)
	dot := image.NewGray(image.Rect(0, 0, 3, 3))
	var bitmap bytes.Buffer
	t.must(bmp.Encode(&bitmap, dot))
	small := filePNG(t, dot)
	t.put("misnamed.jpg", small)
	t.put("a.bmp", bitmap.String())
	t.put("a.webp", "RIFF\x1a\x00\x00\x00WEBPVP8L\x0d\x00\x00\x00\x2f\x00\x00\x00\x10\x07\x10\x11\x11\x88\x88\xfe\x07\x00")
	t.put("torn.png", small[:len(small)-20])
	t.put("bomb.gif", "GIF89a\xff\xff\xff\xff\x00\x00\x00")
	r := fileTry(t, fileRead("misnamed.jpg"), fileRead("a.bmp"), fileRead("a.webp"), fileRead("torn.png"), fileRead("bomb.gif"))
	fileImageOf(t, r[0], "image/png")
	equal(t, string(r[0].Media[0].Data), small)
	fileImageOf(t, r[1], "image/png")
	fileImageOf(t, r[2], "image/webp")
	fileRefused(t, r[3], "cannot be shown")
	fileRefused(t, r[4], "65535×65535")
}

// filePDF lays out objects, numbered from 1, of which the first is the catalog.
func filePDF(objects ...string) string {
	body, table := "%PDF-2.0\n", ""
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(body))
		body += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	size := len(objects) + 1
	return fmt.Sprintf("%sxref\n0 %d\n0000000000 65535 f \n%strailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n", body, size, table, size, len(body))
}

// filePDFOf makes a PDF with one page for each stream of operators.
func filePDFOf(streams ...string) string {
	objects, kids := []string{"<</Type/Catalog/Pages 2 0 R>>", ""}, ""
	for _, s := range streams {
		kids += fmt.Sprintf("%d 0 R ", len(objects)+1)
		objects = append(objects, fmt.Sprintf("<</Type/Page/Parent 2 0 R/Contents %d 0 R>>", len(objects)+2),
			fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(s), s))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]/Resources<</Font<</F<</Encoding/WinAnsiEncoding>>>>>>>>", len(streams), kids)
	return filePDF(objects...)
}

func filePDFPages(n int) string {
	streams := make([]string, n)
	for i := range streams {
		streams[i] = fmt.Sprintf("BT /F 9 Tf 0 700 Td [(W)20(ords)-300(of)]TJ 0 -12 Td (sheet %d.) Tj ET", i+1)
	}
	return filePDFOf(streams...)
}

func TestFilePDF(tt *testing.T) {
	t := newTrial(tt)
	t.put("short.pdf", filePDFPages(3))
	t.put("long.pdf", filePDFPages(30)+"\x00\x00padding")
	t.put("scan.pdf", filePDFOf("q Q"))
	r := fileTry(t, fileRead("short.pdf"), fileRead("short.pdf", "pages", "2"), fileRead("long.pdf"), fileRead("scan.pdf", "pages", "1-9"),
		fileRead("short.pdf", "pages", "4-"), fileRead("short.pdf", "pages", "3-1"))
	if len(r[0].Media) != 1 || string(r[0].Media[0].Data) != filePDFPages(3) {
		t.Errorf("the PDF was not sent as it is: %s", r[0].Text)
	}
	equal(t, r[1].Text, "[Page 2]\nWords of\nsheet 2.\n[Text only, of pages 2-2 of 3. For more, set pages to \"3-\".]")
	t.has(r[2].Text, "sheet 1.", "sheet 30.")
	t.has(r[3].Text, "No text")
	fileRefused(t, r[4], "ends at page 3")
	fileRefused(t, r[5], `"1-5"`)

	other := t.tryWith(append([]string{"--model", "deepseek-flash"}, fileFlags...), fileRead("short.pdf"))[0]
	t.has(other.Text, "sheet 3.")
	equal(t, len(other.Media), 0)
}

func TestFileDamagedPDF(tt *testing.T) {
	t := newTrial(tt)
	sound := filePDFPages(2)
	t.put("torn.pdf", sound[:len(sound)/2])
	t.put("shifted.pdf", strings.Replace(sound, "1 0 obj", "1 0 objection", 1))
	// The catalog is said to lie inside itself, which overflows the parser's stack.
	t.put("endless.pdf", "%PDF-1.5\n2 0 obj\n<</Type/XRef/Size 2/W[1 1 1]/Root 1 0 R/Length 6>>\nstream\n\x00\x00\x00\x02\x01\x00\nendstream\nendobj\nstartxref\n9\n%%EOF\n")
	r := fileTry(t, fileRead("torn.pdf"), fileRead("shifted.pdf"), fileRead("endless.pdf"))
	for i, says := range []string{"its end is missing", "damaged", "cannot be parsed within"} {
		fileRefused(t, r[i], says)
	}
}

func TestFileNotebookOfCountlessCellsIsShownAsJSON(tt *testing.T) {
	t := newTrial(tt)
	t.put("a.ipynb", `{"cells":[`+strings.Repeat("{},", 500_000)+"{}]}")
	t.has(fileTry(t, fileRead("a.ipynb"))[0].Text, `{"cells":[{},`)
}
