package undo

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"rein/internal/workspace/undo/blob"
	"rein/internal/workspace/undo/tree"
)

// A .git folder is captured as the files that it is, and git is never run. Only
// refs need more, since git moves them between files of their own and
// packed-refs. They are recorded, and put back, as if each had its own file.

const packedRefs = "packed-refs"

func inGit(c tree.Change) bool {
	_, name := tree.SplitGit(c.Path)
	return name != "" || filepath.Base(c.Path) == ".git" && (c.Before.Kind == tree.Folder || c.After.Kind == tree.Folder)
}

func isRef(c tree.Change) bool {
	_, name := tree.SplitGit(c.Path)
	return strings.HasPrefix(name, "refs/") && (c.Before.Kind == tree.File || c.After.Kind == tree.File)
}

// gitData reports whether a name in .git is history, which git reads but takes
// no orders from.
func gitData(name string) bool {
	first, _, _ := strings.Cut(name, "/")
	return slices.Contains([]string{"refs", "logs", "reftable", "index", "shallow"}, first) || strings.HasSuffix(name, "HEAD") ||
		first == "objects" && !strings.HasSuffix(name, "alternates")
}

// routine reports whether a change in .git takes nothing away that could be missed.
func routine(c tree.Change) bool {
	_, name := tree.SplitGit(c.Path)
	base := filepath.Base(name)
	return c.Before.Kind != tree.File || isIndex(c.Path) || base == "COMMIT_EDITMSG" || strings.HasSuffix(base, "_HEAD") ||
		strings.Contains(name, "logs/") && base != "stash" || strings.Contains(name, "refs/remotes/") && c.After.Kind == tree.File
}

// withRefs returns the changes that a person would see, with those to the files
// of refs turned into changes to the refs. now has the states after them.
func withRefs(blobs *blob.Store, now *tree.Tree, all []tree.Change) (changes []tree.Change, err error) {
	repositories := map[string]map[string]tree.Change{}
	for _, c := range all {
		switch dir, name := tree.SplitGit(c.Path); {
		case unchanged(c) || strings.HasSuffix(name, ".lock"):
		case name == packedRefs || isRef(c):
			if repositories[dir] == nil {
				repositories[dir] = map[string]tree.Change{}
			}
			repositories[dir][name] = c
		default:
			changes = append(changes, c)
		}
	}
	for dir, changed := range repositories {
		file := func(name string) tree.Change {
			path := filepath.Join(dir, name)
			return cmp.Or(changed[name], tree.Change{Path: path, Before: now.At(path), After: now.At(path)})
		}
		before, after := readPacked(blobs, file(packedRefs).Before), readPacked(blobs, file(packedRefs).After)
		names := slices.Collect(maps.Keys(changed))
		for name := range maps.Keys(before.values) {
			if before.values[name] != after.values[name] {
				names = append(names, name)
			}
		}
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			c := file(name)
			var errBefore, errAfter error
			c.Before, errBefore = before.ref(blobs, name, c.Before)
			c.After, errAfter = after.ref(blobs, name, c.After)
			if err = cmp.Or(err, errBefore, errAfter); name != packedRefs && !unchanged(c) {
				changes = append(changes, c)
			}
		}
	}
	return changes, err
}

// packed is a packed-refs file.
type packed struct {
	file   tree.State
	values map[string]string
}

func readPacked(blobs *blob.Store, file tree.State) packed {
	p := packed{file, map[string]string{}}
	text, _ := blobs.Text(file.Hash) // what is not held names no refs
	for line := range strings.Lines(text) {
		value, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		// The name becomes a path, and a command may have written it.
		if _, ok := objectID(value); ok && strings.HasPrefix(name, "refs/") && filepath.IsLocal(name) && !strings.Contains(name, "/.") && !strings.Contains(name, `\`) {
			p.values[name] = value + "\n"
		}
	}
	return p
}

func objectID(text string) ([]byte, bool) {
	id, err := hex.DecodeString(strings.TrimSpace(text))
	return id, err == nil && (len(id) == 20 || len(id) == 32)
}

// ref returns the state of a ref, given that of its own file.
func (p packed) ref(blobs *blob.Store, name string, own tree.State) (s tree.State, err error) {
	switch s = own; {
	case own.Kind == tree.File:
	case p.values[name] == "":
		return tree.State{}, nil
	default:
		s = p.file
		s.Hash, err = blobs.Put(strings.NewReader(p.values[name]))
	}
	s.Perm, s.Size, s.Recent = 0o644, 0, true // as this is no file's true state, it must not pass for one
	return s, err
}

// hasObject reports whether the repository holds what a ref's file names.
func hasObject(gitDir, ref string) bool {
	id, ok := objectID(ref)
	if !ok {
		return strings.HasPrefix(ref, "ref: ")
	}
	objects, digits := filepath.Join(gitDir, "objects"), hex.EncodeToString(id)
	for _, name := range []string{filepath.Join(digits[:2], digits[2:]), filepath.Join("info", "alternates")} {
		if _, err := os.Lstat(filepath.Join(objects, name)); err == nil {
			return true
		}
	}
	return isPacked(objects, id)
}

func isPacked(objects string, id []byte) bool {
	files, _ := os.ReadDir(filepath.Join(objects, "pack")) // none is as good as unreadable
	return slices.ContainsFunc(files, func(f os.DirEntry) bool {
		return f.Type().IsRegular() && strings.HasSuffix(f.Name(), ".idx") && packHas(filepath.Join(objects, "pack", f.Name()), id)
	})
}

// packHas searches a pack's index of version 2: a header, 256 running counts,
// and then the ids in order.
func packHas(index string, id []byte) bool {
	file, err := os.Open(index)
	if err != nil {
		return false
	}
	defer file.Close()
	const firstID = 8 + 256*4
	read := func(offset int64, n int) []byte {
		b := make([]byte, n)
		_, _ = file.ReadAt(b, offset) // zeros are not found
		return b
	}
	_, found := sort.Find(int(binary.BigEndian.Uint32(read(firstID-4, 4))), func(i int) int {
		return bytes.Compare(id, read(firstID+int64(i)*int64(len(id)), len(id)))
	})
	return found
}

func isIndex(path string) bool {
	_, name := tree.SplitGit(path)
	return filepath.Base(name) == "index"
}

func (h *History) sameStaged(a, b tree.State) bool {
	indexA, errA := h.store.blobs.Text(a.Hash)
	indexB, errB := h.store.blobs.Text(b.Hash)
	return errA == nil && errB == nil && staged(indexA) == staged(indexB)
}

// staged returns what an index says is staged, without the files' times, which
// even git status rewrites. It knows versions 2 and 3 with SHA-1, and returns
// any other as it is.
func staged(index string) string {
	const header, times, fixed = 12, 24, 62
	if len(index) < header || index[:7] != "DIRC\x00\x00\x00" || index[7] != 2 && index[7] != 3 {
		return index
	}
	var entries strings.Builder
	rest := index[header:]
	for range binary.BigEndian.Uint32([]byte(index[8:header])) {
		if len(rest) < fixed+2 {
			return index
		}
		name := fixed
		if rest[fixed-2]&0x40 != 0 { // more flags follow
			name += 2
		}
		end := name + strings.IndexByte(rest[name:], 0)
		if end <= name || (end+8)&^7 > len(rest) {
			return index
		}
		entries.WriteString(rest[times:times+4] + rest[40:end+1]) // the mode; the id, the flags and the name
		rest = rest[(end+8)&^7:]
	}
	return entries.String()
}
