package gitignore

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rein/internal/workspace"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line is read later, and wins
	os.Exit(m.Run())
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// project is a folder in a home of its own.
type project struct {
	t  failer
	ws *workspace.Workspace
}

func newProject(t failer, home string) project {
	home = workspace.Real(home)
	dir := filepath.Join(home, "project")
	p := project{t, workspace.New(dir, dir, home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"})}
	p.put("../.gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
	_ = os.Mkdir(dir, 0o755)
	return p
}

// put reports false if a file is where a folder would have to be, or the reverse.
func (p project) put(name, content string) bool {
	path := filepath.Join(p.ws.Root, name)
	return os.MkdirAll(filepath.Dir(path), 0o755) == nil && os.WriteFile(path, []byte(content), 0o644) == nil
}

func (p project) run(args ...string) string {
	p.t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = p.ws.Root, p.ws.Env
	out, err := cmd.Output()
	if err != nil {
		p.t.Fatalf("%q: %v", args, err)
	}
	return string(out)
}

func (p project) walk(dir string) (paths []string) {
	for file := range Walk(context.Background(), p.ws, filepath.Join(p.ws.Root, dir), nil) {
		paths = append(paths, file.Path)
	}
	return paths
}

func (p project) agreesWithGit(dir string) {
	p.t.Helper()
	listed := p.run("git", "-C", dir, "ls-files", "-zco", "--exclude-standard")
	want := slices.Sorted(strings.FieldsFuncSeq(listed, func(r rune) bool { return r == 0 }))
	if got := slices.Sorted(slices.Values(p.walk(dir))); !slices.Equal(got, want) {
		p.t.Fatalf("in %s:\n got %q\nwant %q", dir, got, want)
	}
}

// unsettled matches a rule such as a**/b, whose stars some versions of git let
// cross a slash, against its manual.
var unsettled = regexp.MustCompile(`(?m)^[^*?[\\\n]*[^/*?[\\\n]\*\*`)

var (
	names  = []string{"a", "b", "ab", "Ba", "a.c", "b.C", "a b", "a ", "#a", "!a", "[a]", "-", "é", "*"}
	tokens = []string{
		"a", "a", "b", "A", ".c", "/", "/", "/", "*", "*", "**", "**/", "/**", "?", "!", " ", "#", "é", "\r", "-",
		`\`, `\ `, `\!`, `\#`, `\/`, `\*`, "[", "]", "[ab]", "[!a]", "[^b]", "[a-c]", "[A-B]", "[]a]", "[[:upper:]]", "[[:x:]]", "[a/]",
	}
)

func joined(parts *rapid.Generator[string], most int, between string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(parts, 1, most), func(s []string) string { return strings.Join(s, between) })
}

func TestRandomTreesAgreeWithGit(t *testing.T) {
	// No two names differ only in case: where core.ignoreCase is set, they could not both exist.
	path := joined(rapid.OneOf(rapid.SampledFrom(names[:3]), rapid.SampledFrom(names)), 4, "/")
	line := joined(rapid.SampledFrom(tokens), 4, "").Filter(func(s string) bool { return !unsettled.MatchString(s) })
	ignoreFile := rapid.Custom(func(t *rapid.T) string {
		negated := rapid.Map(line, func(s string) string { return "!" + s }).Filter(func(s string) bool { return !unsettled.MatchString(s) })
		end := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")
		return rapid.SampledFrom([]string{"", "\uFEFF"}).Draw(t, "bom") + joined(rapid.OneOf(line, path, negated), 6, end).Draw(t, "lines")
	})
	rapid.Check(t, func(rt *rapid.T) {
		p := newProject(rt, t.TempDir())
		p.run("git", "init", "-q", "--template=")
		var made []string
		for _, name := range rapid.SliceOfN(path, 10, 30).Draw(rt, "files") {
			if p.put(name, "") {
				made = append(made, name)
			}
		}
		p.run(append([]string{"git", "update-index", "--add", "--"}, made[:min(len(made), rapid.IntRange(0, 3).Draw(rt, "tracked"))]...)...)
		p.put(".git/config", "[core]\nignoreCase = "+strconv.FormatBool(rapid.Bool().Draw(rt, "fold")))
		for _, name := range []string{".gitignore", "a/.gitignore", "a/b/.gitignore", ".git/info/exclude", "../.config/git/ignore"} {
			if rapid.Bool().Draw(rt, name) {
				p.put(name, ignoreFile.Draw(rt, "rules"))
			}
		}
		p.agreesWithGit(".")
	})
}

func FuzzRulesAgreeWithGit(f *testing.F) {
	for _, seed := range []string{
		"*\n!*/\n!*.c", "**/a/b", "a/**", "a/**/b", `**\/b`, "[!a].c", "a\\ \n", "a  \r\n", "\uFEFFa", "/a/\n!a/b", "??",
		"[a-]", "[]-b]", "[[:alpha:]-]", "[[:]a]", `[\a-\c]`, "[b-a]", "a\\", "a//b", "*a*a*a*a*a*a*a*a*a*a*a*a*b", "[[:punct:]]*",
	} {
		f.Add(seed)
	}
	p := newProject(f, f.TempDir())
	p.run("git", "init", "-q", "--template=")
	for _, dir := range []string{"a/a/b/", "a/b/", "b/", "a/", ""} {
		for _, name := range append(names, strings.Repeat("a", 40)) {
			p.put(dir+name, "")
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if unsettled.MatchString(text) {
			t.Skip()
		}
		p := project{t, p.ws}
		p.put(".gitignore", text)
		p.agreesWithGit(".")
	})
}

func TestLayouts(t *testing.T) {
	for _, c := range []struct{ name, script, root, want string }{
		{"a nested repository has its own rules", `git init -q; git init -q in; echo a > .gitignore; echo b > in/.git/info/exclude; touch a b in/a in/b`, ".", ".gitignore b in/a"},
		{"an ignored repository is left out", `git init -q; git init -q in; echo in > .git/info/exclude; touch a in/a`, ".", "a"},
		{"a submodule is tracked", `git init -q; git init -q in; touch in/a; git -C in add a; git -C in commit -qm a; git add in; echo in > .git/info/exclude`, ".", "in/a"},
		{"an empty .git is no repository", `git init -q; mkdir -p in/.git; echo a > .git/info/exclude; touch in/a in/b`, ".", "in/b"},
		{"a linked worktree shares info/exclude, not the index", `git init -q; git commit -qm a --allow-empty; git worktree add -q w; echo '*.o' > .git/info/exclude; touch w/a.o w/b.o; git -C w add -f b.o`, "w", "b.o"},
		{"rules above the root count", `git init -q; mkdir -p a/b; echo /a/b/x > .gitignore; echo 'y*' > a/.gitignore; touch a/b/{x,y,y2,z}; git add -f a/b/y2`, "a/b", "y2 z"},
		{"an ignored root is walked whole", `git init -q; mkdir -p a/b; printf 'a\n*.o' > .gitignore; touch a/b/x.o`, "a/b", "x.o"},
		{"core.excludesFile replaces the default", `git init -q; mkdir -p ~/.config/git; echo a > ~/.config/git/ignore; echo b > ~/mine; git config core.excludesFile ../mine; touch a b`, ".", "a"},
		{"a linked .gitignore is not read", `git init -q; echo a > rules; ln -s rules .gitignore; touch a`, ".", ".gitignore a rules"},
		{"links are not followed, pipes not opened", `mkdir d; ln -s .. d/up; mkfifo .gitignore`, ".", "d/up"},
		{"a repository of dotfiles has no say", `git init -q ~; echo '*' > ~/.gitignore; echo a > .gitignore; touch a b`, ".", ".gitignore b"},
		{"no repository", `mkdir d; echo a > .gitignore; touch d/a d/b`, "d", "b"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newProject(t, t.TempDir())
			p.run("bash", "-ec", c.script)
			if got := strings.Join(p.walk(c.root), " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestWalkWithoutGit(t *testing.T) {
	p := newProject(t, t.TempDir())
	p.run("bash", "-ec", "git init -q; echo a > .git/info/exclude; echo b > .gitignore; touch a b c")
	t.Setenv("PATH", t.TempDir())
	if got := p.walk("."); !slices.Equal(got, []string{".gitignore", "c"}) {
		t.Errorf("got %q", got)
	}
}

func TestWalkRunsNoProgramOfTheRepository(t *testing.T) {
	p := newProject(t, t.TempDir())
	p.run("bash", "-ec", "git init -q; echo a > .gitignore; touch a; git add -f a; git config core.fsmonitor 'touch ran #'")
	p.walk(".")
	if got := p.walk("."); !slices.Equal(got, []string{".gitignore", "a"}) {
		t.Errorf("got %q", got)
	}
}
