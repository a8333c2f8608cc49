package file

import (
	"encoding/json"
	"os"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"rein/internal/workspace"
)

// Preview returns what a Write or an Edit would change, for the user to judge,
// and the zero Detail for any other tool. Where the file cannot be read, or an
// Edit does not match it, the diff is from the call's own texts.
func Preview(ws *workspace.Workspace, tool string, input json.RawMessage) Detail {
	var in struct {
		editInput
		Content string `json:"content"`
	}
	if tool != "Write" && tool != "Edit" || json.Unmarshal(input, &in) != nil {
		return Detail{}
	}
	f := &files{ws: ws}
	path := judged(f.paths(in.Path))
	before, old, replacement := textOf(path), toLF(in.Old), toLF(in.New)
	if tool == "Write" {
		return f.preview(path, before, toLF(in.Content))
	}
	if old == "" || !strings.Contains(before, old) {
		return f.preview(path, old, replacement)
	}
	places, err := match(before, old, in.All)
	if err != nil || len(before)+len(places)*len(replacement) > maxDiffInput {
		return f.preview(path, old, replacement)
	}
	var after strings.Builder
	done := 0
	for _, at := range places {
		after.WriteString(before[done:at] + replacement)
		done = at + len(old)
	}
	return f.preview(path, before, after.String()+before[done:])
}

// preview is [files.describe] with no cut: nobody can approve what they cannot see.
func (f *files) preview(path, before, after string) Detail {
	d := f.describe(path, before, after)
	if !d.DiffCut {
		return d
	}
	edits := []udiff.Edit{{End: len(before), New: after}}
	if len(before)+len(after) <= maxDiffInput {
		edits = udiff.Lines(before, after)
	}
	diff, err := udiff.ToUnified(path, path, before, edits, udiff.DefaultContextLines)
	return Detail{Path: path, Diff: diff, DiffCut: err != nil}
}

// textOf returns a file's text with LF line ends, or "" if it has none.
func textOf(path string) string {
	o, err := open(path, os.O_RDONLY)
	if err != nil {
		return ""
	}
	defer o.Close()
	c, err := charsetOf(o, "", knowledge{})
	if err != nil || o.large || c.isBinary(o.content) {
		return ""
	}
	doc, err := newDocument(o.content, c)
	if err != nil {
		return ""
	}
	return doc.text
}
