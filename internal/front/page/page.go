// Package page has what rein's web pages share: a style sheet for light and
// dark, a script that draws messages, calls and diffs, and the frame that makes
// one file of them. There is nothing to build.
package page

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"strings"
)

var (
	// Style is the style sheet.
	//
	//go:embed page.css
	Style string
	// script is a JavaScript module. Whatever text it is given stays text.
	//
	//go:embed page.js
	script string
)

// Page is a document that needs no other file. The browser is told to load
// nothing for it, and to run no script and apply no style but those given here.
type Page struct {
	Title string // text
	Style string // goes after [Style]
	Body  string // HTML
	// Scripts are modules, which are joined into one after the shared one, less their
	// import lines. So each import must be on one line, and no two may declare
	// the same name. With none, the page has no script at all.
	Scripts []string
	// Data, if not nil, is there as JSON for the script's pageData().
	Data any
	// Parts is more data, of which the script's pagePart(i) parses one at a time.
	// A page opens far sooner with its bulk here than in Data.
	Parts []any
	// Connect lets the scripts make requests to the server that the page came from.
	Connect bool
}

// Write writes the document.
func (p Page) Write(w io.Writer) error {
	style, script := Style+p.Style, p.script()
	policy := "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src " + digest(style)
	if script != "" {
		policy += "; script-src " + digest(script)
	}
	if p.Connect {
		policy += "; connect-src 'self'"
	}
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, head, policy, html.EscapeString(p.Title), style, p.Body)
	if err := p.writeData(out); err != nil {
		return err
	}
	if script != "" {
		fmt.Fprintf(out, "<script type=\"module\">%s</script>\n", script)
	}
	return out.Flush()
}

// writeData relies on the encoder's escaping of < and >, so that no text can end
// an element or a comment. Comments are what a browser gets through quickest.
func (p Page) writeData(out *bufio.Writer) (err error) {
	encoder := json.NewEncoder(out)
	enclose := func(start string, value any, end string) {
		fmt.Fprint(out, start)
		err = cmp.Or(err, encoder.Encode(value))
		fmt.Fprint(out, end)
	}
	if p.Data != nil {
		enclose(`<script type="application/json" id="data">`, p.Data, "</script>\n")
	}
	if len(p.Parts) > 0 {
		fmt.Fprint(out, `<div id="parts" hidden>`)
		for _, part := range p.Parts {
			enclose("<!--", part, "-->")
		}
		fmt.Fprintln(out, "</div>")
	}
	return err
}

const head = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="%s">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<link rel="icon" href="data:,">
<title>%s</title>
<style>%s</style>
<body>
%s
`

func (p Page) script() string {
	if len(p.Scripts) == 0 {
		return ""
	}
	var joined strings.Builder
	for line := range strings.Lines(script + strings.Join(p.Scripts, "\n")) {
		if !strings.HasPrefix(line, "import ") {
			joined.WriteString(line)
		}
	}
	return joined.String()
}

// digest names an inline script or style in a policy. A browser reads CRLF as LF.
func digest(source string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(source, "\r\n", "\n")))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
