package undo

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"rein/internal/workspace"
	"rein/internal/workspace/undo/tree"
)

// Diff writes, as a patch in git's form, what a session has changed and is not
// undone. What others changed meanwhile is not in it. Paths under base are
// relative to it. The text is not made safe for a terminal.
func (h *History) Diff(ctx context.Context, w io.Writer, session, base string) error {
	var changes []tree.Change
	for _, c := range slices.Backward(h.Checkpoints) {
		if c.Session == session && !c.Files.Undone {
			changes = append(changes, c.Files.steps...)
		}
	}
	chains := byPath(changes)
	for _, path := range slices.Sorted(maps.Keys(chains)) {
		name := path
		if workspace.Within(base, path) {
			name = tree.Relative(base, path)
		}
		for _, c := range chains[path] {
			if _, err := io.WriteString(w, h.patch(filepath.ToSlash(name), c.Before, c.After)); err != nil {
				return err
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

func (h *History) patch(name string, from, to tree.State) string {
	modeFrom, modeTo := gitMode(from), gitMode(to)
	if modeFrom != "" && modeTo != "" && from.Kind != to.Kind {
		return h.patch(name, from, tree.State{}) + h.patch(name, tree.State{}, to)
	}
	a, b := Quote("a/"+name), Quote("b/"+name)
	head := fmt.Sprintf("diff --git %s %s\n", a, b)
	switch {
	case modeFrom == modeTo && (modeFrom == "" || from.SameContent(to)):
		return "" // git has no words for it
	case modeFrom == "":
		head, a, from = head+"new file mode "+modeTo+"\n", "/dev/null", tree.State{}
	case modeTo == "":
		head, b, to = head+"deleted file mode "+modeFrom+"\n", "/dev/null", tree.State{}
	case modeFrom != modeTo:
		head += "old mode " + modeFrom + "\nnew mode " + modeTo + "\n"
	}
	if from.SameContent(to) {
		return head
	}
	before, okBefore := h.text(from)
	after, okAfter := h.text(to)
	if okBefore && okAfter {
		if lines, err := udiff.ToUnified(a, b, before, udiff.Lines(before, after), udiff.DefaultContextLines); err == nil {
			return head + lines
		}
	}
	return head + fmt.Sprintf("Binary files %s and %s differ\n", a, b)
}

func gitMode(s tree.State) string {
	switch {
	case s.Kind == tree.Link:
		return "120000"
	case s.Kind != tree.File:
		return ""
	case s.Perm&0o100 != 0:
		return "100755"
	default:
		return "100644"
	}
}

// text returns a state's content, if it is held, is text and is not too long.
func (h *History) text(s tree.State) (string, bool) {
	if s.Kind == tree.Absent || s.Size > maxText {
		return "", s.Kind == tree.Absent
	}
	content, err := h.store.blobs.Text(s.Hash)
	return content, err == nil && !strings.ContainsRune(content, 0)
}

// Quote returns a path as it is or, if it has odd bytes in it, as git quotes it.
func Quote(path string) string {
	if strconv.Quote(path) == `"`+path+`"` {
		return path
	}
	quoted := []byte{'"'}
	for _, b := range []byte(path) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(append(quoted, '"'))
}
