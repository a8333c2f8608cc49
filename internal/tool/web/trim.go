package web

import (
	"errors"
	"io"
	"net/url"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

const (
	// maxWork bounds the bytes that the converter handles, which a small page can
	// multiply: it fills every row of a table up to the widest, and copies what is
	// in a quotation or a list, with each line indented, once for each around it.
	maxWork  = 8 * maxBody
	nodeWork = 32
	maxTree  = 40 * maxBody // bytes of memory; an ordinary page takes up to 25 times its size
)

var errSprawls = errors.New("its links, tables or nesting would take too much memory. Download it with a command instead")

// rationed feeds the parser until too much memory has been taken. The parser
// has no such limit, and makes every unclosed <b> anew in each later paragraph.
type rationed struct {
	text  io.Reader
	until uint64
}

func (r *rationed) Read(p []byte) (int, error) {
	if allocated() > r.until {
		return 0, errSprawls
	}
	return r.text.Read(p[:min(len(p), 256)])
}

// allocated counts all that the process has taken from the heap, freed or not.
func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// trimmer makes a page's links whole, and takes out what would cost tokens and say nothing.
type trimmer struct {
	base  *url.URL
	title string
	work  int // an estimate; the walk ends once it is past maxWork
}

// grid is the size of a table so far.
type grid struct{ rows, widest, across int }

// trim goes through n's children, which are in so many quotations and lists, and in the table g.
func (t *trimmer) trim(n *html.Node, depth int, g *grid) {
	for _, c := range slices.Collect(n.ChildNodes()) {
		if t.work > maxWork {
			return
		}
		size := len(c.Data) + t.attributes(c)
		t.work += nodeWork + (size+(1+strings.Count(c.Data, "\n"))*depth)*(1+depth)
		switch {
		case c.Type != html.ElementNode:
		case c.Data == "svg" || c.Data == "template":
			n.RemoveChild(c)
		case c.Data == "title" && t.title == "" && c.FirstChild != nil:
			t.title = strings.Join(strings.Fields(c.FirstChild.Data), " ")
		case c.Data == "blockquote" || c.Data == "li":
			t.trim(c, depth+1, g)
		case c.Data == "table":
			own := new(grid)
			t.trim(c, depth, own)
			t.work += own.rows * own.widest * nodeWork * (1 + depth)
		default:
			g.count(c)
			t.trim(c, depth, g)
		}
	}
}

func (g *grid) count(n *html.Node) {
	switch n.Data {
	case "tr":
		g.rows, g.across = g.rows+1, 0
	case "td", "th":
		g.across += span(n, "colspan") * span(n, "rowspan") // what it pushes aside below, at most
		g.widest = max(g.widest, g.across)
	}
}

func span(cell *html.Node, key string) int {
	for _, a := range cell.Attr {
		if n, err := strconv.Atoi(a.Val); a.Key == key && err == nil {
			return max(n, 1)
		}
	}
	return 1
}

// attributes mends those of n, and returns their size.
func (t *trimmer) attributes(n *html.Node) (size int) {
	// A span would have the converter fill in as many cells as the page cares to name.
	n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool { return (a.Key == "colspan" || a.Key == "rowspan") && len(a.Val) > 1 })
	for i, a := range n.Attr {
		if a.Key != "href" && a.Key != "src" {
			continue
		}
		link, err := t.base.Parse(strings.TrimSpace(a.Val))
		switch {
		case err != nil || link.Scheme == "data" || link.Scheme == "javascript":
			n.Attr[i].Val = ""
		case n.Data == "base":
			t.base = link
		case !strings.HasPrefix(a.Val, "#"):
			n.Attr[i].Val = link.String()
		}
		size += max(len(n.Attr[i].Val), len(t.base.Path))
	}
	return size
}
