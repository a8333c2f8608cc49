package session

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestAnIDIsFreeUntilItsHeaderIsWritten(t *testing.T) {
	for _, left := range [][]string{nil, {"lock"}, {"lock", logName}} { // by a kill, at each moment
		store, id := Store(t.TempDir()), NewID()
		must(t, os.Mkdir(filepath.Join(string(store), id), 0o700))
		for _, name := range left {
			must(t, os.WriteFile(filepath.Join(string(store), id, name), nil, 0o600))
		}
		l, err := store.CreateAs(id, "here")
		must(t, err)
		must(t, l.Append(said("kept")))
		_, whileOpen := store.CreateAs(id, "there")
		must(t, l.Close())
		_, afterwards := store.CreateAs(id, "there")
		if texts, err := resume(l.Path()); !errors.Is(whileOpen, ErrInUse) || !errors.Is(afterwards, fs.ErrExist) || err != nil || len(texts) != 1 {
			t.Errorf("after %v: %v, then %v; it holds %q, %v", left, whileOpen, afterwards, texts, err)
		}
	}
}
