package gitignore

import (
	"context"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rein/internal/workspace"
)

// File is a regular file or a symbolic link that [Walk] came upon.
type File struct {
	Path   string // from the root of the walk, with slashes
	IsLink bool
	// Err, if set, says that Path is a folder, and why it could not be read.
	Err error
}

// Walk yields the files under root that git does not ignore, depth first and by
// name. root is absolute and free of links, and no link is followed. A nested
// repository is walked by its own rules. If root itself is ignored, it was asked
// for all the same, and the rules of its repository are set aside.
//
// Outside a repository, .gitignore files count from the project's root down, or
// else from root.
//
// enter, if not nil, chooses the folders to go into. The walk ends early when
// ctx does, so ask ctx before taking it for complete.
func Walk(ctx context.Context, ws *workspace.Workspace, root string, enter func(dir string) bool) iter.Seq[File] {
	return func(yield func(File) bool) {
		w := walker{ctx, ws, root, enter, yield}
		w.walk("", w.descend(), w.list(""))
	}
}

type walker struct {
	ctx   context.Context
	ws    *workspace.Workspace
	root  string
	enter func(string) bool
	yield func(File) bool
}

// folder is a place in a checkout, with the rules in force there.
type folder struct {
	*checkout
	rules  *rules
	prefix string   // its path from the top, ending in a slash unless empty
	keys   []string // the same as names, for the rules
	// buried means ignored, and entered only for the tracked files in it.
	buried bool
	// open means that nothing is ignored here.
	open bool
}

// descend returns the root's folder as its parent hands it down.
func (w *walker) descend() folder {
	top, common := w.findTop()
	f := folder{checkout: &checkout{tracked: func() string { return "" }}}
	switch {
	case common != "" && top != w.root:
		f = openCheckout(w.ctx, w.ws, top, common)
	case common == "" && workspace.Within(w.ws.Root, w.root):
		top = w.ws.Root
	default:
		top = w.root
	}
	for name := range strings.FieldsFuncSeq(w.root[len(top):], func(r rune) bool { return r == filepath.Separator }) {
		if f = f.withIgnoreFile(top).child(name); f.rules.ignore(f.keys, true) {
			f.open = true
			break
		}
		top = filepath.Join(top, name)
	}
	return f
}

// findTop returns the nearest working tree that holds the root, and its
// [commonDir], which is "" if there is none. One at or above the home directory
// holds dotfiles, and has no say in the projects under it.
func (w *walker) findTop() (top, common string) {
	for top = w.root; !workspace.Within(top, w.ws.Home); top = filepath.Dir(top) {
		if common = commonDir(top); common != "" || top == filepath.Dir(top) {
			break
		}
	}
	return top, common
}

func (f folder) child(name string) folder {
	f.prefix, f.keys = f.prefix+name+"/", append(slices.Clip(f.keys), f.key(name))
	return f
}

// withIgnoreFile adds the .gitignore in dir. Git does not read one through a link.
func (f folder) withIgnoreFile(dir string) folder {
	path := filepath.Join(dir, ".gitignore")
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		f.rules = f.rules.withFile(path, len(f.keys), f.fold)
	}
	return f
}

// listing is what a folder holds, or will once done is closed.
type listing struct {
	entries []fs.DirEntry
	err     error
	done    chan struct{}
}

func (w *walker) list(rel string) *listing {
	l := &listing{done: make(chan struct{})}
	go func() {
		defer close(l.done)
		l.entries, l.err = os.ReadDir(filepath.Join(w.root, rel))
	}()
	return l
}

// readAhead is how many of a folder's subfolders are listed before their turn.
const readAhead = 8

// walk yields what is in the folder at rel, which is empty or ends in a slash.
// It reports whether to go on.
func (w *walker) walk(rel string, f folder, l *listing) bool {
	if <-l.done; l.err != nil && !w.yield(File{Path: strings.TrimSuffix(rel, "/"), Err: l.err}) {
		return false
	}
	dir := filepath.Join(w.root, rel)
	if holds(l.entries, ".git") {
		if common := commonDir(dir); common != "" {
			f = openCheckout(w.ctx, w.ws, dir, common)
		}
	}
	if holds(l.entries, ".gitignore") {
		f = f.withIgnoreFile(dir)
	}
	kept := w.sift(rel, f, l.entries)
	ahead, waiting := 0, 0
	for i := range kept {
		for ; ahead < len(kept) && waiting < readAhead; ahead++ {
			if kept[ahead].kind.IsDir() {
				kept[ahead].listing = w.list(kept[ahead].path)
				waiting++
			}
		}
		e := kept[i]
		if w.ctx.Err() != nil || !e.kind.IsDir() && !w.yield(File{Path: e.path, IsLink: e.kind == fs.ModeSymlink}) {
			return false
		}
		if e.kind.IsDir() {
			child := f.child(e.path[len(rel):])
			if child.buried = e.ignored; !w.walk(e.path+"/", child, e.listing) {
				return false
			}
			kept[i].listing, waiting = nil, waiting-1
		}
	}
	return true
}

// entry is a file to yield, or a folder to enter.
type entry struct {
	path    string
	kind    fs.FileMode
	ignored bool // and kept only for what is tracked
	listing *listing
}

func (w *walker) sift(rel string, f folder, entries []fs.DirEntry) []entry {
	kept, keys := make([]entry, 0, len(entries)), append(slices.Clip(f.keys), "")
	for _, e := range entries {
		name, kind := e.Name(), e.Type()
		keys[len(f.keys)] = f.key(name)
		if keys[len(f.keys)] == ".git" || kind&^(fs.ModeDir|fs.ModeSymlink) != 0 || w.ctx.Err() != nil {
			continue
		}
		ignored := !f.open && (f.buried || f.rules.ignore(keys, kind.IsDir()))
		if ignored && !f.tracks(f.prefix+name+"\x00") && (!kind.IsDir() || !f.tracks(f.prefix+name+"/")) {
			continue
		}
		if path := rel + name; !kind.IsDir() || w.enter == nil || w.enter(path) {
			kept = append(kept, entry{path: path, kind: kind, ignored: ignored})
		}
	}
	return kept
}

func holds(sorted []fs.DirEntry, name string) bool {
	_, found := slices.BinarySearchFunc(sorted, name, func(e fs.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
	return found
}
