//go:build unix

package watch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"rein/internal/workspace"
)

const (
	// mostFolders bounds a scan. It goes by depth, so the deepest are left out.
	mostFolders = 20_000
	// tick is more than the step of the clock that stamps files.
	tick = 20 * time.Millisecond
)

// tree finds protected names, and what matches a pattern, at any depth. It
// lists only the folders that have changed since the last scan.
type tree struct {
	roots, patterns []string
	folders         map[string]*folder
	stop            <-chan struct{}

	named, matched []string
	// small says that a scan is cheap enough for a command to wait for it.
	small bool
}

type folder struct {
	stamp                int64 // 0 if it could change again without a new stamp
	entries              int
	subs, named, matched []string
}

// mostMatches bounds [Matches], since each is looked at before every command.
const mostMatches = 256

// Matches returns what the patterns match in roots now, free of links.
func Matches(roots, patterns []string, stop <-chan struct{}) (paths []string) {
	t := tree{roots: roots, stop: stop}
	for _, pattern := range patterns {
		if strings.Contains(pattern, "**") {
			t.patterns = append(t.patterns, pattern)
		}
	}
	if len(t.patterns) > 0 {
		t.scan()
	}
	for _, path := range append(glob(patterns), t.matched...) {
		if path = workspace.Real(path); workspace.WithinAny(roots, path) && len(paths) < mostMatches {
			paths = append(paths, path)
		}
	}
	return union(paths)
}

// glob returns what those of the patterns match that need no scan.
func glob(patterns []string) (paths []string) {
	for _, pattern := range patterns {
		if !strings.Contains(pattern, "**") {
			matches, _ := doublestar.FilepathGlob(pattern) // a bad pattern matches nothing
			paths = append(paths, matches...)
		}
	}
	return paths
}

func (t *tree) scan() {
	folders, entries := make(map[string]*folder, len(t.folders)), 0
	t.named, t.matched = nil, nil
	for queue := slices.Clone(t.roots); len(queue) > 0 && len(folders) < mostFolders; queue = queue[1:] {
		select {
		case <-t.stop:
			return
		default:
		}
		dir := queue[0]
		var stat unix.Stat_t
		if folders[dir] != nil || unix.Lstat(dir, &stat) != nil {
			continue
		}
		f := t.folders[dir]
		if f == nil || f.stamp != stat.Ctim.Nano() {
			settled := time.Since(time.Unix(stat.Ctim.Unix())) > tick
			if f = t.list(dir); settled {
				f.stamp = stat.Ctim.Nano()
			}
		}
		folders[dir], entries = f, entries+f.entries
		queue, t.named, t.matched = append(queue, f.subs...), append(t.named, f.named...), append(t.matched, f.matched...)
	}
	t.folders, t.small = folders, len(folders) <= 40 && entries <= 500
}

func (t *tree) list(dir string) *folder {
	entries, _ := os.ReadDir(dir) // git and rein cannot list it either
	f := &folder{entries: len(entries)}
	for _, entry := range entries {
		name := entry.Name()
		named := name[0] == '.' && slices.Contains(workspace.ProtectedNames, strings.ToLower(name))
		if !named && !entry.IsDir() && len(t.patterns) == 0 {
			continue
		}
		path := filepath.Join(dir, name)
		matched := slices.ContainsFunc(t.patterns, func(p string) bool { return doublestar.MatchUnvalidated(p, path) })
		if matched {
			f.matched = append(f.matched, path)
		}
		if named {
			f.named = append(f.named, path)
		}
		// Packages come with such names, and nobody works in them.
		if entry.IsDir() && !matched && !strings.EqualFold(name, ".git") && name != "node_modules" && name != "site-packages" {
			f.subs = append(f.subs, path)
		}
	}
	return f
}
