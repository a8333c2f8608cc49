package tree

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"rein/internal/gitignore"
	"rein/internal/workspace"
)

// walk is one pass over part of a tree. It goes breadth first, so that where
// room runs out, it is the deep folders that are left out.
type walk struct {
	*Tree
	ctx     context.Context
	known   map[string]State  // on the first pass
	before  map[string]State  // on later ones: the states that were replaced
	ignores gitignore.Matcher // which only chooses the limits that apply
	// queues holds the folders still to be listed: those of the work itself,
	// then git's, then the ignored.
	queues  [3][]folder
	newLink bool // a file has been given a further name
	err     error
}

type folder struct {
	path string
	*node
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
		w.queues[0] = append(w.queues[0], folder{root.Name(), top})
	}
	for _, path := range paths {
		if path == root.Name() || !workspace.Within(root.Name(), path) {
			continue
		}
		for at, n := range w.descend(filepath.Dir(path)) {
			if n.queued || n.children == nil {
				break
			} else if at == filepath.Dir(path) {
				w.visit(n, subject{dir: root, name: Relative(root.Name(), path), path: path})
			}
		}
	}
	for w.ctx.Err() == nil {
		i := slices.IndexFunc(w.queues[:], func(q []folder) bool { return len(q) > 0 })
		if i < 0 {
			return
		}
		next := w.queues[i][0]
		w.queues[i] = w.queues[i][1:]
		w.list(root, next)
	}
}

// list visits what is in a folder, and what was.
func (w *walk) list(root *os.Root, f folder) {
	f.queued = false
	fresh, most := f.children == nil, -1
	if fresh {
		most = max(f.room.entriesLeft(), 0) + 1
	}
	dir, err := root.OpenRoot(Relative(root.Name(), f.path))
	var names []string
	if err == nil {
		defer dir.Close()
		if most != 1 {
			w.watcher.add(f.path) // first, or what happens in between is lost
		}
		names, err = readNames(dir, most)
	}
	switch {
	case err != nil && !fresh: // what was known of it stands, until it can be read again
		return
	case err != nil:
		f.Gap = Unreadable
		return
	case len(names) == most || most == 1:
		f.Gap = f.room.excuse(TooMuch)
		return
	case fresh:
		f.children = make(map[string]*node, len(names))
	}
	slices.Sort(names)
	for name := range f.children {
		if _, ok := slices.BinarySearch(names, name); !ok {
			w.remove(f.node, name, filepath.Join(f.path, name))
		}
	}
	for _, name := range names {
		if w.ctx.Err() == nil {
			w.visit(f.node, subject{dir: dir, name: name, path: f.path + separator + name})
		}
	}
}

func readNames(dir *os.Root, most int) (names []string, err error) {
	file, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if names, err = file.Readdirnames(most); errors.Is(err, io.EOF) {
		err = nil
	}
	return names, err
}

// visit brings one child of parent up to date.
func (w *walk) visit(parent *node, f subject) {
	name := filepath.Base(f.name)
	var err error
	switch f.info, err = f.dir.Lstat(f.name); {
	case f.path == w.Skip || err != nil && !errors.Is(err, fs.ErrNotExist):
	case err != nil:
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
	s, err := f.capture(w.ctx, w.blobs, old, func() Gap { return parent.room.excuse(w.refuse(parent.room, f)) })
	w.err = cmp.Or(w.err, err)
	w.add(parent, name, f.path, &node{State: s})
	if _, inGit := SplitGit(f.path); s.Kind == File && s.Links > 1 && inGit == "" {
		w.linked[f.path], w.newLink = true, w.newLink || !wasLinked
	}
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
	i := 0
	if n.room != w.top.room {
		i = 2
	} else if _, inGit := SplitGit(f.path + separator + "x"); inGit != "" {
		i = 1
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
