package file

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"rein/agent"
	"rein/internal/workspace"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func put(t testing.TB, content string) string {
	path := filepath.Join(workspace.Real(t.TempDir()), "f.txt")
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func openToChange(t *testing.T, content string) *opened {
	o := must(open(put(t, content), os.O_RDWR))
	t.Cleanup(func() { o.Close() })
	return o
}

// fullDisk runs out of room once, after so many bytes.
type fullDisk struct {
	*os.File
	room int
}

func (d *fullDisk) WriteAt(p []byte, offset int64) (int, error) {
	if d.room < 0 || len(p) <= d.room {
		d.room -= len(p)
		return d.File.WriteAt(p, offset)
	}
	n, _ := d.File.WriteAt(p[:d.room], offset)
	d.room = -1
	return n, syscall.ENOSPC
}

func TestFullDiskLeavesTheOldContent(t *testing.T) {
	const before = "0123456789"
	for _, after := range []string{"abcdefghijklmnop", "abcd"} {
		for room := range len(after) {
			o := openToChange(t, before)
			disk := &fullDisk{o.File, room}
			touched, err := overwrite(disk, o.content, []byte(after))
			if !errors.Is(err, syscall.ENOSPC) || touched != (room >= len(after)-len(before)) {
				t.Fatalf("room for %d of %q: touched %v, %v", room, after, touched, err)
			}
			if err := restore(disk, o.content, touched); err != nil || string(must(os.ReadFile(o.path))) != before {
				t.Fatalf("room for %d of %q: %q, %v", room, after, must(os.ReadFile(o.path)), err)
			}
		}
	}
}

func TestNoBackupNoChange(t *testing.T) {
	o := openToChange(t, "old")
	err := backups{filepath.Join(o.path, "not-a-folder")}.rewrite(o, []byte("new"))
	if err == nil || string(must(os.ReadFile(o.path))) != "old" {
		t.Fatalf("%q, %v", must(os.ReadFile(o.path)), err)
	}
}

func TestSaveDuringARewriteIsKept(t *testing.T) {
	for name, save := range map[string]func(path string) error{
		"in place":  func(path string) error { return os.WriteFile(path, []byte("own"), 0o644) },
		"by rename": func(path string) error { return os.Rename(put(t, "own"), path) },
	} {
		o := openToChange(t, "old")
		if err := save(o.path); err != nil {
			t.Fatal(err)
		}
		if err := (backups{t.TempDir()}).rewrite(o, []byte("new")); err == nil || string(must(os.ReadFile(o.path))) != "own" {
			t.Errorf("%s: %q, %v", name, must(os.ReadFile(o.path)), err)
		}
	}
}

func TestCrashIsReportedAtTheNextStart(t *testing.T) {
	for _, c := range []struct {
		name, left           string
		tornBackup, underWay bool
		reported             bool
	}{
		{name: "half written", left: "new\nold\n", reported: true},
		{name: "not begun", left: "old\nold\n"},
		{name: "finished", left: "new\nnew\n"},
		{name: "backup unfinished", left: "edited since", tornBackup: true},
		{name: "no crash, another rein", left: "new\nold\n", underWay: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			o, b := openToChange(t, "old\nold\n"), backups{t.TempDir()}
			saved := must(b.save(o, []byte("new\nnew\n")))
			defer saved.release()
			must(o.WriteAt([]byte(c.left), 0))
			if c.tornBackup {
				must(0, os.Truncate(saved.path, must(os.Stat(saved.path)).Size()-1))
			}
			if !c.underWay {
				saved.release()
			}

			var notices []string
			a := testAgent(t, t.TempDir(), b.dir)
			a.Listen(func(e agent.Event) { notices = append(notices, string(e.What.(agent.Notice))) })
			for range 2 {
				must(0, b.report(t.Context(), a))
			}
			if _, err := os.Stat(saved.path); (err == nil) != c.underWay {
				t.Errorf("the backup: %v", err)
			}
			if got := string(must(os.ReadFile(o.path))); got != c.left {
				t.Errorf("the file became %q", got)
			}
			if len(notices) > 1 || (len(notices) == 1) != c.reported {
				t.Fatalf("notices: %q", notices)
			}
			if c.reported {
				_, kept, _ := strings.Cut(notices[0], "before is in ")
				if !strings.Contains(notices[0], o.path) || string(must(os.ReadFile(kept))) != "old\nold\n" {
					t.Error(notices[0])
				}
			}
		})
	}
}
