package web

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
)

func TestSmallPageCannotGrowWithoutBound(t *testing.T) {
	from := &url.URL{Scheme: "http", Host: "localhost"}
	var unclosed strings.Builder
	for i := range 400 {
		fmt.Fprintf(&unclosed, "<b id=%d>", i)
	}
	for name, page := range map[string]string{
		"links":  `<base href="/` + strings.Repeat("x", 50_000) + `/">` + strings.Repeat("<a href=a>a</a>", 2000),
		"bold":   "<p>" + unclosed.String() + strings.Repeat("<p>a", 20_000),
		"quotes": strings.Repeat("<blockquote>", 400) + strings.Repeat("a<br>", 2000),
		"table":  "<table><tr>" + strings.Repeat("<th>a", 3000) + strings.Repeat("<tr><td>a", 3000),
	} {
		before := allocated()
		if text, err := markdown(t.Context(), page, from); !errors.Is(err, errSprawls) || allocated()-before > 2*maxTree {
			t.Errorf("%s: %d bytes became %d, and took %d: %v", name, len(page), len(text), allocated()-before, err)
		}
	}
	long := strings.Repeat(`<ul><li><a href="/a">a</a><ul><li>b</ul></ul><table><tr><th>k<th>v<tr><td>1<td>2</table>`, 2000)
	if _, err := markdown(t.Context(), long, from); err != nil {
		t.Error(err)
	}
}

func FuzzMarkdown(f *testing.F) {
	f.Add(`<title>T</title><base href="/b/"><table><tr><td colspan=2 rowspan=3><a href="x">中</a><tr><th><ul><li><blockquote><pre>a`)
	f.Fuzz(func(t *testing.T, page string) {
		if text, err := markdown(t.Context(), page, &url.URL{Scheme: "https", Host: "a.test"}); err == nil && (text == "" || len(text) > maxWork) {
			t.Errorf("%d bytes of Markdown", len(text))
		}
	})
}
