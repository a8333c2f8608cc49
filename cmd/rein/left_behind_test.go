package main

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"rein/llm/llmtest"
)

func TestLeftChildInASessionOfItsOwnHoldsNothingUp(tt *testing.T) {
	t := newTrial(tt)
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip("setsid is not installed")
	}
	for _, flags := range [][]string{nil, {"--dangerously-skip-permissions"}} {
		// The child holds the output open until the next command lets it go.
		t.sh("rm -f gate; mkfifo gate")
		r := t.tryWith(flags, bash("setsid timeout 100 cat gate & echo ok"), bash("echo > gate"))
		equal(t, r[0].IsError || r[1].IsError, false)
		equal(t, strings.Fields(r[0].Text)[0], "ok")
		t.lacks(r[0].Text, "background")
	}
}

func TestLeftWorktreeWithACommitOrAnUntrackedFileIsKeptAndNamed(tt *testing.T) {
	t := newTrial(tt)
	t.sh("git init -q; git commit -q --allow-empty -m first")
	for name, command := range map[string]string{"commit": "echo WORK > f; git add f; git commit -qm own", "untracked": "echo WORK > f"} {
		e := t.playWith([]string{"-w", name, "--dangerously-skip-permissions"}, llmtest.Use(bash(command+"; pwd")))
		dir := e.last().Result()
		t.has(e.stderr, dir, "rein/"+name+"/work")
		t.has(t.rein("worktrees", "clean").exits(0).stdout, "Kept "+dir)
		equal(t, t.get(dir+"/f"), "WORK\n")
	}
}

func TestLeftDurableJobFiresOnceAndInNoOtherSession(tt *testing.T) {
	t := newTrial(tt)
	cronAdd(t, "@in 0s", "THE-JOB")
	t.model.Play(func(r *llmtest.Request) llmtest.Reply {
		if len(r.Results) == 0 {
			return llmtest.Use(call("CronList", args{}))
		}
		return llmtest.Say("done")
	})
	for _, p := range []*process{t.start("-p", "one"), t.start("-p", "two"), t.start("cron", "run", "--once")} {
		p.wait().exits(0)
	}
	t.rein("cron", "run", "--once").exits(0)
	fired := 0
	for _, r := range t.model.Requests() {
		if strings.Contains(r.Said, "THE-JOB") {
			fired++
			t.lacks("\n"+r.Said, "\none\n", "\ntwo\n")
		}
	}
	equal(t, fmt.Sprint(fired, " in ", len(t.model.Requests())), "1 in 6")
}
