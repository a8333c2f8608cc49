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
	doc, err := html.Parse(&rationed{strings.NewReader(text), allocated() + maxTree})
	if err != nil {
		return "", fmt.Errorf("its HTML cannot be read: %w", err)
	}
	t := &trimmer{base: from}
	if t.trim(doc, 0, new(grid)); t.work > maxWork {
		return "", errSprawls
	}
	c := converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(),
		table.NewTablePlugin(table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal), table.WithNewlineBehavior(table.NewlineBehaviorPreserve))),
		converter.WithEscapeMode(converter.EscapeModeDisabled)) // a model reads it, and no renderer
	out, err := c.ConvertNode(doc, converter.WithContext(ctx))
	if t.title != "" {
		t.title = "Title: " + t.title + "\n\n"
	}
	return t.title + cmp.Or(string(out), "(The page has no text. It may need scripts to show any.)"), err
}
