// Package tree keeps a picture of some folders, with the content of their files
// in a store, and tells what has changed since it last looked.
package tree

import (
	"context"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/workspace"
	"rein/internal/workspace/undo/blob"
)

// Options say what a tree covers.
type Options struct {
	Roots []string // absolute, free of links, and none inside another
	Skip  string   // a folder that is never entered
	// MaxFile and MaxBytes limit what is held of one file, and of all.
	MaxFile, MaxBytes int64
	// Watch lets the tree ask the kernel what has changed, where that can be
	// relied on. Otherwise every refresh walks all of it.
	Watch bool
}

// Tree is the picture. It is not safe for concurrent use.
type Tree struct {
	Options
	blobs   *blob.Store
	top     node // its children are the roots, under their whole paths
	watcher watcher
	// linked holds the files with several names. A write through one name
	// raises no event for the others.
	linked map[string]bool
}

// node is a file, link or folder.
type node struct {
	State
	children map[string]*node // nil unless it is a folder whose content is held
	room     *room            // which its children take up
	queued   bool
}

// New captures the roots. It reads only the files whose stamps differ from
// those in known. After an error from the store, the tree is still right.
func New(ctx context.Context, blobs *blob.Store, o Options, known map[string]State) (*Tree, error) {
	t := &Tree{Options: o, blobs: blobs, linked: map[string]bool{}}
	t.top = node{children: map[string]*node{}, room: &room{entries: maxEntries, bytes: o.MaxBytes}}
	if o.Watch {
		t.watcher.start()
	}
	w := &walk{Tree: t, ctx: ctx, known: known}
	return t, w.run(o.Roots)
}

// Close stops watching.
func (t *Tree) Close() { t.watcher.stop() }

// Refresh brings the picture up to date, and returns in order of their paths
// all states that it replaced, also where only the stamp is new.
func (t *Tree) Refresh(ctx context.Context) ([]Change, error) {
	paths, all := t.watcher.drain()
	if !all {
		paths = t.Roots
	} else if len(paths) == 0 && len(t.linked) == 0 && len(t.top.children) == len(t.Roots) {
		return nil, nil
	}
	paths = slices.AppendSeq(slices.Clone(paths), maps.Keys(t.linked))
	for _, root := range t.Roots {
		if t.top.children[root] == nil { // nothing watches for its return
			paths = append(paths, root)
		}
	}
	w := &walk{Tree: t, ctx: ctx, before: map[string]State{}}
	err := w.run(paths)
	if all && w.newLink { // to which file, only a walk can tell
		err = w.run(t.Roots)
	}
	var changes []Change
	for _, path := range slices.Sorted(maps.Keys(w.before)) {
		if now := t.At(path); now != w.before[path] {
			changes = append(changes, Change{path, w.before[path], now})
		}
	}
	return changes, err
}

// RootOf returns the one of roots that holds path, or "".
func RootOf(roots []string, path string) string {
	for _, root := range roots {
		if workspace.Within(root, path) {
			return root
		}
	}
	return ""
}

// descend yields the nodes from the root of path down to path, as far as they exist.
func (t *Tree) descend(path string) iter.Seq2[string, *node] {
	return func(yield func(string, *node) bool) {
		at := RootOf(t.Roots, path)
		for n := t.top.children[at]; n != nil && yield(at, n) && at != path; {
			name, _, _ := strings.Cut(path[len(at)+1:], separator)
			at, n = path[:len(at)+1+len(name)], n.children[name]
		}
	}
}

func (t *Tree) find(path string) *node {
	for at, n := range t.descend(path) {
		if at == path {
			return n
		}
	}
	return nil
}

// At returns the state of a path.
func (t *Tree) At(path string) State {
	if n := t.find(path); n != nil {
		return n.State
	}
	return State{}
}

// Hidden returns the gap of the folder, if any, that keeps path out of the picture.
func (t *Tree) Hidden(path string) Gap {
	for at, n := range t.descend(path) {
		if at != path && n.Kind == Folder && n.Gap != None {
			return n.Gap
		}
	}
	return None
}

// Under yields the states at and under each of paths, in no order.
func (t *Tree) Under(paths ...string) iter.Seq2[string, State] {
	return func(yield func(string, State) bool) {
		for _, path := range paths {
			if n := t.find(path); n != nil && !n.each(path, yield) {
				return
			}
		}
	}
}

func (n *node) each(path string, yield func(string, State) bool) bool {
	if !yield(path, n.State) {
		return false
	}
	for name, child := range n.children {
		if !child.each(filepath.Join(path, name), yield) {
			return false
		}
	}
	return true
}
