package pdftext

import (
	"strings"

	"github.com/ledongthuc/pdf"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// cmaps tell, by a part of its name, the character encoding that one of PDF's
// predefined CMaps stands for. The parser would hand on most of them undecoded.
var cmaps = [...]struct{ part, encoding string }{
	{"-UCS2-", "utf-16be"}, {"-UTF16-", "utf-16be"}, {"GB-EUC-", "gb18030"}, {"GBpc-", "gb18030"}, {"GBK", "gb18030"},
	{"B5", "big5"}, {"-RKSJ-", "shift_jis"}, {"KSC", "euc-kr"},
}

// decoderFor returns nil for a font whose codes only number its glyphs.
func decoderFor(font pdf.Value) pdf.TextEncoding {
	name := font.Key("Encoding").Name()
	for _, c := range cmaps {
		if enc, err := htmlindex.Get(c.encoding); err == nil && strings.Contains(name, c.part) {
			return cmap{enc}
		}
	}
	if name == "Identity-V" || name == "Identity-H" && font.Key("ToUnicode").Kind() != pdf.Stream {
		return nil
	}
	return (&pdf.Font{V: font}).Encoder()
}

type cmap struct{ encoding.Encoding }

func (c cmap) Decode(raw string) string {
	text, _ := c.NewDecoder().String(raw) // what is invalid becomes U+FFFD
	return text
}
