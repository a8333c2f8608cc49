package tree

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rein/internal/workspace"
	"rein/internal/workspace/undo/blob"
)

// capture makes the files, each holding its own name 100 times, and a tree of them.
func capture(t *testing.T, maxBytes int64, names ...string) (*Tree, string) {
	t.Helper()
	root := workspace.Real(t.TempDir())
	for _, name := range names {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.Repeat(name, 100)), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	blobs, err := blob.Open(t.TempDir(), 1<<30)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { blobs.Close() })
	tree, err := New(t.Context(), blobs, Options{Roots: []string{root}, MaxFile: 1 << 20, MaxBytes: maxBytes}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return tree, root
}

func TestEachOfManyFilesGetsItsOwnContent(t *testing.T) {
	var names []string
	for i := range 4 * entriesEach {
		names = append(names, fmt.Sprintf("d%d/f%d", i%(foldersAtOnce/2), i))
	}
	tree, root := capture(t, 1<<30, names...)
	for _, name := range names {
		if text, err := tree.blobs.Text(tree.At(filepath.Join(root, name)).Hash); err != nil || text != strings.Repeat(name, 100) {
			t.Fatalf("%s holds %.20q, %v", name, text, err)
		}
	}
}

func TestBranchesAreHeldWhenTheWorkTakesAllTheRoom(t *testing.T) {
	const branch, object = ".git/refs/heads/main", ".git/objects/ab/cdefghijklmnopqrstuvw"
	names := []string{branch, object}
	for i := range 20 {
		names = append(names, fmt.Sprintf("src/%d", i))
	}
	tree, root := capture(t, 5000, names...)
	for name, want := range map[string]Gap{branch: None, "src/0": None, "src/9": TooMuch, object: TooMuch} {
		if got := tree.At(filepath.Join(root, name)); got.Kind != File || got.Gap != want {
			t.Errorf("%s: %+v, want %v", name, got, want)
		}
	}
}

func TestAFolderThatHadNoRoomDoesNotPassForEmpty(t *testing.T) {
	tree, root := capture(t, 1<<30, "a/1", "a/2")
	tree.top.room.entries = 1 // which b itself takes, before a gives any back
	b := filepath.Join(root, "b")
	if err := errors.Join(os.Remove(root+"/a/1"), os.Mkdir(b, 0o755), os.WriteFile(b+"/mine", nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	if _, err := tree.Refresh(t.Context()); err != nil || tree.At(b).Gap == None && tree.At(filepath.Join(b, "mine")).Kind == Absent {
		t.Errorf("its file is neither held nor named as left out: %v", err)
	}
}
