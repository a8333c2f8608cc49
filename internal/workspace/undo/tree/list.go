package tree

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"rein/internal/parallel"
)

// folder is one that is due to be listed.
type folder struct {
	path string
	*node
}

// listing is what a folder was found to hold.
type listing struct {
	folder
	dir     *os.Root
	names   []string  // sorted
	entries []subject // one for each name
	leftOut bool      // for want of room at the time of reading
	err     error
}

// So many folders are listed together, and so many of their entries are worth a goroutine.
const foldersAtOnce, entriesEach = 64, 128

// list visits what is in some folders, and what was. All that waits for the disk
// is done side by side; the picture changes in one goroutine, and in order.
func (w *walk) list(root *os.Root, folders []folder) {
	listings := make([]listing, len(folders))
	for i, f := range folders {
		listings[i].folder = f
	}
	var watching sync.Mutex
	parallel.Each(listings, 8, func(l *listing) {
		l.dir, l.err = root.OpenRoot(Relative(root.Name(), l.path))
		if l.leftOut = l.overflows(); l.err != nil || l.leftOut {
			return
		}
		watching.Lock()
		w.watcher.add(l.path) // first, or what happens in between is lost
		watching.Unlock()
		l.read()
	})
	var entries []*subject
	for _, l := range listings {
		for i := range l.entries {
			entries = append(entries, &l.entries[i])
		}
	}
	parallel.Each(entries, entriesEach, func(f **subject) { (*f).stat() })
	for _, l := range listings {
		w.takeIn(l)
	}
	w.storeContents()
	for _, l := range listings {
		if l.dir != nil {
			l.dir.Close()
		}
	}
}

// limit is how many entries a folder may have to be taken in, or -1 if it is in already.
func (f folder) limit() int {
	if f.children != nil {
		return -1
	}
	return max(f.room.entriesLeft(), 0)
}

func (l *listing) overflows() bool {
	return l.limit() == 0 || l.limit() > 0 && len(l.names) > l.limit()
}

func (l *listing) read() {
	l.names, l.err = readNames(l.dir, l.limit()+1)
	if l.leftOut = l.overflows(); l.err != nil || l.leftOut {
		return
	}
	slices.Sort(l.names)
	l.entries = make([]subject, len(l.names))
	for i, name := range l.names {
		l.entries[i] = subject{dir: l.dir, name: name, path: l.path + separator + name}
	}
}

// readNames reads at most so many, or for 0 all.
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

func (w *walk) takeIn(l listing) {
	l.queued = false
	switch fresh := l.children == nil; {
	case l.err != nil && !fresh: // what was known of it stands, until it can be read again
		return
	case l.err != nil:
		l.Gap = Unreadable
		return
	case l.leftOut || l.overflows(): // the folders before it may have taken room, or given some back
		l.Gap = l.room.excuse(TooMuch)
		return
	case fresh:
		l.children = make(map[string]*node, len(l.names))
	}
	for name := range l.children {
		if _, ok := slices.BinarySearch(l.names, name); !ok {
			w.remove(l.node, name, filepath.Join(l.path, name))
		}
	}
	for _, f := range l.entries {
		w.visit(l.node, f)
	}
}
