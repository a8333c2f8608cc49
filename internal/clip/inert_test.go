package clip

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzInertWriter(f *testing.F) {
	f.Add("plain 中文\t\n", uint8(0))
	f.Add("\x1b[2J\u009b31m\\\u202e\r\b\x7f\x9b\xe2\x80", uint8(1))
	f.Fuzz(func(t *testing.T, s string, size uint8) {
		inPieces := func(p []byte) []byte {
			var out bytes.Buffer
			w := InertWriter(&out)
			for piece := range slices.Chunk(append(p, '\n'), 1+int(size)) {
				if n, err := w.Write(piece); n != len(piece) || err != nil {
					t.Fatal(n, err)
				}
			}
			if !utf8.Valid(out.Bytes()) || bytes.ContainsFunc(out.Bytes(), acts) {
				t.Errorf("%q is live", &out)
			}
			return out.Bytes()
		}
		if got := string(inPieces([]byte(s))); Inert(s) == s && got != s+"\n" {
			t.Errorf("%q has become %q", s, got)
		}
		var back string
		s = strings.ToValidUTF8(s, "")
		encoded, _ := json.Marshal(s)
		if err := json.Unmarshal(inPieces(encoded), &back); err != nil || back != s {
			t.Errorf("as JSON, %q has become %q: %v", s, back, err)
		}
	})
}
