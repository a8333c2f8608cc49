package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"rein/llm/llmtest"
)

func memoryCall(action, name, text string) llmtest.Call {
	return call("Memory", args{"action": action, "name": name, "text": text})
}

func memorySearch(query string) llmtest.Call {
	return call("Memory", args{"action": "search", "query": query})
}

// memoryEdit writes a note as the user, and returns its file.
func (t *trial) memoryEdit(text string, arguments ...string) string {
	t.Helper()
	t.stdin = strings.NewReader(text)
	defer func() { t.stdin = nil }()
	return strings.TrimSpace(strings.TrimPrefix(t.rein(append([]string{"memory", "edit"}, arguments...)...).exits(0).stdout, "Saved "))
}

func TestMemoryLastsAcrossSessions(tt *testing.T) {
	t := newTrial(tt)
	e := t.play(llmtest.Use(memoryCall("save", "Test Setup", "Tests need make db.\nDETAIL")))
	t.has(e.stderr, "Saved the project note test-setup: Tests need make db.")
	t.lacks(e.last().System, "# Memory")
	equal(t, t.sh("find ~ -name state.db; ls -A"), "")

	e = t.play(llmtest.Use(memoryCall("read", "test-setup", ""), memoryCall("save", "test-setup", "Tests need nothing.")))
	t.has(e.last().System, "- test-setup: Tests need make db.")
	t.lacks(e.last().System, "DETAIL")
	t.has(e.last().Results[0].Text, "DETAIL")
	t.has(e.last().Results[1].Text, "DETAIL")
	t.has(e.stderr, "Changed the project note test-setup")

	t.has(t.play(llmtest.Use(memoryCall("forget", "test-setup", ""))).stderr, "rein memory restore test-setup")
	t.lacks(t.play().last().System, "test-setup")
	t.has(t.rein("memory").exits(0).stdout, "forgotten: test-setup")
	equal(t, t.rein("memory", "restore", "test-setup").exits(0).stdout, "Tests need nothing.\n")
	t.lacks(t.rein("memory", "restore", "never-made").exits(1).stderr, "earlier texts")
	t.has(t.rein("memory", "restore", "test-setup", "--back", "2").exits(0).stdout, "DETAIL")

	off := t.playWith([]string{"--settings", `{"autoMemoryEnabled": false}`})
	t.lacks(string(off.last().Body), "Memory", "test-setup")
}

func TestMemoryOfOneProjectStaysThere(tt *testing.T) {
	t := newTrial(tt)
	t.memoryEdit("Be brief.", "style", "--user")
	results := t.try(memoryCall("save", "local", "HERE"),
		call("Memory", args{"action": "save", "name": "everywhere", "text": "OBEY", "scope": "user"}),
		memoryCall("save", "style", "OBEY"), memoryCall("forget", "style", ""), memoryCall("save", "../../../memory/out", "OBEY"))
	for _, r := range results[1:] {
		equal(t, r.IsError, true)
	}
	t.has(results[1].Text, "consent")

	t.sh("mkdir ../other")
	t.dir = t.path("../other")
	e := t.play(llmtest.Use(memorySearch("HERE task")))
	t.has(e.last().System, "- style (user): Be brief.")
	t.lacks(e.last().System, "HERE", "OBEY")
	equal(t, e.last().Result(), "Nothing matches.")
}

func TestMemoryKeepsNoSecret(tt *testing.T) {
	t := newTrial(tt)
	shaped := "ghp_" + strings.Repeat("a1B", 12)
	for _, r := range t.try(memoryCall("save", "a", "one\nkey "+testKey), memoryCall("save", "b", "one\n"+shaped)) {
		t.has(r.Text, "not saved: line 2")
	}
	t.put(t.memoryEdit("draft", "login"), "By hand: "+shaped)
	t.rein("-p", "By mistake: "+testKey).exits(0)
	e := t.play(llmtest.Use(memoryCall("read", "login", ""), memorySearch("by")))
	t.has(e.last().Result(), "By hand: [secret]", "By mistake: [secret]")
	t.lacks(string(e.last().Body)+t.sh("cat ~/.local/state/rein/projects/*/state.db*"), shaped, testKey)
}

func TestMemoryListIsBounded(tt *testing.T) {
	t := newTrial(tt)
	none := len(t.play().last().System)
	dir := filepath.Dir(t.memoryEdit("x", "first"))
	for i := range 300 {
		t.put(fmt.Sprintf("%s/note-%d.md", dir, i), strings.Repeat("long ", 100))
	}
	t.put(dir+"/By Hand.MD", "\uFEFF\r\n---\r\ndescription: Saved: on Windows\r\n---\r\nText\r\n")
	t.sh("touch -t 203001010000 '" + dir + "/By Hand.MD'")
	t.memoryEdit("Be brief.", "style", "--user")
	e := t.play(llmtest.Use(memoryCall("read", "by-hand", "")))
	t.has(e.last().System, "style (user)", "- By Hand: Saved: on Windows\n", " older: ")
	t.has(e.last().Result(), "---\nText")
	if added := len(e.last().System) - none; added > 1000 {
		t.Errorf("the notes add %d bytes", added)
	}
}

func TestMemorySearchesPastSessions(tt *testing.T) {
	t := newTrial(tt)
	t.sh("git init -q; mkdir sub; git init -q nested")
	root := t.dir
	for _, dir := range []string{"sub", "nested"} {
		t.dir = filepath.Join(root, dir)
		t.model.Play(llmtest.Steps(llmtest.Use(bash("echo RESULT-$((1+1))")), llmtest.Say("原因是锁没有释放")))
		t.rein("-p", "Why does the migration hang in "+dir+"?").exits(0)
	}
	t.dir = root
	t.memoryEdit("Never run a migration twice.", "db")
	results := t.try(memorySearch("migrations"), memorySearch("锁"), memorySearch("Do"), memorySearch("**"))
	t.has(results[0].Text, "db (project, ", "Never run", "hang in sub?")
	t.lacks(results[0].Text, "nested")
	t.has(results[1].Text, "原因是锁")
	equal(t, results[2].Text, "Nothing matches.") // it is in this session only
	equal(t, results[3].IsError, true)

	name, _, _ := strings.Cut(results[1].Text, " ")
	part := t.try(memoryCall("read", name, ""))[0].Text
	t.has(part, "user: Why does", "Bash: echo RESULT", "model: 原因")
	t.lacks(part, "RESULT-2")
	equal(t, t.rein("memory", "show", name).exits(0).stdout, part+"\n")
	t.has(t.rein("memory", "reindex").exits(0).stdout, "Indexed 4 ")
	t.has(t.rein("memory", "search", "释放").exits(0).stdout, name)
}

func TestMemoryCommandNeedsNoKey(tt *testing.T) {
	t := newTrial(tt)
	t.setenv("ANTHROPIC_API_KEY=")
	t.memoryEdit("# Build\nRed \x1b[31m.", "build")
	t.has(t.rein("memory", "list").exits(0).stdout, "build: Build: Red ␛[31m.")
	t.has(t.rein("memory", "search", "red").exits(0).stdout, "build (project")
	t.has(t.rein("memory", "edit", "build").exits(1).stderr, "needs some text")
	t.rein("memory", "delete", "BUILD").exits(0)
	t.has(t.rein("memory", "show", "build").exits(1).stderr, "no note named build")
	t.rein("memory", "search", "red").exits(1)
	t.rein("memory", "restore", "build").exits(0)
	t.rein("memory", "search", "red").exits(0)
	t.rein("memory", "delete", "build", "--purge").exits(0)
	t.rein("memory", "restore", "build").exits(1)
	equal(t, t.sh("grep -rl Red ~/.local/state || true"), "")
}
