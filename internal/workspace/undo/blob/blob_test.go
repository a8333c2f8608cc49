package blob

import (
	"bytes"
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"
)

func open(t testing.TB, dir string) *Store {
	s, err := Open(dir, 1<<30)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func put(t testing.TB, s *Store, content []byte) Hash {
	hash, err := s.Put(bytes.NewReader(content))
	if err != nil || s.Flush() != nil {
		t.Fatal(err)
	}
	return hash
}

func TestPruneKeepsWhatIsWantedAtEverySize(t *testing.T) {
	dir := t.TempDir()
	s, kept, wanted := open(t, dir), map[Hash]string{}, map[Hash]bool{}
	var dropped Hash
	for _, size := range []int{0, 1, smallChunk, chunkSize - 1, chunkSize, chunkSize + 1, 3 * chunkSize} {
		s.Hurry = size > 0
		content := make([]byte, size)
		rand.Read(content)
		hash := put(t, s, content)
		if before := s.Size(); put(t, s, content) != hash || s.Size() != before {
			t.Errorf("%d bytes were stored twice", size)
		}
		kept[hash], wanted[hash], dropped = string(content), true, put(t, s, append(content, 0))
	}
	before := s.Size()
	if err := s.Prune(t.Context(), wanted); err != nil {
		t.Fatal(err)
	}
	s = open(t, dir)
	for hash, want := range kept {
		if got, err := s.Text(hash); err != nil || got != want {
			t.Errorf("%d bytes came back as %d: %v", len(want), len(got), err)
		}
	}
	if s.Has(dropped) || s.Size() > before/2+100 {
		t.Errorf("%d bytes remain of %d", s.Size(), before)
	}
}

// Whatever a crash or a bad disk leaves, a blob is either right or refused.
func FuzzDamagedFiles(f *testing.F) {
	dir, content := f.TempDir(), "some content, some content, some content"
	s := open(f, dir)
	hash := put(f, s, []byte(content))
	pack, _ := os.ReadFile(s.path(s.name + ".pack"))
	index, _ := os.ReadFile(s.path(s.name + ".index"))
	f.Add(pack, index)
	f.Add(pack[:len(pack)-1], index)
	f.Add(pack, index[:len(index)-1])
	f.Add(append(bytes.Clone(pack[:len(pack)-1]), 'x'), index)
	f.Fuzz(func(t *testing.T, pack, index []byte) {
		dir := t.TempDir()
		if os.WriteFile(filepath.Join(dir, "a.pack"), pack, 0o600) != nil || os.WriteFile(filepath.Join(dir, "a.index"), index, 0o600) != nil {
			t.Fatal("cannot write")
		}
		if got, err := open(t, dir).Text(hash); err == nil && got != content {
			t.Errorf("got %q", got)
		}
	})
}
