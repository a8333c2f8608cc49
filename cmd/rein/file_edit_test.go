package main

import (
	"os"
	"strings"
	"testing"

	"rein/llm/llmtest"
)

func TestFileChangesOnlyTheBytesMeant(tt *testing.T) {
	t := newTrial(tt)
	edit := func(old, replacement string, more ...any) llmtest.Call {
		return fileEdit("", old, replacement, more...)
	}
	write := func(content string) llmtest.Call { return fileWrite("", content) }
	cases := []struct {
		name, before, encoding string
		change                 llmtest.Call
		after                  string // or else
		refusal                string
	}{
		{"crlf", "a\r\nb\r\n", "", edit("a\nb", "1\n2\n3"), "1\r\n2\r\n3\r\n", ""},
		{"crlf quoted", "a\r\nb\r\n", "", edit("a\r\nb", "1\n2"), "1\r\n2\r\n", ""},
		{"crlf given", "a\r\nb\r\n", "", edit("a\r\nb", "1\r\n2"), "1\r\n2\r\n", ""},
		{"crlf write", "a\r\nb", "", write("a\nb\nc\n"), "a\r\nb\r\nc\r\n", ""},
		{"mixed ends", "a\r\nb\nc\r\nd\n", "", edit("a\nb\nc\nd", "A\nB\nc\nD\nE"), "A\r\nB\nc\r\nD\nE\n", ""},
		{"mixed write", "a\r\nb\nc\r\n", "", write("new\na\nb\nC\n"), "new\r\na\r\nb\nC\r\n", ""},
		{"bom write", "\ufeffa\n", "", write("b\n"), "\ufeffb\n", ""},
		{"bom given", "\ufeffa\n", "", write("\ufeffb\n"), "\ufeffb\n", ""},
		{"utf-16le", "\xff\xfe\x2d\x4e\r\x00\n\x00", "", edit("中", "文\na"), "\xff\xfe\x87\x65\r\x00\n\x00a\x00\r\x00\n\x00", ""},
		{"utf-16be", "\xfe\xff\x00a\x00\n", "", write("中\n"), "\xfe\xff\x4e\x2d\x00\n", ""},
		{"gbk", "# \xd6\xd0\xff\n", "gbk", edit("中", "中文"), "# \xd6\xd0\xce\xc4\xff\n", ""},
		{"gbk lacks it", "\xd6\xd0\n", "gbk", edit("中", "😀"), "", "no code for \"😀\""},
		{"big5", "\xa5\\ \\\n", "big5", edit(`\`, "/"), "\xa5\\ /\n", ""},
		{"unnamed ascii", "x = 1 # \xd6\xd0\n", "", edit("x = 1", "x = 2"), "x = 2 # \xd6\xd0\n", ""},
		{"unnamed trail byte", "\xa5\\\n", "", edit(`\`, "/"), "", "encoding"},
		{"unnamed chinese", "x # \xd6\xd0\n", "", edit("x", "文"), "", "encoding"},
		{"unnamed write", "x # \xd6\xd0\n", "", write("x # \uFFFD\n"), "", "encoding"},
		{"stray byte", "é\xff\n", "utf-8", edit("é", "è"), "è\xff\n", ""},
		{"tabs", "if x {\n\treturn 1\n}\n", "", edit("if x {\n    return 1", "y"), "", `Line 2 differs in spacing or punctuation: the file has "\treturn 1" where you have "    return 1"`},
		{"curly quotes", "say(“hi”)  \n‘x’ \n", "", edit(`say("hi")`, "y"), "", `\u201chi\u201d`},
		{"no spill", "“a”  \nb\n‘c’\t\n", "", edit("b", "B"), "“a”  \nB\n‘c’\t\n", ""},
		{"no final newline", "a\nb", "", edit("a", "A"), "A\nb", ""},
		{"two final newlines", "a\nb\n\n", "", edit("a", "A"), "A\nb\n\n", ""},
		{"literal", "a\n", "", edit("a", `$$ $1 $& \n`), "$$ $1 $& \\n\n", ""},
		{"insert", "a\nb\nc\n", "", edit("b\n", "b\nnew\n"), "a\nb\nnew\nc\n", ""},
		{"insert unanchored", "a\n", "", edit("", "new\n"), "", "old_string is empty"},
		{"delete", "a\r\nb\r\nc", "", edit("b\n", ""), "a\r\nc", ""},
		{"same", "a\n", "", edit("a", "a"), "", "the same"},
		{"ambiguous", "x = 1\ny\nf(x = 1)\n", "", edit("x = 1", "z"), "", "\n1→x = 1\n3→f(x = 1)"},
		{"overlapping", "aaa\n", "", edit("aa", "b"), "", "more than once"},
		{"all", "a\r\na\naa", "", edit("a", "b\nb", "replace_all", true), "b\r\nb\r\nb\nb\nb\nbb\nb", ""},
		{"too many", strings.Repeat("a", 100_001), "", edit("a", "b", "replace_all", true), "", "over 100000 times"},
		{"too large", strings.Repeat("a", 1000), "", edit("a", strings.Repeat("b", 40_000), "replace_all", true), "", "larger than 32 MiB"},
		{"typo", fileLines(40) + "total := price * count\n" + fileLines(9), "", edit("totl := price*cnt", "x"), "", "\n40→line 40\n41→total := price * count\n42→line 1"},
		{"chinese typo", fileLines(9) + "计算订单的总价\n", "", edit("计算定单的总价", "x"), "", "10→计算订单的总价"},
		{"nothing like it", "a\n", "", edit("something", "x"), "", "nor is anything like it"},
	}
	var calls []llmtest.Call
	for _, c := range cases {
		t.put(c.name, c.before)
		c.change.Input.(args)["file_path"] = c.name
		calls = append(calls, fileRead(c.name, "encoding", c.encoding), c.change)
	}
	results := fileTry(t, calls...)
	for i, c := range cases {
		if c.refusal != "" {
			c.after = c.before
		}
		read, r := results[2*i], results[2*i+1]
		if got := t.get(c.name); got != c.after || r.IsError != (c.refusal != "") || !strings.Contains(r.Text, c.refusal) {
			t.Errorf("%s: the file is %q, want %q\n%s", c.name, got, c.after, r.Text)
		}
		if strings.Contains(read.Text, "not Unicode") != strings.HasPrefix(c.name, "unnamed") {
			t.Errorf("%s: Read gave %q", c.name, read.Text)
		}
	}
}

func TestFileEncodingIsDroppedOnceConverted(tt *testing.T) {
	t := newTrial(tt)
	t.put("f", "\xd6\xd0 x\n")
	fileTry(t, fileRead("f", "encoding", "gbk"), bash("echo '中 x' > f"), fileEdit("f", "x", "文"))
	equal(t, t.get("f"), "中 文\n")
}

func TestFileTwiceInOneReply(tt *testing.T) {
	t := newTrial(tt)
	t.put("f", "one\ntwo\n")
	e := t.playWith(fileFlags, llmtest.Use(fileRead("f", "limit", 1), fileRead("f", "offset", 2)),
		llmtest.Use(fileEdit("f", "one", "1"), fileEdit("f", "two", "2"), fileRead("f"), fileWrite("f", "3\n")))
	t.has(e.requests[2].Result(), "Edited f at line 1.\nEdited f at line 2.\n1→1\n2\nWrote f.")
	equal(t, t.get("f"), "3\n")
}

func TestFileUnseenTextIsNotOverwritten(tt *testing.T) {
	t := newTrial(tt)
	t.put("f", "a\nb\na\n")
	r := fileTry(t, fileWrite("f", "x"), fileEdit("f", "b", "c"), fileWrite("f", "x"), fileRead("f", "limit", 1), fileWrite("f", "x"),
		fileRead("f", "offset", 2), bash(`cp -p f was; printf 'a\nU\na\n' > f; touch -r was f`), // the same size and time
		fileWrite("f", "x"), fileEdit("f", "c", "x"), fileEdit("f", "a", "x", "replace_all", true), fileEdit("f", "a\nU", "A\nU"), fileWrite("f", "x"))
	fileRefused(t, r[0], "not Read it")
	equal(t, r[1].Text, "Edited f at line 2.")
	fileRefused(t, r[2], "only part")
	fileRefused(t, r[4], "only part")
	for _, refused := range r[7:10] {
		fileRefused(t, refused, "changed since you read it")
	}
	t.has(r[10].Text, "Edited", "also changed")
	fileRefused(t, r[11], "only part")
	equal(t, t.get("f"), "A\nU\na\n")

	fileTry(t, fileRead("f", "offset", 2), fileRead("f", "limit", 1), fileWrite("f", "x"))
	equal(t, t.get("f"), "x")
}

func TestFileReadInTheSameReplyIsNotYetSeen(tt *testing.T) {
	t := newTrial(tt)
	t.put("f", "own\n")
	e := t.playWith(fileFlags, llmtest.Use(fileRead("f"), fileWrite("f", "blind\n"), bash("cat f")), llmtest.Use(fileWrite("f", "own\nnew\n")))
	fileRefused(t, e.requests[1].Results[1], "before you saw")
	t.has(e.requests[1].Results[2].Text, "own")
	equal(t, t.get("f"), "own\nnew\n")
}

func TestFileCreate(tt *testing.T) {
	t := newTrial(tt)
	t.put("empty", "")
	t.sh("ln -s later dangling")
	r := fileTry(t, fileWrite("a/b/c", "1\r\n"), fileWrite("a/b/c", "2\n"), fileEdit("d", "", "3"), fileWrite("empty", "4"), fileWrite("dangling", "5"),
		fileEdit("absent", "a", "b"), fileWrite("d/e", "6"))
	equal(t, r[0].Text, "Created a/b/c.")
	equal(t, t.get("a/b/c")+t.get("d")+t.get("empty")+t.get("later"), "2\r\n345")
	fileRefused(t, r[5], "no such file")
	fileRefused(t, r[6], "not a directory")
}

func TestFileLinksAndModeSurvive(tt *testing.T) {
	t := newTrial(tt)
	t.put("script", "one two\n")
	t.sh("ln script twin; ln -s script link; chgrp $(id -g) script; chgrp 54321 script 2>/dev/null || true; chmod 2751 script")
	const facts = "ls -ln script | cut -c1-10; ls -ln script | awk '{print $2, $3, $4}'; readlink link"
	before := t.sh(facts)
	fileTry(t, fileEdit("link", "one", "1"), fileRead("twin"), fileWrite("twin", "1 2\n"))
	t.has(before, "-rwxr-s--x")
	equal(t, t.sh(facts), before)
	equal(t, t.get("script"), "1 2\n")
	equal(t, t.sh("find ~ -name '*.backup'"), "")
}

func TestFileReadOnlyIsRefused(tt *testing.T) {
	if os.Getuid() == 0 {
		tt.Skip("root may write to any file")
	}
	t := newTrial(tt)
	t.put("f", "a")
	t.sh("chmod 444 f")
	fileRefused(t, fileTry(t, fileEdit("f", "a", "b"))[0], "permission denied")
}

func TestFileDiffIsForTheFrontOnly(tt *testing.T) {
	t := newTrial(tt)
	t.put("f", "keep\r\nold\r\n")
	e := t.playWith(append([]string{"--output-format", "stream-json"}, fileFlags...), llmtest.Use(fileEdit("f", "old", "new")))
	t.has(e.stdout, `"diff":"--- f\n+++ f\n@@ -1,2 +1,2 @@\n keep\n-old\n+new\n"`)
	equal(t, e.requests[1].Result(), "Edited f at line 2.")
}

func TestFileSavedInALegacyEncodingSinceItWasRead(tt *testing.T) {
	t := newTrial(tt)
	t.put("8", "\ufeff中 x\n")
	t.put("16", "\xff\xfex\x00")
	r := fileTry(t, fileRead("8"), fileRead("16"), bash(`printf '\xd6\xd0 x\n' | tee 8 > 16`), fileEdit("8", "x", "文"), fileRead("8"), fileRead("16"))
	fileRefused(t, r[3], "not Unicode")
	t.has(r[4].Text, "not Unicode")
	t.has(r[5].Text, "not Unicode")
	equal(t, t.get("8"), "\xd6\xd0 x\n")
}
