package file

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"rein/internal/clip"
	"rein/llm"
)

const (
	maxOutputBytes    = 4 << 10 // of one output of a cell
	maxNotebookImages = 8       // in one Read
	// maxNotebookObjects bounds the memory for cells and outputs, which an empty {} takes too.
	maxNotebookObjects = 500_000
	notebookIsJSON     = `[Edit matches a notebook's JSON. To see that, Read it with encoding: "utf-8".]`
)

func isNotebook(path string) bool { return strings.EqualFold(filepath.Ext(path), ".ipynb") }

// notebook is what is shown of Jupyter's format 4.
type notebook struct {
	Cells []struct {
		Type    string    `json:"cell_type"`
		Source  multiline `json:"source"`
		Outputs []output  `json:"outputs"`
	} `json:"cells"`
}

type output struct {
	Text multiline `json:"text"`
	Data struct {
		Plain    multiline `json:"text/plain"`
		Markdown multiline `json:"text/markdown"`
		HTML     multiline `json:"text/html"`
		PNG      multiline `json:"image/png"`
		JPEG     multiline `json:"image/jpeg"`
	} `json:"data"`
	ErrorName  string   `json:"ename"`
	ErrorValue string   `json:"evalue"`
	Traceback  []string `json:"traceback"`
}

// multiline is a string that may be stored as a list of its lines.
type multiline string

func (m *multiline) UnmarshalJSON(data []byte) error {
	var lines []string
	if json.Unmarshal(data, &lines) != nil {
		return json.Unmarshal(data, (*string)(m))
	}
	*m = multiline(strings.Join(lines, ""))
	return nil
}

// parseNotebook reports false for what is better shown as the text that it is.
func parseNotebook(text io.Reader) (n notebook, ok bool) {
	err := json.NewDecoder(text).Decode(&n)
	return n, err == nil && len(n.Cells) > 0
}

// figure is an image among the outputs, and the line that stands for it.
type figure struct {
	line   int
	base64 multiline
}

// render lays the cells out as lines of text.
func (n notebook) render() (text []byte, figures []figure) {
	lines := 0
	add := func(s string) {
		s = strings.TrimSuffix(s, "\n") + "\n"
		text, lines = append(text, s...), lines+strings.Count(s, "\n")
	}
	for i, cell := range n.Cells {
		add(fmt.Sprintf("[Cell %d: %s]\n%s", i+1, cell.Type, cell.Source))
		for _, out := range cell.Outputs {
			if picture := cmp.Or(out.Data.PNG, out.Data.JPEG); picture != "" {
				add("[Output: an image]")
				figures = append(figures, figure{lines, picture})
			} else {
				add("[Output]\n" + out.text())
			}
		}
	}
	return text, figures
}

func (o output) text() string {
	text := string(cmp.Or(o.Text, o.Data.Markdown, o.Data.Plain, o.Data.HTML))
	if o.ErrorName != "" {
		text = o.ErrorName + ": " + o.ErrorValue + "\n" + strings.Join(o.Traceback, "\n")
	}
	return clip.Ends(ansi.Strip(text), maxOutputBytes, "") // tracebacks are full of colour codes
}

// view pages through the rendered cells, with the images of the lines shown.
func (n notebook) view(ctx context.Context, offset int, b budget) (view, error) {
	text, figures := n.render()
	v, err := viewLines(ctx, bytes.NewReader(text), offset, b, text)
	if err != nil {
		return view{}, err
	}
	v.part.Unit = unitCells
	shown := 0
	for _, f := range figures {
		if f.line < v.part.First || f.line > v.part.Last {
			continue
		}
		if shown++; shown > maxNotebookImages {
			v.part.Last, v.part.End = f.line-1, false
			v.content = append(v.content, llm.Text(fmt.Sprintf("[For more images, set offset to %d.]", f.line)))
			break
		}
		v.content = append(v.content, f.blocks()...)
	}
	return v, nil
}

func (f figure) blocks() []llm.Block {
	var blocks []llm.Block
	data, err := base64.StdEncoding.DecodeString(string(f.base64))
	if err == nil {
		blocks, err = fitImage(data)
	}
	if err != nil {
		return []llm.Block{llm.Text(fmt.Sprintf("[The image of line %d cannot be shown: %v]", f.line, err))}
	}
	return append([]llm.Block{llm.Text(fmt.Sprintf("[The image of line %d:]", f.line))}, blocks...)
}
