package pdftext

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// onePage makes a PDF with a font F and a form X, which has no resources of its own.
func onePage(font, operators string) string {
	stream := func(dict, s string) string {
		return fmt.Sprintf("<<%s/Length %d>>\nstream\n%s\nendstream", dict, len(s), s)
	}
	body, table := "%PDF-1.4\n", ""
	for i, object := range []string{
		"<</Type/Catalog/Pages 2 0 R>>", "<</Type/Pages/Count 1/Kids[3 0 R]>>",
		"<</Type/Page/Contents 4 0 R/Resources<</Font<</F<<" + font + ">>>>/XObject<</X 5 0 R>>>>>>",
		stream("", operators), stream("/Subtype/Form", "BT /F 9 Tf <D6D0CEC4> Tj ET"),
	} {
		table += fmt.Sprintf("%010d 00000 n \n", len(body))
		body += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%sxref\n0 6\n0000000000 65535 f \n%strailer\n<</Size 6/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n", body, table, len(body))
}

const room = 100

func read(ctx context.Context, t *testing.T, content string) (Document, error) {
	path := filepath.Join(t.TempDir(), "a.pdf")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	return Read(ctx, file, Request{First: 1, Last: 2, MaxBytes: room})
}

func TestTextInEachKindOfFont(t *testing.T) {
	show := func(text string) string { return "BT /F 9 Tf " + text + " Tj ET" }
	for _, c := range []struct {
		encoding, operators, want string
		more                      int
	}{
		{"GBK-EUC-H", show("<D6D0CEC4>"), "中文", 0},
		{"UniGB-UTF16-H", show("<4E2D6587>"), "中文", 0},
		{"ETen-B5-H", show("<A4A4A4E5>"), "中文", 0},
		{"GB-EUC-H", "/X Do", "中文", 0},
		{"Identity-H", show("<04190C36>"), "", 0},
		{"WinAnsiEncoding", show("(" + strings.Repeat("a", room+7) + ")"), strings.Repeat("a", room), 7},
	} {
		doc, err := read(t.Context(), t, onePage("/Encoding/"+c.encoding, c.operators))
		if err != nil {
			t.Fatal(err)
		}
		if page := doc.Pages[0]; page.Text != c.want || page.More != c.more || (page.Err != "") != (c.want == "") {
			t.Errorf("%s: %+v", c.encoding, page)
		}
	}
}

// The parser may loop, so it is fuzzed as it is used, in a process of its own.
func FuzzRead(f *testing.F) {
	f.Add("/Encoding/GBK-EUC-H", `BT /F 9 Tf 1 0 0 1 5 5 Tm [(a)-300(b)]TJ 0 -9 Td (c) ' 1 2 (d) " ET /X Do`)
	f.Fuzz(func(t *testing.T, font, operators string) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		doc, err := read(ctx, t, onePage(font, operators))
		for _, page := range doc.Pages {
			const replacement = len("\uFFFD") // of each byte that is not UTF-8
			if err != nil || len(page.Text) > replacement*room {
				t.Errorf("%+v, %v", page, err)
			}
		}
	})
}
