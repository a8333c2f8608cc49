package web

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"rein/internal/config"
)

// render returns a body as text for the model or, if it is none, says where it is saved.
func (v *visit) render(ctx context.Context, res *http.Response, body []byte) (string, error) {
	declared := res.Header.Get("Content-Type")
	kind, _, _ := mime.ParseMediaType(cmp.Or(declared, http.DetectContentType(body))) // an odd one is no known kind
	isText := strings.HasPrefix(kind, "text/") || strings.HasSuffix(kind, "json") || strings.HasSuffix(kind, "xml")
	if !isText && !strings.HasPrefix(http.DetectContentType(body), "text/") {
		ending := map[string]string{"application/pdf": ".pdf", "image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp"}[kind]
		path := filepath.Join(v.SaveDir, fmt.Sprintf("web-%.6x%s", sha256.Sum256(body), ending))
		return fmt.Sprintf("It is not text: %d bytes, saved as %s. Read takes images and PDFs.", len(body), path), config.WritePrivate(path, body)
	}
	text, err := decode(body, declared)
	if err != nil || kind != "text/html" && kind != "application/xhtml+xml" {
		return text, err
	}
	return markdown(ctx, text, res.Request.URL)
}

// decode goes by the byte order mark, the header, or the page's own meta tag.
func decode(body []byte, contentType string) (string, error) {
	encoding, name, certain := charset.DetermineEncoding(body, contentType)
	// With none of them, the library guesses from the first kilobyte alone.
	if !certain && name == "windows-1252" && utf8.Valid(body) {
		return string(body), nil
	}
	text, err := io.ReadAll(encoding.NewDecoder().Reader(bytes.NewReader(body)))
	return strings.TrimPrefix(string(text), "\ufeff"), err
}

func markdown(ctx context.Context, text string, from *url.URL) (string, error) {
	doc, err := html.Parse(strings.NewReader(text))
	if err != nil {
		return "", fmt.Errorf("its HTML cannot be read: %w", err)
	}
	title := prepare(doc, from)
	c := converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(),
		table.NewTablePlugin(table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal), table.WithNewlineBehavior(table.NewlineBehaviorPreserve))),
		converter.WithEscapeMode(converter.EscapeModeDisabled)) // a model reads it, and no renderer
	out, err := c.ConvertNode(doc, converter.WithContext(ctx))
	if title != "" {
		title = "Title: " + title + "\n\n"
	}
	return title + cmp.Or(string(out), "(The page has no text. It may need scripts to show any.)"), err
}

// prepare makes links whole, takes out what would cost tokens and say nothing,
// and returns the title.
func prepare(doc *html.Node, from *url.URL) (title string) {
	var unwanted []*html.Node
	for n := range doc.Descendants() {
		switch {
		case n.Type != html.ElementNode:
		case n.Data == "svg" || n.Data == "template":
			unwanted = append(unwanted, n)
		case n.Data == "title" && n.Namespace == "" && title == "" && n.FirstChild != nil:
			title = strings.Join(strings.Fields(n.FirstChild.Data), " ")
		}
		// A span would have the converter fill in as many cells as the page cares to name.
		n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool { return (a.Key == "colspan" || a.Key == "rowspan") && len(a.Val) > 1 })
		for i, a := range n.Attr {
			if a.Key != "href" && a.Key != "src" {
				continue
			}
			link, err := from.Parse(strings.TrimSpace(a.Val))
			switch {
			case err != nil || link.Scheme == "data" || link.Scheme == "javascript":
				n.Attr[i].Val = ""
			case n.Data == "base":
				from = link
			case !strings.HasPrefix(a.Val, "#"):
				n.Attr[i].Val = link.String()
			}
		}
	}
	for _, n := range unwanted {
		n.Parent.RemoveChild(n)
	}
	return title
}
