package tree

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/gitignore"
	"rein/internal/parallel"
	"rein/internal/workspace"
)

// walk is one pass over part of a tree. It goes breadth first, so that where
// room runs out, it is the deep folders that are left out.
type walk struct {
	*Tree
	ctx     context.Context
	known   map[string]State     // on the first pass
	before  map[string]State     // on later ones: the states that were replaced
	ignores gitignore.Matcher    // which only chooses the limits that apply
	queues  [queueCount][]folder // still to be listed
	unread  []unread
	newLink bool // a file has been given a further name
	err     error
}

// The queues, in the order in which they get room.
const (
	gitQueue = iota // all of a .git folder but its objects: little, and much depends on it
	workQueue
	objectQueue
	ignoredQueue
	queueCount
)

// unread is a file that is in the picture, and whose content is still to be stored.
type unread struct {
	subject
	old, stored State
	failure     error
	node        *node
	room        *room
}

// run looks at each of paths, and at all that is under it.
func (w *walk) run(paths []string) error {
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	for _, path := range w.Roots {
		if _, ok := slices.BinarySearch(paths, path); ok {
			w.visitRoot(path)
		}
	}
	for _, path := range w.Roots {
		if w.top.children[path] == nil {
			continue
		}
		if root, err := os.OpenRoot(path); err == nil {
			w.runUnder(root, paths)
			root.Close()
		}
	}
	return cmp.Or(w.ctx.Err(), w.err)
}

func (w *walk) visitRoot(path string) {
	if info, err := os.Lstat(path); err == nil && info.IsDir() && workspace.Real(path) == path {
		w.placeFolder(&w.top, path, subject{path: path, info: info})
	} else {
		w.remove(&w.top, path, path)
	}
}

func (w *walk) runUnder(root *os.Root, paths []string) {
	if top := w.top.children[root.Name()]; top.queued {
		w.queues[workQueue] = append(w.queues[workQueue], folder{root.Name(), top})
	}
	for _, path := range paths {
		if path == root.Name() || !workspace.Within(root.Name(), path) {
			continue
		}
		for at, n := range w.descend(filepath.Dir(path)) {
			if n.queued || n.children == nil {
				break
			} else if at == filepath.Dir(path) {
				f := subject{dir: root, name: Relative(root.Name(), path), path: path}
				f.stat()
				w.visit(n, f)
			}
		}
	}
	w.storeContents()
	for w.ctx.Err() == nil {
		i := slices.IndexFunc(w.queues[:], func(q []folder) bool { return len(q) > 0 })
		if i < 0 {
			return
		}
		next := w.queues[i][:min(foldersAtOnce, len(w.queues[i]))]
		w.queues[i] = w.queues[i][len(next):]
		w.list(root, next)
	}
}

// visit brings one child of parent up to date.
func (w *walk) visit(parent *node, f subject) {
	switch name := filepath.Base(f.name); {
	case f.path == w.Skip || f.err != nil && !errors.Is(f.err, fs.ErrNotExist):
	case f.err != nil:
		w.remove(parent, name, f.path)
	case f.info.IsDir():
		w.placeFolder(parent, name, f)
	default:
		w.placeFile(parent, name, f)
	}
}

func (w *walk) placeFile(parent *node, name string, f subject) {
	old := w.known[f.path]
	if n := parent.children[name]; n != nil {
		if old = n.State; !old.Recent && old == withContent(stateOf(f.info), old) {
			return
		}
	}
	wasLinked := w.linked[f.path]
	w.remove(parent, name, f.path)
	s, settled := f.judge(w.blobs, old, func() Gap { return parent.room.excuse(w.refuse(parent.room, f)) })
	n := &node{State: s}
	if w.add(parent, name, f.path, n); !settled {
		w.unread = append(w.unread, unread{subject: f, old: old, node: n, room: parent.room})
	}
	if _, inGit := SplitGit(f.path); s.Kind == File && s.Links > 1 && inGit == "" {
		w.linked[f.path], w.newLink = true, w.newLink || !wasLinked
	}
}

// storeContents reads the files that were placed without their content.
func (w *walk) storeContents() {
	parallel.Each(w.unread, entriesEach, func(u *unread) { u.stored, u.failure = u.store(w.ctx, w.blobs, u.node.State, u.old) })
	for _, u := range w.unread {
		u.room.take(u.path, u.node.State, -1)
		u.room.take(u.path, u.stored, 1)
		u.node.State, w.err = u.stored, cmp.Or(w.err, u.failure)
	}
	w.unread = w.unread[:0]
}

func withContent(s, from State) State {
	s.Gap, s.Hash = from.Gap, from.Hash
	return s
}

// placeFolder never takes in a folder that was left out before: all that it
// holds would look as if it had just been made.
func (w *walk) placeFolder(parent *node, name string, f subject) {
	n := parent.children[name]
	if n != nil && n.Kind == Folder {
		w.touch(f.path, n.State)
		n.State = withContent(stateOf(f.info), n.State)
	} else {
		w.remove(parent, name, f.path)
		n = &node{State: stateOf(f.info), room: parent.room}
		if parent != &w.top {
			w.admit(n, f)
		}
		w.add(parent, name, f.path, n)
	}
	if n.Gap != None || n.queued {
		return
	}
	if n.queued = true; parent == &w.top {
		return
	}
	i := workQueue
	switch _, inGit := SplitGit(f.path + separator + "x"); {
	case n.room != w.top.room:
		i = ignoredQueue
	case strings.Contains("/"+inGit, "/objects/"):
		i = objectQueue
	case inGit != "":
		i = gitQueue
	}
	w.queues[i] = append(w.queues[i], folder{f.path, n})
}

func (w *walk) add(parent *node, name, path string, n *node) {
	w.touch(path, State{})
	parent.children[name] = n
	parent.room.take(path, n.State, 1)
}

func (w *walk) remove(parent *node, name, path string) {
	n := parent.children[name]
	if n == nil {
		return
	}
	for child := range n.children {
		w.remove(n, child, filepath.Join(path, child))
	}
	w.touch(path, n.State)
	parent.room.take(path, n.State, -1)
	delete(parent.children, name)
	delete(w.linked, path)
}

// touch notes the state that a path had before this pass.
func (w *walk) touch(path string, s State) {
	if _, ok := w.before[path]; !ok && w.before != nil {
		w.before[path] = s
	}
}
