package telemetry

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
)

func FuzzVariables(f *testing.F) {
	const valid = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	for _, seed := range []string{valid, valid + "-more", valid[:50], "00-" + strings.Repeat("0", 32) + valid[35:], "a=b, c=%2C+"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parent, sampled := traceParent(text)
		none := parent == spanID{}
		if none && (!sampled || text == valid) || !none && !strings.EqualFold(text[3:52], fmt.Sprintf("%x-%x", parent.trace, parent.id)) {
			t.Errorf("%q gives %x, sampled: %v", text, parent, sampled)
		}
		_, _ = pairs(text) // for panics
		if got, err := pairs("a=" + url.PathEscape(text)); err != nil || len(got) != 1 || got[0].value != text {
			t.Errorf("%q comes back as %q, %v", text, got, err)
		}
	})
}
