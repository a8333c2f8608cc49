package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"rein/llm"
	"rein/llm/llmtest"
	"rein/session"
)

// traceHas asserts that lines of the tree match the patterns, in this order.
func traceHas(t *trial, tree string, patterns ...string) {
	t.Helper()
	if !regexp.MustCompile(`(?m)^` + strings.Join(patterns, `.*\n(?:.*\n)*?`)).MatchString(tree) {
		t.Errorf("no lines like %q in:\n%s", patterns, tree)
	}
}

// tracePaid gives a reply a usage that costs $0.0610 at the default model's price, and saves $0.3750.
func tracePaid(r llmtest.Reply) llmtest.Reply {
	r.Usage = &llm.Usage{Input: 1000, Output: 600, CacheRead: 100_000, CacheWrite: 5000}
	return r
}

var traceBusy = llmtest.Reply{Status: 529, Text: "Overloaded", Header: map[string]string{"retry-after-ms": "1"}}

func traceDelegate() llmtest.Reply {
	return llmtest.Use(call("Agent", args{"description": "Look around", "prompt": "Find it.", "subagent_type": "Explore", "model": "inherit", "run_in_background": false}))
}

func TestTraceShowsAllThatHappened(tt *testing.T) {
	t := newTrial(tt)
	t.put("a.txt", "one\n")
	t.playWith([]string{"--disallowedTools", "Bash(rm *)", "--verify", "true verified"},
		traceBusy, tracePaid(llmtest.Use(call("Read", args{"file_path": t.path("a.txt")}), bash("rm a.txt"))),
		tracePaid(traceDelegate()), tracePaid(llmtest.Use(bash("ls"))), tracePaid(llmtest.Say("Found.")), tracePaid(llmtest.Say("All 完成.")))
	t.model.Play(llmtest.Steps(tracePaid(llmtest.Say("What was done so far."))))
	t.rein("-p", "-c", "/compact").exits(0)
	const each = ` +\S+s 106.0k +94% +600 +\$0.0610$`
	traceHas(t, t.rein("trace").exits(0).stdout,
		`prompt  Do the task`, `step 1`+each, `├─ retry .*Overloaded`, `├─ Read  a.txt +\S+s$`, `└─ Bash ✗  rm a.txt`, `   └─ refused`,
		`step 2`, `└─ Agent  Look around`, `   └─ agent  Look around \(Explore\) .* 212.0k .*\$0.1220$`, `      ├─ step 1`, `      │  └─ Bash  ls`,
		`step 3  All 完成.`+each, `Bash  true verified`, `completed`, `compaction  \d+ messages left the window`+each,
		`total  steps: 5, calls: 5 .* 636.0k .*\$0.3660$`, `Saved by caching: \$2.25`)
}

func TestTraceShowsApprovals(tt *testing.T) {
	t := newTrial(tt)
	s := tuiOpen(t, llmtest.Steps(llmtest.Use(bash("touch a"))), "--permission-mode", "default", "go")
	s.see("Allow this use of Bash?")
	s.answer("1")
	s.idle("done")
	traceHas(t, t.rein("trace").exits(0).stdout, `└─ Bash  touch a`, `   └─ asked  Allow this use of Bash\? → Yes, this once +\S+s$`)
}

func TestTraceMarksRewindsAndForks(tt *testing.T) {
	t := newTrial(tt)
	t.play(tracePaid(llmtest.Say("First try.")))
	id, log := t.newestSession()
	_, err := session.Rewind(log, 0)
	t.must(err)
	t.playWith([]string{"--resume", id}, tracePaid(llmtest.Say("Second try.")))
	t.playWith([]string{"--resume", id, "--fork-session"}, tracePaid(llmtest.Say("Third try.")))
	traceHas(t, t.rein("trace").exits(0).stdout, `step 1 \(rewound\)  First`, `rewind`, `step 2  Second`, `fork .*\$0.1220.*`+id[:8], `step 3  Third`)
	t.lacks(t.rein("trace", id[:6]).exits(0).stdout, "Third")
}

func TestTraceHoldsNoKeyAndNoControl(tt *testing.T) {
	t := newTrial(tt)
	const own, saved, shaped = "plainwordsofnoshape", "savedbyreinlogin", "ghp_" + "aB3xaB3xaB3xaB3xaB3xaB3xaB3x"
	t.setenv("OPENAI_API_KEY=" + own)
	t.put("~/.local/state/rein/logins.json", `{"version":1,"providers":{"glm":{"key":"`+saved+`"}}}`)
	text := "\x1b]0;title\a</script>\n" + shaped + " " + saved + strings.Repeat(" "+own, 200)
	first := llmtest.Use(call("Write", args{"file_path": "a.txt", "content": text}), call("Other", args{"list": []any{args{"a": text}}, "password": "hunter2hunter2"}))
	first.Text, first.Thinking = text, text
	t.play(first)
	t.rein("trace", "--html", "run.html").exits(0)
	for _, shown := range []string{t.rein("trace").exits(0).stdout, t.get("run.html")} {
		t.has(shown, "[secret]")
		t.lacks(shown, own[:6], saved, "aB3x", "hunter2", "\x1b", "\a")
	}
	equal(t, strings.Count(t.get("run.html"), "</script>"), 2)
	equal(t, t.rein("trace", "--html", "-").exits(0).stdout, t.get("run.html"))
}

func TestTraceOfBadInput(tt *testing.T) {
	t := newTrial(tt)
	t.put("run.html", "mine")
	t.has(t.rein("trace", "--html", "run.html").exits(1).stderr, "there is no session")
	t.has(t.rein("trace", "run.jsonl").exits(1).stderr, "run.jsonl")
	t.put("run.jsonl", "words\n")
	t.has(t.rein("trace", "run.jsonl", "--html", "run.html").exits(1).stderr, "session header")
	t.has(t.rein("trace", "--html", "run.jsonl", "run.jsonl").exits(2).stderr, "such as run.html")
	equal(t, t.get("run.html")+t.get("run.jsonl"), "minewords\n")

	t.play(llmtest.Use(bash("echo one")))
	_, log := t.newestSession()
	clean := t.rein("trace").exits(0).stdout
	t.put("run.jsonl", "\uFEFF"+strings.ReplaceAll(t.get(log), "\n", "\r\n\r\n")+`{"seq":99,"ty`)
	equal(t, t.rein("trace", "run.jsonl").exits(0).stdout, clean)
	t.put(log, strings.Replace(t.get(log), "\n", "\nnoise\n", 1))
	t.must(os.MkdirAll(filepath.Join(string(session.Children(log)), "x"), 0o700))
	t.put(filepath.Join(string(session.Children(log)), "x", "log.jsonl"), "noise\n")
	t.has(t.rein("trace", log).exits(0).stdout, "echo one", "damaged lines, which are left out: 1", "A subagent is left out")
}
