//go:build unix

package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"rein/llm/llmtest"
)

// startStuck starts a run whose second step is two calls, and returns once the first of them hangs.
func (t *trial) startStuck() *process {
	t.Helper()
	t.fifo("started")
	t.model.Play(llmtest.Steps(llmtest.Use(bash("echo FINISHED")),
		llmtest.Use(bash("echo once >> runs; echo PARTIAL; echo > started; tail -f /dev/null"), bash("touch second"))))
	p := t.start("-p", "GOAL")
	t.await("started")
	return p
}

func TestResumesAfterASignal(tt *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		tt.Run(signal.String(), func(tt *testing.T) {
			t := newTrial(tt)
			p := t.startStuck()
			t.must(p.Process.Signal(signal))
			e := p.wait()

			r := t.playWith([]string{"--continue"}).last()
			equal(t, r.Has("GOAL") && r.Has("FINISHED"), true)
			equal(t, len(r.Results), 2)
			t.has(r.Results[0].Text, "Interrupted")
			t.has(strings.ToLower(r.Results[1].Text), "interrupted")
			equal(t, t.get("runs"), "once\n")
			equal(t, t.exists("second"), false)
			if signal != syscall.SIGKILL {
				t.has(e.exits(130).stderr, "Interrupted", "--resume")
				t.has(r.Results[0].Text, "PARTIAL")
			}
		})
	}
}

func TestInterruptWhileTheModelIsSilent(tt *testing.T) {
	t := newTrial(tt)
	asked := make(chan struct{})
	t.model.Play(func(*llmtest.Request) llmtest.Reply { close(asked); return llmtest.Reply{Fault: llmtest.Stall} })
	p := t.start("-p", "GOAL")
	<-asked
	t.must(p.Process.Signal(os.Interrupt))
	p.wait().exits(130)
	equal(t, t.playWith([]string{"--continue"}).last().Has("GOAL"), true)
}

func TestSecondProcessIsRefusedAndCanFork(tt *testing.T) {
	t := newTrial(tt)
	p := t.startStuck()
	id, log := t.newestSession()
	before := t.get(log)
	t.has(t.run(llmtest.Steps(), "--continue").exits(1).stderr, "in use", "--resume "+id+" --fork-session")

	e := t.playWith([]string{"--resume", id[:8], "--fork-session", "--output-format", "json"})
	equal(t, e.last().Has("FINISHED"), true)
	equal(t, e.result()["session_id"] != id, true)
	equal(t, t.get(log), before)
	t.must(p.Process.Signal(os.Interrupt))
	p.wait().exits(130)
}

func TestResumesAfterATornLine(tt *testing.T) {
	t := newTrial(tt)
	t.play(llmtest.Use(bash("echo FINISHED")), llmtest.Say("ANSWER"))
	_, log := t.newestSession()
	whole := t.get(log)
	torn, _, _ := strings.Cut(whole, "ANSWER")
	t.put(log, torn)
	r := t.playWith([]string{"--continue"}).last()
	equal(t, r.Has("FINISHED") && !r.Has("ANSWER"), true)
	for line := range strings.Lines(t.get(log)) {
		equal(t, json.Valid([]byte(line)), true)
	}
}

func TestResumesAfterAFullDisk(tt *testing.T) {
	t := newTrial(tt)
	t.model.Play(llmtest.Steps(llmtest.Use(bash("echo FINISHED")),
		llmtest.Reply{Text: strings.Repeat("long ", 40_000), Calls: []llmtest.Call{bash("touch unrecorded")}}))
	t.has(t.sh(`ulimit -f 100; rein -p GOAL 2>&1 || echo "status $?"`), "log cannot be written", "Free some space", "status 1")
	equal(t, t.exists("unrecorded"), false)
	equal(t, t.playWith([]string{"--continue"}).last().Result(), "FINISHED")
}

func TestSessionsAreListedAndFound(tt *testing.T) {
	t := newTrial(tt)
	t.has(t.run(llmtest.Steps(), "--continue").exits(1).stderr, "there is no session")
	t.rein("-p", "first \x1b[31m任务").exits(0)
	first, log := t.newestSession()
	t.rein("-p", "LATER").exits(0)
	lines := strings.Split(t.rein("sessions").exits(0).stdout, "\n")
	t.has(lines[0], "LATER")
	t.has(lines[1], first, "first ␛[31m任务")

	r := t.playWith([]string{"--resume", strings.ToUpper(first)}).last()
	equal(t, r.Has("任务") && !r.Has("LATER"), true)
	t.has(t.run(llmtest.Steps(), "--resume", "nope").exits(1).stderr, "no session has an id", "rein sessions")
	for path, mode := range map[string]os.FileMode{log: 0o600, filepath.Dir(log): 0o700} {
		info, err := os.Stat(path)
		t.must(err)
		equal(t, info.Mode().Perm(), mode)
	}
	equal(t, t.sh("ls -A"), "")

	project := t.dir
	t.put("~/other/file", "")
	t.dir = t.path("~/other")
	t.has(t.rein("sessions", "--all").stdout, first, project)
	t.has(t.run(llmtest.Steps(), "--resume", first).exits(1).stderr, "belongs to "+project, "--fork-session")
	t.has(t.playWith([]string{"--resume", first, "--fork-session"}).last().Said, "Working directory: "+t.dir)
}

func TestPromptComesFromArgumentAndStdin(tt *testing.T) {
	t := newTrial(tt)
	said := func(stdin io.Reader, args ...string) string {
		t.stdin = stdin
		return t.rein(args...).exits(0).last().Said
	}
	equal(t, said(strings.NewReader("\uFEFFpiped\r\n"), "-p"), "piped\n")
	equal(t, said(strings.NewReader("the diff"), "-p", "review", "this"), "review this\n\nthe diff\n")
	equal(t, said(nil, "-p", "sessions"), "sessions\n")
	t.has(said(nil, "-p", "--continue"), "Carry on")

	silent, keptOpen, err := os.Pipe()
	t.must(err)
	defer keptOpen.Close()
	defer silent.Close()
	t.stdin = silent
	t.has(t.rein("-p", "alone").exits(0).stderr, "nothing came on standard input")

	t.stdin = strings.NewReader(strings.Repeat("x", 5<<20))
	t.has(t.rein("-p", "big").exits(1).stderr, "larger than 4 MiB")
}

func TestCompactAfterAKillDoesNotCarryOn(tt *testing.T) {
	t := newTrial(tt)
	p := t.startStuck()
	t.must(p.Process.Kill())
	p.wait()
	t.model.Play(llmtest.Steps(llmtest.Say("DIGEST")))
	equal(t, len(t.rein("-p", "--continue", "/compact").exits(0).requests), 1)
}

func TestResumeKeepsModelAndEffortOverTheSettings(tt *testing.T) {
	t := newTrial(tt)
	t.put("~/.claude/settings.json", `{"model": "opus", "effortLevel": "low"}`)
	t.playWith([]string{"--model", "haiku", "--effort", "max"})
	e := t.playWith([]string{"--continue", "--output-format", "stream-json"})
	t.has(string(e.last().Body), `"model":"claude-haiku-5-5"`, `"effort":"max"`)
	first, _, _ := strings.Cut(e.stdout, "\n")
	t.has(first, `"subtype":"init"`, "claude-haiku-5-5")
}

func TestMistypedToolIsNamed(tt *testing.T) {
	t := newTrial(tt)
	said := t.run(llmtest.Steps(), "--tools", "read,Task,Rad").exits(0).stderr
	t.has(said, `--tools names "Rad"`)
	t.lacks(said, `"read"`, `"Task"`)
}
