//go:build unix

package main

import (
	"cmp"
	"flag"
	"fmt"
	"html"
	"image/color"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"

	"rein/internal/demo"
)

var screenshotFile = flag.String("screenshot", "", "write the README's picture to this `file`")

// TestScreenshot plays the demo in the terminal front. scripts/screenshot keeps the picture.
func TestScreenshot(tt *testing.T) {
	t := newTrial(tt)
	d, err := demo.Start()
	t.must(err)
	defer d.Close()
	t.dir, t.env = d.Dir, slices.Concat(d.Env, []string{"COLORTERM=truecolor", "GORACE=atexit_sleep_ms=0"})
	s := tuiStart(t, "", "rein", "--settings", demo.Settings, demo.Prompt)
	s.idle("test.sh now prints")
	var picture string
	screen := s.until("a whole frame", func(string) bool {
		picture = screenshotSVG(s.screen)
		return true
	})
	s.press(tuiCtrl('d'))
	s.ends(0)

	t.must(d.Check())
	t.has(picture, "leap.sh", "400")
	t.lacks(screen, filepath.Base(filepath.Dir(d.Dir)))
	if *screenshotFile != "" && !t.Failed() {
		t.must(os.WriteFile(*screenshotFile, []byte(picture), 0o644))
	}
}

// The picture's geometry in pixels, and the terminal's theme.
const (
	screenshotCell, screenshotRow, screenshotMargin = 9, 19, 16
	screenshotInk, screenshotPaper                  = "#d8dee9", "#000000" // the emulator tells rein that it is black
)

var screenshotPalette = [8]string{"#5c6370", "#ef7a85", "#98c379", "#e5c07b", "#61afef", "#c678dd", "#56b6c2", screenshotInk}

// screenshotSVG draws a screen, with each run of empty rows as one.
func screenshotSVG(screen *vt.Emulator) string {
	var body strings.Builder
	top, wasEmpty := screenshotMargin, true
	for y := range screen.Height() {
		var row strings.Builder
		for x := 0; x < screen.Width(); {
			start, style, text := x, screen.CellAt(x, y).Style, ""
			for ; x < screen.Width() && screen.CellAt(x, y).Style.Equal(&style); x++ {
				text += screen.CellAt(x, y).Content
			}
			screenshotRun(&row, start, x, top, style, text)
		}
		if body.WriteString(row.String()); row.Len() > 0 || !wasEmpty {
			top += screenshotRow
		}
		wasEmpty = row.Len() == 0
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="560" viewBox="0 0 %d %d" font-size="15" `+
		`font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace">`+"\n"+
		`<rect width="100%%" height="100%%" rx="8" fill="%s"/>`+"\n%s</svg>\n",
		screen.Width()*screenshotCell+2*screenshotMargin, top+screenshotMargin, screenshotPaper, &body)
}

// screenshotRun draws the cells of one style. Each is placed, so that any font keeps the columns.
func screenshotRun(w *strings.Builder, from, to, top int, style uv.Style, text string) {
	left := screenshotMargin + from*screenshotCell
	if style.Bg != nil {
		fmt.Fprintf(w, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`+"\n", left, top, (to-from)*screenshotCell, screenshotRow, screenshotColor(style.Bg))
	}
	var places []string
	for _, r := range text {
		if r != ' ' {
			places = append(places, fmt.Sprint(left))
		}
		left += screenshotCell * ansi.StringWidth(string(r))
	}
	if places == nil {
		return
	}
	fmt.Fprintf(w, `<text x="%s" y="%d" fill="%s"`, strings.Join(places, " "), top+screenshotRow-5, cmp.Or(screenshotColor(style.Fg), screenshotInk))
	if style.Attrs&uv.AttrBold != 0 {
		w.WriteString(` font-weight="bold"`)
	}
	if style.Attrs&uv.AttrFaint != 0 {
		w.WriteString(` opacity=".6"`)
	}
	fmt.Fprintf(w, ">%s</text>\n", html.EscapeString(strings.ReplaceAll(text, " ", "")))
}

func screenshotColor(c color.Color) string {
	switch c := c.(type) {
	case nil:
		return ""
	case ansi.BasicColor:
		return screenshotPalette[c%8]
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}
