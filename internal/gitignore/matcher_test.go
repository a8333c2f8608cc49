package gitignore

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMatcherGoesByTheNearestFile(t *testing.T) {
	top := t.TempDir()
	err := cmp.Or(os.Mkdir(filepath.Join(top, "sub"), 0o700),
		os.WriteFile(filepath.Join(top, ".gitignore"), []byte("*.log\r\n/only\nout/\n{a,b}\n"), 0o600),
		os.WriteFile(filepath.Join(top, "sub", ".gitignore"), []byte("!keep.log\ndeep/x\n"), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	var m Matcher
	for name, want := range map[string]bool{
		"x.log": true, "sub/x.log": true, "sub/keep.log": false, "keep.log": true, "only": true, "sub/only": false,
		"sub/out/": true, "sub/out": false, "sub/deep/x": true, "deep/x": false, "a": false, "{a,b}": true,
	} {
		if got := m.Ignores(top, filepath.Join(top, name), strings.HasSuffix(name, "/")); got != want {
			t.Errorf("%s: ignored is %v", name, got)
		}
	}
}
