package main

import (
	"strings"
	"testing"

	"rein/llm/llmtest"
)

func searchGrep(pattern string, more ...any) llmtest.Call { return searchCall("Grep", pattern, more) }

func searchGlob(pattern string, more ...any) llmtest.Call { return searchCall("Glob", pattern, more) }

func searchLines(pattern string, more ...any) llmtest.Call {
	return searchGrep(pattern, append(more, "output_mode", "content")...)
}

func searchCall(tool, pattern string, pairs []any) llmtest.Call {
	input := args{"pattern": pattern}
	for i := 0; i < len(pairs); i += 2 {
		input[pairs[i].(string)] = pairs[i+1]
	}
	return call(tool, input)
}

// searchCase is a call and its whole result or, after "error: ", a part of it.
type searchCase struct {
	call llmtest.Call
	want string
}

func searchCheck(t *trial, cases []searchCase, flags ...string) {
	t.Helper()
	var calls []llmtest.Call
	for _, c := range cases {
		calls = append(calls, c.call)
	}
	results := t.playWith(flags, llmtest.Use(calls...)).last().Results
	equal(t, len(results), len(cases))
	for i, got := range results {
		part, fails := strings.CutPrefix(cases[i].want, "error: ")
		if got.IsError != fails || fails && !strings.Contains(got.Text, part) || !fails && got.Text != part {
			t.Errorf("%s %v gave (error: %v)\n%.2000s\nwant\n%s", calls[i].Name, calls[i].Input, got.IsError, got.Text, cases[i].want)
		}
	}
}

func TestSearchGrepParameters(tt *testing.T) {
	t := newTrial(tt)
	t.put("a.go", "one\ntwo\nthree\nfour\nfive\nsix\nseven two\n")
	t.put("sub/b.py", "Two two\n--flag")
	t.put("sub/deep/c.ts", "two\n")
	searchCheck(t, []searchCase{
		{searchGrep("two"), "a.go\nsub/b.py\nsub/deep/c.ts"},
		{searchGrep("nine"), "No matches found."},
		{searchGrep("--flag$"), "sub/b.py"},
		{searchGrep("TWO", "-i", true, "path", "sub"), "sub/b.py\nsub/deep/c.ts"},
		{searchGrep("two", "output_mode", "count"), "a.go:2\nsub/b.py:1\nsub/deep/c.ts:1\n[4 in all, in 3 files.]"},
		{searchGrep("two", "glob", "*.{go,ts}"), "a.go\nsub/deep/c.ts"},
		{searchGrep("two", "glob", "*.go, *.py"), "a.go\nsub/b.py"},
		{searchGrep("two", "glob", "!deep/"), "a.go\nsub/b.py"},
		{searchGrep("two", "glob", "sub/*"), "sub/b.py"},
		{searchGrep("two", "glob", "sub/deep/*", "path", "sub"), "sub/deep/c.ts"},
		{searchGrep("two", "glob", "deep/", "path", "sub"), "sub/deep/c.ts"},
		{searchGrep("two", "type", "py"), "sub/b.py"},
		{searchGrep("two", "type", "typescript"), "sub/deep/c.ts"},
		{searchLines("two$", "glob", "*.go"), "a.go:2:two\na.go:7:seven two"},
		{searchLines("two", "path", "a.go", "-C", 1), "1-one\n2:two\n3-three\n--\n6-six\n7:seven two"},
		{searchLines("four", "path", "a.go", "context", 2, "-A", 0, "-n", false), "two\nthree\nfour"},
		{searchLines("two", "path", "sub", "-A", 1), "sub/b.py:1:Two two\nsub/b.py-2---flag\n--\nsub/deep/c.ts:1:two"},
		{searchLines("[Tt]wo", "path", "sub/b.py", "-o", true), "1:Two\n1:two"},
		{searchLines(`ee\nf.*?ve`, "multiline", true, "-B", 1), "a.go-2-two\na.go:3:three\na.go:4:four\na.go:5:five"},
		{searchLines(`ee\nf|ix`, "multiline", true, "-o", true), "a.go:3:ee\na.go:4:f\na.go:6:ix"},
		{searchLines("e", "path", "a.go", "head_limit", 2, "offset", 1), "3:three\n5:five\n[More left out. Narrow the search, or go on with offset=3.]"},
		{searchGrep("two", "offset", 9), "[Nothing at offset 9: the result has 3 lines.]"},
	})
}

func TestSearchGlobPatterns(tt *testing.T) {
	t := newTrial(tt)
	for _, name := range []string{"a.go", "src/b.go", "src/x/c.go", "src/x/d.txt", "app/[id]/e.ts", "../beside/f.go"} {
		t.put(name, "")
	}
	searchCheck(t, []searchCase{
		{searchGlob("*.go"), "a.go\nsrc/b.go\nsrc/x/c.go"},
		{searchGlob("./*.go"), "a.go"},
		{searchGlob("*/*.go"), "src/b.go"},
		{searchGlob("src/**/*.{go,txt}"), "src/b.go\nsrc/x/c.go\nsrc/x/d.txt"},
		{searchGlob("{src/x,app/*}/[ce].*"), "app/[id]/e.ts\nsrc/x/c.go"},
		{searchGlob(`app/\[id\]/*`), "app/[id]/e.ts"},
		{searchGlob("app/[id]/*"), `No files found. For a name with brackets in it, write \[ and \].`},
		{searchGlob("x/", "path", "src"), "src/x/c.go\nsrc/x/d.txt"},
		{searchGlob(t.path("src/*.go"), "path", "app"), "src/b.go"},
		{searchGlob("../beside/*"), t.path("~/beside/f.go")},
		{searchGlob("~/beside/*"), t.path("~/beside/f.go")},
		{searchGlob("*.rs"), "No files found."},
		{searchGlob("**", "head_limit", 1, "offset", 1), "app/[id]/e.ts\n[3 more left out. Narrow the search, or go on with offset=2.]"},
	})
}

func TestSearchSaysHowToMendACall(tt *testing.T) {
	t := newTrial(tt)
	t.put("a.txt", "a")
	t.fifo("pipe")
	searchCheck(t, []searchCase{
		{searchGrep("f(x"), `error: put a \ before it`},
		{searchGrep("a(?!b)"), "error: no look-around"},
		{searchGrep("(?<=a)b"), "error: no look-around"},
		{searchGrep(`(a)\1`), "error: no backreferences"},
		{searchGrep("*.go"), "error: not a glob"},
		{searchGrep(`a\nb`), "error: set multiline"},
		{searchGrep(strings.Repeat("a", 10_001)), "error: search for a part"},
		{searchGrep(strings.Repeat("a{1000}", 21)), "error: too large"},
		{searchGrep(strings.Repeat(`[\W]`, 2000)), "error: too large"},
		{searchGrep("a", "type", "cobol"), `error: Use glob, such as "*.cobol"`},
		{searchGrep("a", "glob", "*.{c"), "error: close each"},
		{searchGrep("a", "offset", -1), "error: must not be negative"},
		{searchGrep("a", "path", "missing"), "error: missing does not exist"},
		{searchGrep("a", "path", "pipe"), "error: neither a regular file nor a folder"},
		{searchGrep("a"), "a.txt"},
		{searchGlob("[a"), "error: close each"},
		{searchGlob(strings.Repeat("{a,b}", 30)), "error: too large"},
		{searchGlob("*", "path", "a.txt"), "error: is a file"},
	})
}

func TestSearchHonoursGitignore(tt *testing.T) {
	t := newTrial(tt)
	for _, name := range []string{".hidden", "a.log", "keep.log", "tracked.log", "deps/lib/x.log", "mine.swp"} {
		t.put(name, "needle\n")
	}
	t.put(".gitignore", "\uFEFF*.log\r\n!keep.log\r\ndeps/\r\n")
	t.put("~/ignores", "*.swp\n")
	t.sh("git init -q && git add -f tracked.log && git config --global core.excludesFile '~/ignores' && echo needle > .git/needle")
	searchCheck(t, []searchCase{
		{searchGrep("needle"), ".hidden\nkeep.log\ntracked.log"},
		{searchGlob("*"), ".gitignore\n.hidden\nkeep.log\ntracked.log"},
		{searchGrep("needle", "path", "a.log"), "a.log"},
		{searchGrep("needle", "path", "deps"), "deps/lib/x.log"},
		{searchGlob("deps/**/*.log"), "deps/lib/x.log"},
	})
}

func TestSearchReadsFilesAsPeopleSaveThem(tt *testing.T) {
	t := newTrial(tt)
	t.put("bom", "\uFEFFab\ncd\n")
	t.put("crlf", "ab\r\ncd\r\n")
	t.put("utf16", "\xff\xfea\x00b\x00\r\x00\n\x00c\x00d\x00")
	t.put("binary", "ab\ncd\n\x00")
	t.put("latin1", "caf\xe9 au lait\n")
	t.put("中文", "注释 用户名称 Ärger\n")
	t.put("two\nlines", "odd")
	searchCheck(t, []searchCase{
		{searchLines("^ab$"), "bom:1:ab\ncrlf:1:ab\nutf16:1:ab"},
		{searchGrep(`b\ncd`, "multiline", true), "bom\ncrlf\nutf16"},
		{searchGrep(`\s$`), "No matches found."},
		{searchGrep(`\r$`), "crlf\nutf16"},
		{searchGrep("ab", "path", "binary"), "No matches found.\n[Not searched: binary (a binary file).]"},
		{searchLines("caf. au"), "latin1:1:caf\uFFFD au lait"},
		{searchLines(`\b用户\w+|ärger`, "-o", true, "-i", true), "中文:1:用户名称\n中文:1:Ärger"},
		{searchGrep("odd"), `"two\nlines"`},
	})
}

func TestSearchLeavesOutDeniedFiles(tt *testing.T) {
	t := newTrial(tt)
	t.put("open.txt", "needle")
	t.put("private/a.txt", "needle")
	t.put("~/.ssh/a.txt", "needle")
	t.sh("ln -s private/a.txt denied.txt && ln -s ~/.ssh/a.txt secret.txt")
	searchCheck(t, []searchCase{
		{searchLines("needle"), "open.txt:1:needle"},
		{searchGlob("*.txt"), "open.txt"},
	}, "--disallowedTools", "Read(./private/**)")
}
