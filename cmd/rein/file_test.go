package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"rein/llm/llmtest"
)

// fileCall makes a call of the file tools. more holds pairs of a parameter and its value.
func fileCall(tool, path string, more ...any) llmtest.Call {
	input := args{"file_path": path}
	for i := 0; i < len(more); i += 2 {
		input[more[i].(string)] = more[i+1]
	}
	return call(tool, input)
}

func fileRead(path string, more ...any) llmtest.Call { return fileCall("Read", path, more...) }

func fileWrite(path, content string) llmtest.Call { return fileCall("Write", path, "content", content) }

func fileEdit(path, old, replacement string, more ...any) llmtest.Call {
	return fileCall("Edit", path, append(more, "old_string", old, "new_string", replacement)...)
}

// fileFlags leave the file tools to answer for themselves.
var fileFlags = []string{"--permission-mode", "bypassPermissions"}

func fileTry(t *trial, calls ...llmtest.Call) []llmtest.Result {
	t.Helper()
	return t.tryWith(fileFlags, calls...)
}

func fileRefused(t *trial, r llmtest.Result, parts ...string) {
	t.Helper()
	if !r.IsError {
		t.Errorf("not an error: %.300s", r.Text)
	}
	t.has(r.Text, parts...)
}

func fileLines(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "line %d\n", i+1)
	}
	return text.String()
}

func TestFileReadRanges(tt *testing.T) {
	t := newTrial(tt)
	t.put("six", "\ufeffa\r\n\tb\r\n\nd\ne\nf")
	t.put("long", fileLines(2500))
	t.put("wide", strings.Repeat(strings.Repeat("x", 999)+"\n", 100))
	t.put("empty", "")
	r := fileTry(t, fileRead("six"), fileRead("long", "offset", 9, "limit", 3), fileRead("long"), fileRead("long", "offset", 2001),
		fileRead("long", "offset", 2501), fileRead("long", "limit", -1), fileRead("wide"), fileRead("wide", "allow_large", true), fileRead("empty"))
	equal(t, r[0].Text, "1→a\n\tb\n\nd\n5→e\nf")
	equal(t, r[1].Text, "9→line 9\n10→line 10\nline 11\n[Lines 9-11 of 2500. For more, set offset to 12.]")
	t.has(r[2].Text, "2000→line 2000\n[Lines 1-2000 of 2500")
	t.has(r[3].Text, "2001→line 2001\n", "2500→line 2500")
	fileRefused(t, r[4], "ends at line 2500")
	fileRefused(t, r[5], "negative")
	t.has(r[6].Text, "[Lines 1-65 of 100")
	t.has(r[7].Text, "100→x")
	t.has(r[8].Text, "empty")
}

func TestFileReadWhatIsNotText(tt *testing.T) {
	t := newTrial(tt)
	t.put("binary", "\x7fELF\x00\x01")
	t.put("utf32", "\xff\xfe\x00\x00a\x00\x00\x00")
	t.put("no-bom", "h\x00i\x00")
	t.fifo("pipe")
	t.sh("ln -s loop loop")
	r := fileTry(t, fileRead("binary"), fileRead("utf32"), fileRead("."), fileRead("pipe"), fileRead("/dev/zero"), fileRead("absent"), fileRead("loop"),
		fileWrite("pipe", "x"), fileEdit("binary", "ELF", "x"), fileWrite("folder/", "x"), fileRead("binary", "encoding", "klingon"),
		fileRead("no-bom", "encoding", "utf-16le"))
	for i, says := range []string{"binary", "binary", "directory", "pipe", "device", "no such file", "loops", "pipe", "binary", "directory", "gbk"} {
		fileRefused(t, r[i], says)
	}
	t.has(r[11].Text, "1→hi")
}

func TestFileReadKeepsReinsKeys(tt *testing.T) {
	t := newTrial(tt)
	r := t.try(fileRead("/proc/self/environ", "encoding", "utf-8"), fileRead("/proc/thread-self/environ", "encoding", "utf-8"))
	t.lacks(r[0].Text+r[1].Text, testKey)
}

func TestFileReadAGigabyteOnOneLine(tt *testing.T) {
	t := newTrial(tt)
	t.put("huge", "first\n"+strings.Repeat("中", 10_000))
	t.must(os.Truncate(t.path("huge"), 1<<30)) // a hole, which takes no room
	t.put("minified", strings.Repeat("x", 5000)+"END\r\nnext\n")
	r := fileTry(t, fileRead("huge"), fileEdit("huge", "first", "x"),
		fileRead("minified"), fileWrite("minified", "x"), fileRead("minified", "allow_large", true), fileWrite("minified", "x"))
	t.has(r[0].Text, "1→first\n中", "中… [cut: this line goes on")
	equal(t, len(r[0].Text) < 5000, true)
	fileRefused(t, r[1], "larger than 32 MiB")
	t.has(r[2].Text, "x… [cut: 907 more bytes]\nnext", "allow_large")
	fileRefused(t, r[3], "only part")
	t.has(r[4].Text, "xEND\nnext")
	equal(t, t.get("minified"), "x")
}

func TestFileReadAgainCostsOneLine(tt *testing.T) {
	t := newTrial(tt)
	t.put("f", fileLines(50))
	t.sh("ln -s f link")
	r := fileTry(t, fileRead("f", "limit", 10), fileRead("f"), fileRead("link"), fileRead("f", "offset", 20, "limit", 5),
		bash("touch f"), fileRead("f"), bash("echo more >> f"), fileRead("f"))
	const again = "[Unchanged since you read it above.]"
	t.has(r[1].Text, "line 50")
	equal(t, r[2].Text+r[3].Text+r[5].Text, again+again+again)
	t.has(r[7].Text, "line 1\n", "more")
}

func TestFileKnowledgeSurvivesResume(tt *testing.T) {
	t := newTrial(tt)
	t.put("gbk", "\xd6\xd0\n")
	t.put("changed", "old\n")
	fileTry(t, fileRead("gbk", "encoding", "GB2312"), fileRead("changed"))
	t.put("changed", "own\n")
	r := t.tryWith(append([]string{"--continue"}, fileFlags...), fileRead("gbk"), fileWrite("gbk", "中文\n"), fileWrite("changed", "new\n"))
	t.has(r[0].Text, "Unchanged")
	equal(t, t.get("gbk"), "\xd6\xd0\xce\xc4\n")
	fileRefused(t, r[2], "changed since")
	equal(t, t.get("changed"), "own\n")
}

func TestFileReadNotebook(tt *testing.T) {
	t := newTrial(tt)
	t.put("n.ipynb", `{"nbformat": 4, "cells": [
		{"cell_type": "markdown", "source": "# Title"},
		{"cell_type": "code", "source": ["x = 1\n", "plot(x)"], "outputs": [
			{"output_type": "stream", "text": ["`+strings.Repeat("noise ", 5000)+`", "last"]},
			{"output_type": "execute_result", "data": {"text/plain": ["42"], "application/json": {"a": 1}}},
			{"output_type": "display_data", "data": {"image/png": "`+filePNGBase64(t)+`\n"}},
			{"output_type": "error", "ename": "KeyError", "evalue": "'k'", "traceback": ["\u001b[0;31mline 2\u001b[0m"]}]}]}`)
	t.put("broken.ipynb", `{"cells": [<<<<<<< HEAD`)
	r := fileTry(t, fileRead("n.ipynb", "limit", 5), fileRead("n.ipynb"), fileEdit("n.ipynb", "x = 1\nplot(x)", "y"),
		fileRead("n.ipynb", "encoding", "utf-8"), fileRead("broken.ipynb"))
	t.has(r[0].Text, "1→[Cell 1: markdown]\n# Title\n[Cell 2: code]\nx = 1\n5→plot(x)\n[Lines 1-5 of")
	t.has(r[1].Text, "noise last", "42", "KeyError: 'k'", "line 2\n")
	t.lacks(r[1].Text, "\x1b", "iVBOR")
	equal(t, [2]int{len(r[0].Media), len(r[1].Media)}, [2]int{0, 1})
	fileRefused(t, r[2], `"x = 1\n", "plot(x)"`, "JSON")
	t.has(r[3].Text, `"nbformat"`)
	t.has(r[4].Text, "<<<<<<< HEAD")
}

func TestFileAllowLargeIsAdvisedOnlyOnce(tt *testing.T) {
	t := newTrial(tt)
	t.put("f", strings.Repeat("x", 9000))
	r := t.tryWith([]string{"--settings", window(16_000)}, fileRead("f", "allow_large", true))
	t.has(r[0].Text, "[cut: ", "use a command")
	t.lacks(r[0].Text, "allow_large")
}
