package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"rein/agent"
	"rein/internal/clip"
	"rein/session"
)

type writeInput struct {
	Path    string `json:"file_path"`
	Content string `json:"content"`
}

type editInput struct {
	Path string `json:"file_path"`
	Old  string `json:"old_string"`
	New  string `json:"new_string"`
	All  bool   `json:"replace_all,omitempty"`
}

// Detail is what the result of a Write or an Edit says to people and programs.
type Detail struct {
	Path    string `json:"file_path"`
	Created bool   `json:"created,omitempty"`
	// Diff is a unified diff of the text, with LF line ends.
	Diff string `json:"diff"`
	// DiffCut says that Diff is only the start of it, or is left out.
	DiffCut bool `json:"diff_cut,omitempty"`
}

const (
	maxDiffInput = 4 << 20 // both versions together
	maxDiff      = 64 << 10
)

func (f *files) writeEffects(in writeInput) agent.Effects {
	return agent.Effects{Writes: f.paths(in.Path)}
}

// An Edit reads too: a failed match shows lines of the file.
func (f *files) editEffects(in editInput) agent.Effects {
	paths := f.paths(in.Path)
	return agent.Effects{Reads: paths, Writes: paths}
}

// target is a file that is about to change.
type target struct {
	*opened
	doc   *document
	known knowledge
}

// stale reports whether the model saw the file, and it has changed since.
func (t *target) stale() bool { return t.known.digest != "" && t.known.digest != t.digest }

// knownWhole reports whether the model knows all that the file holds.
func (t *target) knownWhole() bool {
	return !t.stale() && (t.known.whole || len(t.content) == 0)
}

func (f *files) openTarget(path string) (*target, error) {
	o, err := open(path, os.O_RDWR)
	if err != nil {
		return nil, err
	}
	t := &target{opened: o, known: f.seen.of(path)}
	c, err := charsetOf(o, "", t.known)
	switch {
	case err != nil:
	case o.large:
		err = fmt.Errorf("%s is larger than %d MiB; change it with a command", path, maxSize>>20)
	case c.isBinary(o.content):
		err = fmt.Errorf("%s is a binary file; change or remove it with a command", path)
	default:
		t.doc, err = newDocument(o.content, c)
	}
	if err != nil {
		return nil, errors.Join(err, o.Close())
	}
	return t, nil
}

func (f *files) write(_ context.Context, call *agent.Call, in writeInput) (agent.Result, error) {
	changing.Lock()
	defer changing.Unlock()
	path := judged(call.Effects.Writes)
	t, err := f.openTarget(path)
	if errors.Is(err, fs.ErrNotExist) {
		return f.create(path, in.Path, in.Content)
	} else if err != nil {
		return agent.Result{}, err
	}
	defer t.Close()

	text := in.Content
	if t.doc.charset.bom != "" {
		text = strings.TrimPrefix(text, "\uFEFF")
	}
	switch {
	case text == t.doc.text:
	case t.knownWhole() && len(t.content) > 0 && f.seen.justRead(path):
		return notChanged("you wrote this call before you saw what the file holds; look at that, then Write again")
	case t.knownWhole():
	case t.stale():
		return notChanged("the file has changed since you read it; Read it again")
	case t.doc.unnamed():
		return notChanged(errUnnamed)
	case t.known.digest == "":
		return notChanged("the file exists, and you have not Read it; do that first, or use Edit")
	default:
		return notChanged("you have seen only part of the file; Read the rest (with allow_large, if lines were cut), or use Edit")
	}
	content, err := t.doc.replace([]int{0}, t.doc.text, text)
	if err != nil {
		return notChanged(err)
	}
	return f.save(t, content, true, "Wrote "+f.ws.Rel(path)+".")
}

// An Edit needs no Read before it, and survives changes elsewhere in the file:
// by quoting the text that it replaces, the model shows that it knows that text
// as it is now. That does not hold for replace_all, which quotes it only once.
func (f *files) edit(_ context.Context, call *agent.Call, in editInput) (agent.Result, error) {
	changing.Lock()
	defer changing.Unlock()
	path := judged(call.Effects.Writes)
	t, err := f.openTarget(path)
	if errors.Is(err, fs.ErrNotExist) && in.Old == "" {
		return f.create(path, in.Path, in.New)
	} else if err != nil {
		return agent.Result{}, err
	}
	defer t.Close()

	old, places := toLF(in.Old), []int{0}
	switch {
	case in.Old == in.New:
		return notChanged("old_string and new_string are the same")
	case old == "" && t.doc.text != "":
		return notChanged("old_string is empty; to insert, put the text next to the place in both strings")
	case old != "":
		if places, err = match(t.doc.text, old, in.All); err != nil {
			return notChanged(t.explain(err))
		}
	}
	if len(places) > 1 && t.stale() {
		return notChanged("the file has changed since you read it; Read it again before you use replace_all")
	}
	if len(t.doc.text)+len(places)*(len(in.New)-len(old)) > maxSize {
		return notChanged(fmt.Sprintf("the file would be larger than %d MiB", maxSize>>20))
	}
	content, err := t.doc.replace(places, old, in.New)
	if err != nil {
		return notChanged(err)
	}
	said := fmt.Sprintf("Edited %s at line %d.", f.ws.Rel(path), lineAt(t.doc.text, places[0]))
	if len(places) > 1 {
		said = fmt.Sprintf("Edited %s in %d places.", f.ws.Rel(path), len(places))
	}
	if t.stale() {
		said += " It had also changed since you read it, and those changes are kept."
	}
	return f.save(t, content, t.knownWhole(), said)
}

// explain adds the likely reasons to a failed match.
func (t *target) explain(err error) string {
	text := err.Error()
	if t.stale() {
		text += "\n[The file has changed since you read it.]"
	}
	if t.doc.unnamed() {
		text += "\n" + notUnicode
	}
	if isNotebook(t.path) {
		text += "\n" + notebookIsJSON
	}
	return text
}

func notChanged(why any) (agent.Result, error) { return agent.Errorf("Not changed: %v", why), nil }

func (f *files) create(path, written, text string) (agent.Result, error) {
	if written != "" && os.IsPathSeparator(written[len(written)-1]) {
		return agent.Errorf("Not created: file_path ends in a slash, so it names a directory."), nil
	}
	content := []byte(text)
	if err := create(path, content); err != nil {
		return agent.Result{}, err
	}
	result := agent.Text("Created " + f.ws.Rel(path) + ".")
	detail := f.describe(path, "", toLF(text))
	detail.Created = true
	result.Detail, result.Records = detail, []*session.Record{sighted.New(sight{Path: path, Digest: digest(content), Whole: true})}
	return result, nil
}

// save gives the file its new content, all of which the model knows if whole is set.
func (f *files) save(t *target, content []byte, whole bool, said string) (agent.Result, error) {
	after, err := t.doc.charset.decode(content)
	if err != nil {
		return notChanged(err)
	}
	if bytes.Equal(content, t.content) {
		said = "The file already holds that text. Its line ends are kept; to change those, use a command."
	} else if err := f.backups.rewrite(t.opened, content); err != nil {
		return agent.Result{}, err
	}
	result := agent.Text(said)
	result.Detail = f.describe(t.path, t.doc.text, toLF(after))
	result.Records = []*session.Record{sighted.New(sight{Path: t.path, Digest: digest(content), Encoding: t.doc.charset.name, Whole: whole})}
	return result, nil
}

func (f *files) describe(path, before, after string) Detail {
	if len(before)+len(after) > maxDiffInput {
		return Detail{Path: path, DiffCut: true}
	}
	name := f.ws.Rel(path)
	// Not udiff.Unified, which ends the program on an error.
	diff, err := udiff.ToUnified(name, name, before, udiff.Lines(before, after), udiff.DefaultContextLines)
	return Detail{Path: path, Diff: clip.Head(diff, maxDiff), DiffCut: err != nil || len(diff) > maxDiff}
}
