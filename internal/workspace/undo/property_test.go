package undo

import (
	"cmp"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rein/internal/workspace"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.nofailfile": "true"} {
		_ = flag.Set(name, value) // the command line comes later, and wins
	}
	os.Exit(m.Run())
}

// scramble makes random changes under a folder. Few names, so that they collide.
func scramble(t *rapid.T, p *project, folder string, most int) {
	name := rapid.SampledFrom([]string{"a", "b", "a.b", "c d\n"})
	path := rapid.Custom(func(t *rapid.T) string {
		return filepath.Join(p.path(folder), filepath.Join(rapid.SliceOfN(name, 1, 3).Draw(t, "names")...))
	}).Filter(func(path string) bool { return workspace.Real(filepath.Dir(path)) == filepath.Dir(path) })
	for range rapid.IntRange(1, most).Draw(t, "changes") {
		at := path.Draw(t, "path")
		info, err := os.Lstat(at)
		isLink := err == nil && info.Mode()&fs.ModeSymlink != 0
		_ = os.MkdirAll(filepath.Dir(at), 0o755) // a change that fails is one too
		switch op := rapid.SampledFrom([]string{"write", "write", "remove", "mkdir", "chmod", "move", "symlink", "link"}).Draw(t, "op"); {
		case op == "write" && !isLink:
			_ = os.WriteFile(at, []byte(rapid.SampledFrom([]string{"", "x\n", "y\n", "x\r\ny", "\x00\xff"}).Draw(t, "content")), 0o644)
		case op == "remove":
			_ = os.RemoveAll(at)
		case op == "mkdir":
			_ = os.Mkdir(at, 0o750)
		case op == "chmod" && !isLink:
			_ = os.Chmod(at, rapid.SampledFrom([]fs.FileMode{0o700, 0o555, 0o777, 0o755 | fs.ModeSetgid}).Draw(t, "mode"))
		case op == "move":
			_ = os.Rename(path.Draw(t, "from"), at)
		case op == "symlink":
			_ = os.Symlink(rapid.SampledFrom([]string{"a", "b/a", ".", "nowhere"}).Draw(t, "target"), at)
		case op == "link":
			_ = os.Link(path.Draw(t, "from"), at)
		}
	}
}

// Each undo restores the tree as it was before one more prompt, and each redo
// as it was after, while all that the user does elsewhere stays.
func TestUndoRestoresRandomTrees(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := newProject(t)
		p.walkOnly = rapid.Bool().Draw(t, "walk only")
		p.put("agent/a/a", "start\n")
		p.put("user/a/a", "start\n")
		scramble(t, p, "agent", 12)
		stages := []string{p.files("agent")}
		s := p.start()
		for range rapid.IntRange(1, 3).Draw(t, "prompts") {
			for range rapid.IntRange(1, 3).Draw(t, "steps") {
				s.command(func() { scramble(t, p, "agent", 5) })
				scramble(t, p, "user", 2)
			}
			stages = slices.Compact(append(stages, p.files("agent")))
			if s.say("next"); rapid.Bool().Draw(t, "restart") {
				s.close()
				s = p.start()
			}
		}
		s.close()

		users := p.files("user")
		for _, want := range slices.Backward(stages[:len(stages)-1]) {
			p.equal(p.undo(), "")
			p.equal(p.files("agent"), want)
		}
		for _, want := range stages[1:] {
			p.equal(p.redo(), "")
			p.equal(p.files("agent"), want)
		}
		p.equal(p.files("user"), users)
	})
}

// Whatever both did to the same few paths, a file that the user wrote last is
// still there with the user's words in it.
func TestUndoLosesNothingOfTheUsers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := newProject(t)
		scramble(t, p, ".", 8)
		p.prompt(func() { scramble(t, p, ".", 8) })
		scramble(t, p, ".", 4)
		var written []string
		for line := range strings.Lines(p.files(".")) {
			for _, name := range []string{"a", "b", "a/a", "a/b", "b/a"} {
				if strings.HasPrefix(line, `"/`+name+`" -`) && rapid.Bool().Draw(t, "edit") && os.WriteFile(p.path(name), []byte("user\n"), 0) == nil {
					written = append(written, name)
				}
			}
		}
		p.undo()
		for _, name := range written {
			p.equal(strings.Contains(p.get(name), "user\n"), true)
		}
	})
}

func TestMergeKeepsBothOrRefuses(t *testing.T) {
	for _, c := range []struct{ base, a, b, want string }{
		{"1 2 3", "x 2 3", "1 2 y", "x 2 y"},
		{"1 2 3", "x 2 3", "x 2 y", "x 2 y"},
		{"1 2 3", "2 3", "1 2 3 4", "2 3 4"},
		{"1 2 3", "x 2 3", "1 y 3", ""},
		{"1 2 3", "1 x 2 3", "1 y 2 3", ""},
		{"1 2 3 4", "1 x 4", "1 2 4", ""},
	} {
		lines := func(s string) string { return strings.ReplaceAll(s+" ", " ", "\n") }
		if got, ok := merge(lines(c.base), lines(c.a), lines(c.b)); ok != (c.want != "") || ok && got != lines(c.want) {
			t.Errorf("%+v: got %q, %v", c, got, ok)
		}
	}
}

func FuzzGitFiles(f *testing.F) {
	f.Add("DIRC\x00\x00\x00\x02\x00\x00\x00\x01" + strings.Repeat("\x01", 62) + "f\x00")
	f.Fuzz(func(t *testing.T, index string) {
		if got := staged(index); len(got) > len(index) {
			t.Errorf("%q gave more than it holds: %q", index, got)
		}
	})
}

func FuzzStoredLines(f *testing.F) {
	const state = `1 0 420 1 2 3 4 0 0 1 0  \"/p/.git/HEAD\"`
	f.Add(`{"id":"a","roots":"\"/p\"\n"}` + "\n" + `{"step":["` + state + `\n` + state + `"]}` + "\nbegin {}\n" + `{"undone":true,"git":true}`)
	path := filepath.Join(f.TempDir(), "file")
	f.Fuzz(func(t *testing.T, text string) {
		var c Checkpoint
		if err := cmp.Or(os.WriteFile(path, []byte(text), 0o600), eachLine(path, c.read)); err != nil || c.size > int64(len(text)) {
			t.Errorf("read %d bytes of %d: %v", c.size, len(text), err)
		}
		if p, err := readPicture(path); err != nil || len(p.states) > strings.Count(text, "\n") {
			t.Errorf("%d states: %v", len(p.states), err)
		}
	})
}
