package cmdline

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rein/internal/proptest"
)

// holds checks a property of each line in yes, and its absence in each of no.
func holds(t *testing.T, property func(*Line) bool, yes, no []string) {
	t.Helper()
	for _, command := range slices.Concat(yes, no) {
		if got := property(Parse(command)); got != slices.Contains(yes, command) {
			t.Errorf("%q: got %v", command, got)
		}
	}
}

func TestReadOnly(t *testing.T) {
	holds(t, (*Line).ReadOnly, []string{
		"", "ls # rm f", "cat <<EOF\n$HOME\nEOF", "cat <<'EOF'\n$(rm f)\nEOF", "echo $((6*7))", "sleep 1; echo a >&2",
		"x=1; echo $x", "cat <(ls) 2>/dev/null", "bash -c 'ls | wc -l'", "echo a{b,c}", "[[ -f x ]] && echo y", `[ -f "$x" ]`,
		"sed -n '/a/,/b/p' f", "sed 's/[a-z]w/e/g' f", "awk 'NR>5 {print $1}' f", "ls \\\n -l", "rg x -- *.go",
	}, []string{
		"cat <<EOF\n$(rm f)\nEOF", "echo ${x:-$(rm f)}", "echo $((x))", "echo ${!x}", "echo ${x@P}", "echo ${a[i]}", "[[ $x -eq 1 ]]",
		"ls >&f", "ls <>f", "ls {fd}>/dev/null", "cat </dev/tcp/localhost/1", "ls() { rm f; }; ls", "./ls", "PATH=. ls", "PATH=.; ls",
		"for PATH in .; do ls; done", "read PATH; ls", "printf -v PATH .", "printf %n PATH", "test -v 'a[$(rm f)]'", "ls; (", "ls\r",
		"sed -n 'w f' g", "sed 's/a/b/w f' g", "sed 's/a/b/e' g", "sed 's/[/]/p/w f' g", "sed -ni p f", "sed --in-pl p f", "sed p *",
		"awk '{print > \"f\"}'", "awk 'BEGIN{system(\"ls\")}'", "sort -uo f g", "sort --out=f g", "uniq a b", "uniq *", "find . $x",
		"find . -{print,delete}", "rg --pre=sh x", "rg x *", "ls | xargs sort", "timeout $x ls", "time -p rm f", "/usr/bin/time -o f ls",
		"bash -lc ls", `bash -c "ls $x"`, "git -c core.pager=sh log", "git diff --output=f", "git branch x", "echo @($(rm f))",
		"xxd -ps a b", "git log --grep -- --output=f", "x=/dev/null; echo >$x", "x=; tee $x",
	})
}

func TestChangesDir(t *testing.T) {
	holds(t, (*Line).ChangesDir, []string{
		"cd x", `\cd x`, `c''d x`, `$'\x63d' x`, "{cd,x}", "$c x", "c? x", "builtin cd x", "command -p cd x", "time cd x", "X=1 cd x",
		"pushd x", "popd", ". f", "source f", "eval \"$x\"", "f() { cd x; }; f", "if a; then cd x; fi", "trap 'cd x' EXIT", "cd x; (",
	}, []string{"ls", "echo cd", "git -C x status", "make -C x", "env -C x ls"})
}

func TestWaits(t *testing.T) {
	holds(t, (*Line).Waits, []string{"sleep 1", "make && /bin/sleep 2", "timeout 5 tail -f log", "wait"}, []string{"echo sleep", "ls"})
}

func TestPrintsFiles(t *testing.T) {
	holds(t, (*Line).PrintsFiles,
		[]string{"cat a b", "head -50 a | tail -5", "sed -n 1,9p a", "git diff", "cd x && git show HEAD 2>&1", "echo ---; nl a", "diff a b"},
		[]string{"", "echo a", "ls", "cat a; ls", "make | tail", "cat a > b", "git log", "sed -i s/a/b/ f", "grep a f | head"})
}

func TestShowsFiles(t *testing.T) {
	holds(t, (*Line).ShowsFiles, []string{"cat a", "make; cat log", "git add . && git diff --cached"}, []string{"", "ls", "make | tail", "git log"})
}

func TestFiles(t *testing.T) {
	for command, want := range map[string]string{
		`cd a && rm b`:                 "./a/b",
		`cd a; rm b`:                   "./a/b ./b",
		`(cd a); cd b | cat; rm c`:     "./c",
		`cd a || rm b`:                 "./a/b ./b",
		`rm ~/a "$HOME/b" '~/c' /d`:    "~/a ~/b ./~/c /d",
		`rm a.{x,y} "*" b\ *`:          "./a.x ./a.y ./* ./b *",
		`d=a; rm -r "$d"/b`:            "./a/b",
		`for f in a b; do rm $f; done`: "./a ./b",
		`find a -name '*.o' -delete`:   "./a/**/*.o",
		`find a -exec rm {} +`:         "./a",
		`cd "$x" && rm a`:              "./" + Unknown + "/a",
	} {
		var got []string
		for _, p := range Parse(command).Parts {
			for _, f := range p.Files {
				if f.Access == Remove {
					got = append(got, f.Path)
				}
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: removes %q, want %q", command, got, want)
		}
	}
}

// What is too deep to follow must be given up on, neither trusted nor crashed on.
func TestPastTheLimits(t *testing.T) {
	for _, piece := range []string{"(", "$(", "{ ", "echo ${x:-", "env ", "eval ", "ls && ", "find -exec ", "{a,b}", "x=$x$x; $x;"} {
		if line := Parse(strings.Repeat(piece, 5000) + "ls"); line.ReadOnly() || !line.ChangesDir() {
			t.Errorf("%q, repeated, is trusted", piece)
		}
	}
}

// Bash itself is the oracle: random lines are run in a throw-away folder.
func TestAgainstBash(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("needs bash")
	}
	simple := rapid.SampledFrom([]string{
		"ls", "cat a", "echo hi", "true", "false", "sort a", "sed -n 1p a", "find . -name a", "x=touch", "y=cd", "cd sub", `c"d" sub`, "$y sub",
		"touch b", "rm a", "$x b", "echo >b", "sort -o b a", "sed -n 'w b' a", "find . -name a -delete", "uniq a b", "{touch,b}", "tee b",
	})
	forms := rapid.SampledFrom([]string{
		"%s", "{ %s; }", "( %s )", "echo $( %s )", `echo "${z:-$( %s )}"`, "if true; then %s; fi", "for i in 1; do %s; done", "time %s",
		"cat <<< $( %s )", "true && %s", "false || %s", "ls | %s", "%s; ls", "command %s", "eval %q", "bash -c %q", "echo %q", "case a in a) %s;; esac",
	})
	top := t.TempDir()
	proptest.Check(t, func(t *rapid.T) {
		command := strings.Join(rapid.SliceOfN(simple, 1, 2).Draw(t, "commands"), "; ")
		for _, form := range rapid.SliceOfN(forms, 0, 3).Draw(t, "forms") {
			command = fmt.Sprintf(form, command)
		}
		dir, err := os.MkdirTemp(top, "")
		if err != nil || os.Mkdir(filepath.Join(dir, "sub"), 0o700) != nil || os.WriteFile(filepath.Join(dir, "a"), []byte("a\n"), 0o600) != nil {
			t.Fatal("no folder to work in")
		}
		bash := exec.Command("bash", "-c", `eval "$0" >/dev/null; pwd`, command)
		bash.Dir, bash.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}
		end, _ := bash.Output() // many of the lines fail
		var names []string
		_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, _ error) error { names = append(names, name); return nil })
		line := Parse(command)
		if line.ReadOnly() && !slices.Equal(names, []string{".", "a", "sub"}) {
			t.Fatalf("%s is called read-only, and left %q", command, names)
		}
		if !line.ChangesDir() && strings.HasSuffix(string(end), "sub\n") {
			t.Fatalf("%s changed the directory unnoticed", command)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"cd a && git -C b diff | sed -n '1p;s/a/b/' >c", "find . -name '*.o' -exec rm {} +", "bash <<EOF\nls $x\nEOF", `env -S 'a b' $'\x41' {a,b}~`,
		"for f in *; do x=${f%.c}; cp -t $x \"$f\"; done", "xargs -I% sudo -u a timeout 5 awk -F: %", "git -c alias.a='!b' a; trap a b; npx -c a",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, command string) {
		line := Parse(command)
		if line.PrintsFiles() && !line.ReadOnly() {
			t.Error("it only prints, yet is not read-only")
		}
		for _, p := range line.Parts {
			if p.ReadOnly && (p.Risk != "" || slices.ContainsFunc(p.Files, func(f File) bool { return f.Access.Writes() })) {
				t.Errorf("%+v is read-only", p)
			}
		}
		if after := Parse("cd a; touch b\n" + command); after.ReadOnly() || !after.ChangesDir() {
			t.Error("what follows a command hides it")
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for b.Loop() {
		Parse("cd internal && go test ./... 2>&1 | tail -20")
	}
}
