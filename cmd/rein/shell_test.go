//go:build unix

package main

import (
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"rein/llm/llmtest"
)

func TestShellReportsStatusAndBothStreams(tt *testing.T) {
	t := newTrial(tt)
	r := t.try(bash("echo out; echo err >&2; echo more; exit 37"), bash("[[ a == a ]] && echo ${BASH_VERSION:+bash}"), bash("kill -9 $$"), bash("if then"), bash("--help"))
	equal(t, r[0].Text, "out\nerr\nmore\nExit code 37")
	equal(t, r[0].IsError, true)
	equal(t, r[1].Text, "bash")
	t.has(r[2].Text, "137")
	t.has(r[3].Text, "syntax error")
	t.has(r[4].Text, "command not found")
}

func TestShellKeepsItsDirectory(tt *testing.T) {
	t := newTrial(tt)
	t.put("子 目录/deep/f", "inside")
	r := t.try(bash("cd '子 目录'; X=1"), bash("echo $PWD x$X"), bash("trap 'echo bye' EXIT; cd deep; false"), call("Read", args{"file_path": "f"}),
		bash("cd ..; exit 3"), bash("(cd deep); pwd"))
	equal(t, r[1].Text, t.path("子 目录")+" x")
	t.has(r[2].Text, "bye", "Exit code 1", "now in "+t.path("子 目录/deep"))
	t.has(r[3].Text, "inside")
	equal(t, r[5].Text, t.path("子 目录"))
	equal(t, t.tryWith([]string{"--continue"}, bash("pwd"))[0].Text, t.path("子 目录"))

	t.must(os.RemoveAll(t.path("子 目录")))
	r = t.tryWith([]string{"--continue"}, bash("touch misplaced"), bash("pwd"))
	t.has(r[0].Text, "no longer exists")
	equal(t, r[1].Text, t.dir)
	equal(t, t.exists("misplaced"), false)
}

func TestShellTakesACommandOfAnyLength(tt *testing.T) {
	t := newTrial(tt)
	t.has(t.try(bash("wc -c <<'END'\n" + strings.Repeat("x", 299_999) + "\nEND"))[0].Text, "300000")
}

func TestShellWaitsForNobody(tt *testing.T) {
	t := newTrial(tt)
	t.sh("git init -q; git commit -q --allow-empty -m first; echo x > f; git add f; git config core.pager 'tail -f /dev/null'")
	t.setenv("EDITOR=vi", "GIT_EDITOR=vi", "PAGER=less")
	r := t.try(bash("cat; echo ended"), bash("git commit"), bash("git -p log"), bash("read line </dev/tty"))
	equal(t, r[0].Text, "ended")
	t.has(r[1].Text, "empty commit message")
	t.has(r[2].Text, "first")
	equal(t, r[3].IsError, true)
}

func TestShellIsNotHeldUpByAChild(tt *testing.T) {
	t := newTrial(tt)
	t.fifo("go")
	t.fifo("back")
	r := t.try(bash("tail -f /dev/null & echo one"), bash("set -m; timeout 100 tail -f /dev/null & echo two; disown; kill -CONT $!; echo $! > pid"), bash("kill $(cat pid)"),
		bash("(cat go; echo noise; echo alive > back) & echo three"), bash("echo > go; cat back"))
	t.has(r[0].Text+r[1].Text+r[3].Text, "one", "two", "three")
	equal(t, r[4].Text, "alive")
}

// holder is a command with a grandchild that keeps the fifo "held" open until it is killed.
const holder = "(tail -f /dev/null | cat) > held"

func TestShellTimeoutEndsTheWholeGroup(tt *testing.T) {
	t := newTrial(tt)
	t.fifo("held")
	released := make(chan struct{})
	t.model.Play(func(r *llmtest.Request) llmtest.Reply {
		if r.N == 0 {
			return llmtest.Use(call("Bash", args{"command": "echo before; " + holder, "timeout": 1500}))
		}
		<-released // so that it is not rein's exit that ends them
		return llmtest.Say("done")
	})
	p := t.start("-p", "go")
	t.await("held")
	close(released)
	t.has(p.wait().exits(0).last().Result(), "before", "Timed out after 1.5s")
}

func TestShellLeavesNothingRunning(tt *testing.T) {
	for name, mode := range map[string]string{"confined": "sandbox", "unconfined": "bypassPermissions"} {
		tt.Run(name, func(tt *testing.T) {
			t := newTrial(tt)
			t.fifo("held")
			t.fifo("started")
			t.model.Play(llmtest.Steps(llmtest.Use(bash("exec 3> held; tail -f /dev/null &")), llmtest.Use(bash("echo > started; "+holder))))
			p := t.start("-p", "go", "--permission-mode", mode)
			go func() {
				t.get("started")
				_ = p.Process.Signal(syscall.SIGTERM)
			}()
			equal(t, t.await("held"), "")
			p.wait().exits(130)
		})
	}
}

func TestShellFloodIsCapped(tt *testing.T) {
	t := newTrial(tt)
	r := t.try(bash("echo FIRST; head -c 30000000 /dev/zero | tr '\\0' x | fold -w 99; echo; echo FAIL: late; seq 9000; echo LAST"), bash("yes & echo started"))
	t.has(r[0].Text, "FIRST", "FAIL: late\n1\n", "LAST", "first 16 MiB")
	for _, result := range r {
		equal(t, len(result.Text) < 31_000, true)
	}
	info, err := os.Stat(spillPath(t, r[0].Text))
	t.must(err)
	equal(t, info.Size(), 16<<20)
}

func spillPath(t *trial, result string) string {
	t.Helper()
	path := regexp.MustCompile(`/\S+/output/\S+\.txt`).FindString(result)
	if path == "" {
		t.Fatalf("no spill file is named in:\n%.2000s", result)
	}
	return path
}

func TestShellSpillCanBeRead(tt *testing.T) {
	t := newTrial(tt)
	e := t.run(func(r *llmtest.Request) llmtest.Reply {
		switch r.N {
		case 0:
			return llmtest.Use(bash("seq 100000"))
		case 1:
			path := spillPath(t, r.Result())
			return llmtest.Use(bash("sed -n 54321p "+path), call("Read", args{"file_path": path, "offset": 60000, "limit": 1}))
		}
		return llmtest.Say("done")
	}).exits(0)
	equal(t, e.last().Results[0].Text, "54321")
	t.has(e.last().Results[1].Text, "60000")
}

func TestShellHasNoKeyOfReins(tt *testing.T) {
	t := newTrial(tt)
	t.setenv("ANTHROPIC_AUTH_TOKEN=gateway-token", "SAME_UNDER_ANOTHER_NAME=Bearer "+testKey, "ORDINARY=kept")
	env := t.tryWith([]string{"--dangerously-skip-permissions"}, bash("env"))[0].Text
	t.lacks(env, testKey, "gateway-token")
	t.has(env, "ORDINARY=kept")
}

func TestForkCanReadTheSpillThatItsHistoryNames(tt *testing.T) {
	t := newTrial(tt)
	path := spillPath(t, t.try(bash("seq 100000"))[0].Text)
	t.playWith([]string{"--continue", "--fork-session"})
	equal(t, t.tryWith([]string{"--continue", "--fork-session"}, bash("sed -n 54321p "+path))[0].Text, "54321")
}
