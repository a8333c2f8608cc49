package search

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"rein/agent"
	"rein/internal/tool/search/regex"
	"rein/internal/workspace"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line is read later, and wins
	goleak.VerifyTestMain(m)
}

type fixture struct {
	testing.TB
	*search
}

func fixtureIn(t testing.TB, dir string) *fixture {
	dir, home := workspace.Real(dir), t.TempDir()
	ws := workspace.New(dir, dir, home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")})
	return &fixture{t, &search{ws, func(string) bool { return true }}}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) put(name, content string) {
	f.must(os.MkdirAll(filepath.Dir(f.ws.Abs(name)), 0o755))
	f.must(os.WriteFile(f.ws.Abs(name), []byte(content), 0o644))
}

func (f *fixture) command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = f.ws.Root, f.ws.Env
	return cmd
}

func (f *fixture) grep(in grepInput) string {
	result, err := f.search.grep(f.Context(), &agent.Call{Effects: f.grepEffects(in)}, in)
	f.must(err)
	return result.Content[0].Text
}

func (f *fixture) glob(pattern string) string {
	in := globInput{Pattern: pattern}
	result, err := f.search.glob(f.Context(), &agent.Call{Effects: f.globEffects(in)}, in)
	f.must(err)
	return result.Content[0].Text
}

func (f *fixture) same(got, want string) {
	f.Helper()
	if got != want {
		f.Errorf("got\n%.1500s\nwant\n%.1500s", got, want)
	}
}

func TestSpecsStaySmall(t *testing.T) {
	size := 0
	for _, tool := range New(nil, nil).Tools {
		size += len(tool.Description) + len(tool.Spec().Schema)
	}
	if t.Log(size); size > 1100 {
		t.Errorf("%d bytes in every request", size)
	}
}

func TestUnreadableFilesLeaveNoTrace(t *testing.T) {
	f := fixtureIn(t, t.TempDir())
	f.put("secret/key", "needle")
	f.put("open/a", "needle")
	for link, target := range map[string]string{"open/file": "../secret/key", "open/folder": "../secret", "denied": "open"} {
		f.must(os.Symlink(target, f.ws.Abs(link)))
	}
	f.mayRead = func(path string) bool {
		return !workspace.Within(f.ws.Abs("secret"), path) && !workspace.Within(f.ws.Abs("denied"), path)
	}
	const refusal = " may not be read, so it was not searched."
	f.same(f.grep(grepInput{Pattern: "needle", Mode: "count"}), "open/a:1")
	for _, path := range []string{"secret", "secret/key", "open/file", "open/folder", "open/../secret", "denied"} {
		f.same(f.grep(grepInput{Pattern: "needle", Path: path, Mode: "content"}), filepath.Clean(path)+refusal)
	}
	f.same(f.glob("**"), "open/a")
	for pattern, want := range map[string]string{
		"open/folder/*": "open/folder" + refusal, "open/../secret/*": "secret" + refusal, f.ws.Abs("secret/*"): "secret" + refusal,
		"denied/*": "denied" + refusal, "*/../secret/*": "No files found.", "{secret,x}/*": "No files found.",
	} {
		f.same(f.glob(pattern), want)
	}
}

func TestPagesJoinUp(t *testing.T) {
	f := fixtureIn(t, t.TempDir())
	var got, want []string
	for i := range 300 {
		name, line := fmt.Sprintf("d%d/f%03d", i/100, i), "x"+strings.Repeat("y", i)
		f.put(name, line)
		want = append(want, name+":1:"+line)
	}
	for offset, more := 0, true; more; {
		text := f.grep(grepInput{Pattern: "x", Mode: "content", Offset: offset})
		var next string
		text, next, more = strings.Cut(text, "\n[More left out. Narrow the search, or go on with offset=")
		if len(text) > maxBytes {
			t.Fatalf("a page of %d bytes", len(text))
		}
		got = append(got, text)
		offset, _ = strconv.Atoi(strings.TrimSuffix(next, ".]"))
	}
	f.same(strings.Join(got, "\n"), strings.Join(want, "\n"))
}

func TestGlobCountsOnlySoFar(t *testing.T) {
	f := fixtureIn(t, t.TempDir())
	for i := range defaultLines + maxCounted {
		f.put(strconv.Itoa(i), "")
	}
	note := func() string { _, note, _ := strings.Cut(f.glob("*"), "["); return note }
	f.same(note(), "1000 more left out. Narrow the search, or go on with offset=250.]")
	f.put("another", "")
	f.same(note(), "More left out. Narrow the search, or go on with offset=250.]")
}

func TestLongLinesAreShownAroundTheMatch(t *testing.T) {
	f := fixtureIn(t, t.TempDir())
	for _, length := range []int{1000, blockSize / 3, maxLine/3 - 335, maxLine/3 - 1, maxLine / 2} {
		filler := strings.Repeat("中", length)
		f.put("f", "first\n"+filler+"needle"+filler+"end\r\nlast needle")
		lines := strings.Split(f.grep(grepInput{Pattern: "中needle中|t needle", Path: "f", Mode: "content", Around: 1}), "\n")
		if len(lines) != 3 || !strings.HasPrefix(lines[1], "2:…中") || !strings.Contains(lines[1], "中needle中") ||
			len(lines[1]) > maxColumns+20 || lines[2] != "3:last needle" {
			t.Errorf("with %d characters: %.600q", length, lines)
		}
		f.same(f.grep(grepInput{Pattern: "^中+needle中+end$", Mode: "count"}), "f:1")
		f.same(f.grep(grepInput{Pattern: "^中+end|中$|\uFFFD"}), noMatches)
	}
}

// endless is a file of one line that never ends. It calls then after so many bytes.
type endless struct {
	left int
	then func()
}

func (e *endless) Read(buf []byte) (int, error) {
	if e.left -= len(buf); e.left < 0 {
		e.then()
	}
	return copy(buf, strings.Repeat("a", 4096)), nil
}

func TestEndlessLineTakesBoundedMemoryAndStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	pattern, _ := regex.Compile("ab", regex.Options{})
	s := (&query{pattern: pattern}).scanner(ctx)
	_ = s.begin(&endless{5 * maxLine, cancel})
	_, _, err := s.longLine()
	if !errors.Is(err, context.Canceled) || cap(s.buf) > maxLine {
		t.Errorf("ended with %v and a buffer of %d bytes", err, cap(s.buf))
	}
}

func TestCancelledSearchIsAnError(t *testing.T) {
	f := fixtureIn(t, t.TempDir())
	for i := range 200 {
		f.put(strconv.Itoa(i), "x")
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	asked := 0
	f.mayRead = func(path string) bool {
		if cancel(); path != f.ws.Root {
			asked++
		}
		return true
	}
	in := grepInput{Pattern: "x"}
	if _, err := f.search.grep(ctx, &agent.Call{Effects: f.grepEffects(in)}, in); !errors.Is(err, context.Canceled) || asked != 1 {
		t.Errorf("ended with %v after %d files", err, asked)
	}
}

func TestSaysWhatItCouldNotSearch(t *testing.T) {
	f := fixtureIn(t, t.TempDir())
	f.put("big", strings.Repeat("a\n", maxMultiline/2+1))
	f.same(f.grep(grepInput{Pattern: "a", Multiline: true}), noMatches+"\n[Not searched: big (over the 16 MiB that multiline takes).]")
	f.put("big", strings.Repeat("a\n", maxMultiline/2-1)+"b\n")
	f.same(f.grep(grepInput{Pattern: `a\nb`, Multiline: true}), "big")
	if os.Geteuid() > 0 {
		f.must(os.Chmod(f.ws.Abs("big"), 0))
		f.same(f.grep(grepInput{Pattern: "a"}), noMatches+"\n[Not searched: big (permission denied).]")
	}
}

func TestAgreesWithRipgrep(t *testing.T) {
	if _, err := exec.LookPath("rg"); err != nil {
		t.Skip("needs rg")
	}
	f := fixtureIn(t, t.TempDir())
	words := rapid.SampledFrom([]string{"foo", "Foo", "bar", " ", "中文", "é", "7", "\n", "\n", "\n", strings.Repeat("-\n", blockSize/2-9)})
	patterns := rapid.SampledFrom([]string{"foo", `^bar`, `o$`, `\bfoo\b`, `\w+7`, `foo|中`, `[^-\s]{5}`, `文\b`})
	rapid.Check(t, func(t *rapid.T) {
		for _, name := range []string{"a", "b/c", "d"} {
			f.put(name, strings.Join(rapid.SliceOfN(words, 0, 30).Draw(t, name), ""))
		}
		in := grepInput{Pattern: patterns.Draw(t, "pattern"), Mode: "content", HeadLimit: new(0), IgnoreCase: rapid.Bool().Draw(t, "-i")}
		flags := []string{"rg", "--sort=path", "-n", "-e", in.Pattern}
		if in.IgnoreCase {
			flags = append(flags, "-i")
		}
		if in.OnlyMatches = rapid.Bool().Draw(t, "-o"); in.OnlyMatches {
			flags = append(flags, "-o")
		} else {
			in.After, in.Before = new(rapid.IntRange(0, 3).Draw(t, "-A")), new(rapid.IntRange(0, 12).Draw(t, "-B"))
			flags = append(flags, fmt.Sprint("-A", *in.After), fmt.Sprint("-B", *in.Before))
		}
		want, _ := f.command(flags...).Output() // it fails if nothing matches
		if got := strings.TrimPrefix(f.grep(in)+"\n", noMatches+"\n"); got != string(want) {
			t.Fatalf("got\n%s\nwant\n%s", got, want)
		}
	})
}
