package file

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestWalkRefusesLinks(t *testing.T) {
	dir := filepath.Dir(put(t, ""))
	must(0, os.MkdirAll(dir+"/real/sub", 0o755))
	must(0, os.Symlink("real", dir+"/link"))
	for path, opens := range map[string]bool{"/": true, dir + "/real/sub": true, dir + "/link": false, dir + "/link/sub": false} {
		fd, err := walkToFolder(path)
		if err == nil {
			unix.Close(fd)
		}
		if (err == nil) != opens {
			t.Errorf("%s: %v", path, err)
		}
	}
}
