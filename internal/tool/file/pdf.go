package file

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"rein/internal/clip"
	"rein/internal/tool/file/pdftext"
	"rein/llm"
)

// The most pages of a PDF that is sent as it is. Each costs as much as an image.
const (
	maxPDFPages   = 20
	largePDFPages = 100 // with allow_large
)

// viewPDF sends a small PDF as it is to a model that takes PDFs, and otherwise
// the text of its pages.
func viewPDF(ctx context.Context, o *opened, in readInput, b budget, takesPDFs bool) (view, error) {
	first, last, ok := pageRange(cmp.Or(in.Pages, "1-"))
	if !ok {
		return view{}, fmt.Errorf(`pages is %q; it must be a page or a range, such as "3", "1-5" or "20-"`, clip.Line(in.Pages, 40))
	}
	doc, err := pdftext.Read(ctx, o.File, pdftext.Request{First: first, Last: last, MaxBytes: b.bytes})
	if err != nil {
		return view{}, fmt.Errorf("%s cannot be read as a PDF, and may be damaged or locked: %w", o.path, err)
	}
	if first > doc.Count {
		return view{}, fmt.Errorf("pages starts at %d, but the PDF ends at page %d", first, doc.Count)
	}
	fits := o.info.Size() <= maxMediaBytes && (doc.Count <= maxPDFPages || in.AllowLarge && doc.Count <= largePDFPages)
	if takesPDFs && fits && !doc.Encrypted && in.Pages == "" {
		return mediaView(llm.Media("application/pdf", o.content)), nil
	}

	last = first + len(doc.Pages) - 1
	v := view{part: part{Unit: unitPage, First: first, Last: last, End: last == doc.Count}}
	var text strings.Builder
	for i, page := range doc.Pages {
		fmt.Fprintf(&text, "[Page %d]\n%s", first+i, page.Text)
		switch {
		case page.More > 0:
			v.part.CutAt = b.bytes
			fmt.Fprintf(&text, "… [cut: %d more bytes]", page.More)
		case page.Err != "":
			fmt.Fprintf(&text, "[Not all of this page can be read: %s]", page.Err)
		case page.Text == "":
			text.WriteString("[No text. To see a scan, make an image of it with a command.]")
		}
		text.WriteByte('\n')
	}
	fmt.Fprintf(&text, "[Text only, of pages %d-%d of %d.", first, last, doc.Count)
	if !v.part.End {
		fmt.Fprintf(&text, ` For more, set pages to "%d-".`, last+1)
	}
	v.content = []llm.Block{llm.Text(text.String() + "]")}
	return v, nil
}

// pageRange reads "3", "1-5" or "20-".
func pageRange(pages string) (first, last int, ok bool) {
	from, to, isRange := strings.Cut(strings.ReplaceAll(pages, " ", ""), "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.Atoi(from)
	last, lastErr := strconv.Atoi(cmp.Or(to, strconv.Itoa(math.MaxInt32)))
	return first, last, firstErr == nil && lastErr == nil && 1 <= first && first <= last
}
