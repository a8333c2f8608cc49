package trace

import (
	_ "embed"
	"io"
	"slices"

	"rein/internal/clip"
	"rein/internal/front/page"
	"rein/internal/secret"
)

var (
	//go:embed trace.html
	body string
	//go:embed trace.css
	style string
	//go:embed charts.js
	chartsScript string
	//go:embed rows.js
	rowsScript string
	//go:embed trace.js
	mainScript string
)

// textBudget bounds the bytes of text in a page, so that any opens quickly.
const textBudget = 32 << 20

// WriteHTML writes the session whose log is at path as one page that needs no
// other file, without the keys or anything that has the shape of one. The keys
// are those of [rein/internal/telemetry.Keys].
func WriteHTML(w io.Writer, path string, keys []string) error {
	t, err := read(path)
	if err != nil {
		return err
	}
	for it := range t.Main.all {
		for i, f := range it.Input { // a password is known by the name before it
			it.Input[i].Value = secret.RedactNamed(f.Name, f.Value)
		}
	}
	texts := t.texts()
	for _, text := range texts {
		*text = secret.Redact(*text, keys)
	}
	if longest := fairShare(texts, textBudget); longest < textBudget {
		for _, text := range texts {
			*text = clip.Ends(*text, longest, "the session's log has all of it")
		}
	}
	parts := t.setDetailsApart()
	return page.Page{
		Title: "rein trace " + clip.Head(t.ID, 8), Style: style, Body: body, Data: t, Parts: parts,
		Scripts: []string{chartsScript, rowsScript, mainScript},
	}.Write(w)
}

// setDetailsApart returns the items' details, and tells each item where its own are.
func (t *trace) setDetailsApart() []any {
	parts := []any{details{}}
	for it := range t.Main.all {
		if it.Text != "" || it.Thinking != "" || it.Diff != "" || it.Input != nil {
			it.Part, parts = len(parts), append(parts, &it.details)
		}
		if it.Kind == callItem { // all of it is in the input
			it.Subject = clip.Head(it.Subject, 400)
		}
	}
	return parts
}

// texts returns every string in the trace that comes from a log.
func (t *trace) texts() []*string {
	texts := []*string{&t.ID, &t.Dir}
	for i := range t.Models {
		texts = append(texts, &t.Models[i])
	}
	for it := range t.Main.all {
		texts = append(texts, &it.Name, &it.Subject, &it.Text, &it.Thinking, &it.Diff)
		for i := range it.Input {
			texts = append(texts, &it.Input[i].Name, &it.Input[i].Value)
		}
	}
	return texts
}

// fairShare returns the length to which the longest texts must be cut for all
// to fit the budget, or the budget if they fit as they are.
func fairShare(texts []*string, budget int) int {
	lengths := make([]int, len(texts))
	for i, text := range texts {
		lengths[i] = len(*text)
	}
	slices.Sort(lengths)
	left := budget
	for i, length := range lengths {
		if share := left / (len(lengths) - i); length > share {
			const least = 200 // below which the mark of a cut is longer than what it saves
			return max(share, least)
		}
		left -= length
	}
	return budget
}
