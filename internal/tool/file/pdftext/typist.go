package pdftext

import (
	"strings"
	"unicode/utf8"

	"github.com/ledongthuc/pdf"
)

// typist follows the operators that draw text. Many PDFs hold no spaces or
// line ends, only moves, and the parser's own plain text drops those.
type typist struct {
	text     strings.Builder
	font     pdf.TextEncoding
	y, lastY float64 // where the next text goes, and where the last went
	moved    bool    // since the last text
	last     string
	unmapped bool // some text was in a font that cannot be decoded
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
			if _, known := fonts[name]; !known {
				fonts[name] = decoderFor(resources.Key("Font").Key(name))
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
				t.run(form, resourcesOf(form, resources), depth+1)
			}
		}
	})
}

// resourcesOf returns a form's own resources or, if it has none, those around it.
func resourcesOf(form, around pdf.Value) pdf.Value {
	if own := form.Key("Resources"); !own.IsNull() {
		return own
	}
	return around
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
	if raw == "" {
		return
	}
	if t.font == nil {
		t.unmapped = true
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
